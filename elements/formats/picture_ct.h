/* The preview of a volume: three slices at right angles, in one picture of fixed size. */
#pragma once

#include "formats/canvas.h"
#include "job/job.h"

enum { SINO_PREVIEW_WIDTH = 1280, SINO_PREVIEW_HEIGHT = 800 };

/* It spans the grid's whole extent, at any resolution. Without values, it is left blank. */
typedef struct {
  const float *values;
  int rows, columns;
} SinoPlane;

typedef struct {
  /* Slice at[0] as [row][column], row at[1] as [slice][column], column at[2] as [slice][row]. */
  SinoPlane planes[3];
  SinoGrid grid;
  int at[3];
  double center;
  uint64_t first_view;
  size_t views, window;      /* that it was made from, and that a full window has */
  const char *note;          /* a short remark, or NULL */
  bool has_black, has_white; /* else they are chosen to suit the planes */
  float black, white;
} SinoPreview;

/* The caller owns the canvas. */
cairo_t *sino_draw_preview(const SinoObservation *observation, const SinoPreview *preview);

/* The slice, row and column that the job's live settings ask for, kept within the grid. */
void sino_preview_places(SinoJob *job, const SinoGrid *grid, int at[3]);

/* Sets the black and white that they ask for. */
void sino_preview_greys(SinoJob *job, SinoPreview *preview);

/* Moves the other two planes to the point at (x, y) in the picture. Returns false, and changes
 * nothing, if no plane is shown there. */
bool sino_preview_point(const SinoGrid *grid, double x, double y, int at[3]);
/* Does that to the job's live settings, as for a click. */
bool sino_preview_click(SinoJob *job, double x, double y);
