/* What a filtered backprojection works out on the host from its views. Private to fbp.c. */
#pragma once

#include "ct/fbp.h"
#include "ct/resample.h"
#include "ct/symmetry.h"

typedef struct {
  SinoUpright upright;
  SinoResample task; /* but for its device memory, and the part to fill */
  SinoFbpChoice choice;
  /* These have an entry for each view. */
  SinoFrameView *frames;
  double *angles_rad, *weights; /* not for a helix */
} SinoArrangement;

/* A parallel beam's upright rows are the grid's slices. */
bool sino_arrange(SinoArrangement *arrangement, const SinoViews *views, const SinoGrid *grid,
                  SinoError *error);
void sino_arrangement_clear(SinoArrangement *arrangement);

/* The views of a circle, in the order in which they become layers. */
typedef struct {
  SinoSymmetry symmetry;
  size_t count;
  SinoFrameView *frames;
  SinoSight *sights;
} SinoLayers;

/* Sets of quarter turns may be filled up, as far as this. */
static inline size_t sino_most_layers(size_t views) {
  return views + views / 2;
}

/* The layers hold these upright rows and columns. A symmetry is sought if there is a `slab`. */
bool sino_layers_make(SinoLayers *layers, const SinoArrangement *arrangement,
                      const SinoViews *views, const SinoGrid *grid, SinoRows rows,
                      SinoColumns columns, const SinoCut *slab, SinoError *error);
void sino_layers_clear(SinoLayers *layers);
