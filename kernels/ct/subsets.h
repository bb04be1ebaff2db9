/* What SART works out on the host from its views. Private to sart.c. */
#pragma once

#include "ct/project.h"
#include "ct/symmetry.h"

typedef struct {
  size_t views, count;
  SinoSymmetry mirror, best; /* the second is quarter turns, if all the views are in whole sets */
  /* The views, one subset after another. Each subset spans all directions. */
  SinoFan *fans;
  SinoSight *sights;
} SinoSubsets;

/* The most views in a subset of up to `max_views`. */
size_t sino_largest_subset(size_t max_views);

bool sino_subsets_make(SinoSubsets *subsets, const SinoViews *views, const SinoGrid *grid,
                       SinoError *error);
void sino_subsets_clear(SinoSubsets *subsets);

/* Where a subset starts. They are in the order in which to take them. */
static inline size_t sino_subset_start(const SinoSubsets *subsets, size_t index) {
  size_t unit = subsets->best.kind == SINO_SYMMETRY_QUARTERS ? 4 : 1;
  return index * (subsets->views / unit) / subsets->count * unit;
}

/* The lowest and highest z at which a view's rays are within `radius` of the axis. */
void sino_heights_passed(const SinoViews *views, size_t view, double radius, double *low,
                         double *high);
