/* What a filtered backprojection works out on the host from its views. Private to fbp.c. */
#pragma once

#include "ct/cone.h"
#include "ct/fbp.h"
#include "ct/resample.h"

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

/* How a view of a circle sees the grid, on layers that start at this upright row and column. */
SinoSight sino_upright_sight(const SinoArrangement *arrangement, const SinoViews *views,
                             size_t view, const SinoGrid *grid, int first_row, int first_column);
