/* Finds the symmetries that a set of views has. Runs on the host.
 *
 * One holds only if the detector's columns are parallel to the axis, and if taking it for granted
 * moves no voxel's shadow by more than about a hundredth of a pixel. */
#pragma once

#include "ct/cone.h"

SINO_BEGIN_DECLS

/* Views, and the layers on which they see a grid. */
typedef struct {
  const SinoSight *sights; /* host memory */
  size_t count;
  int rows, columns;
  const SinoGrid *grid;
} SinoSights;

/* A mirror, if all the views have the same one and it is near the middle both of their rows and of
 * these slices. */
SinoSymmetry sino_find_mirror(const SinoSights *views, int first_slice, int slices);

/* Views in sets of four, each a quarter turn after the one before. A place that no view fills
 * repeats another of its set, with a weight of 0. */
typedef struct {
  size_t places; /* four for each set */
  size_t *views;
  SinoSight *sights;
} SinoQuarters;

/* Leaves `places` at 0 if the views need more than `most_places`. */
bool sino_quarters_make(SinoQuarters *quarters, const SinoSights *views, size_t most_places,
                        SinoError *error);
void sino_quarters_clear(SinoQuarters *quarters);

SINO_END_DECLS
