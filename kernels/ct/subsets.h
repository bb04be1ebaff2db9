/* What SART works out on the host from its views. Private to sart.c. */
#pragma once

#include "ct/cone.h"
#include "ct/project.h"

typedef struct {
  size_t views, count;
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
  return index * subsets->views / subsets->count;
}

/* The lowest and highest z at which a view's rays are within `radius` of the axis. */
void sino_heights_passed(const SinoViews *views, size_t view, double radius, double *low,
                         double *high);
