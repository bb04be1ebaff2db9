/* The upright detector, to which views are resampled before they are filtered. It stands on the
 * axis, faces the source, and has level rows. So a tilted, turned or shifted detector needs nothing
 * more after this, and one that is already upright is only copied. Runs on the host. */
#pragma once

#include "ct/geometry.h"

SINO_BEGIN_DECLS

typedef struct {
  int rows, columns;        /* enough for every view's frame */
  double center, level_row; /* of the axis; and of the source's height, or of z = 0 if parallel */
  double pixel, row_pitch;
} SinoUpright;

/* Needs no frames. */
SinoUpright sino_upright(const SinoViews *views);

/* A view's source. A parallel beam's is infinitely far, at height 0. */
typedef struct {
  double radius, z;
} SinoSource;

SinoSource sino_source(const SinoViews *views, size_t view);

/* Takes the upright (column, row, 1) to the frame's (column w, row w, w). */
void sino_upright_map(const SinoUpright *upright, const SinoViews *views, size_t view,
                      double map[3][3]);

/* The z at which the ray to a frame's pixel passes the axis. */
double sino_height_at_axis(const SinoViews *views, size_t view, double row, double column);

/* From `first` up to `end`. */
typedef struct {
  int first, end;
} SinoRows;

/* The upright rows on which some view sees some voxel of these slices: at least one. */
SinoRows sino_upright_rows(const SinoUpright *upright, const SinoViews *views, const SinoGrid *grid,
                           int first_slice, int slices);

/* The rows of the frames from which those are made. */
SinoRows sino_frame_rows(const SinoViews *views, const SinoGrid *grid, int first_slice, int slices);

/* How far a grid's corner is from the axis, but short of a source at `radius`. */
double sino_grid_reach(const SinoGrid *grid, double radius);

SINO_END_DECLS
