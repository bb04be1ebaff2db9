/* The preview's three planes, gathered from a volume's slices as they pass. */
#pragma once

#include "formats/picture_ct.h"

typedef struct SinoPlanes SinoPlanes;

/* `at` is the slice, row and column, within the grid. */
SinoPlanes *sino_planes_new(const SinoGrid *grid, const int at[3]);
void sino_planes_free(SinoPlanes *planes);

void sino_planes_add(SinoPlanes *planes, size_t index, const float *slice);

/* With its planes, grid and places set. It points into `planes`. */
SinoPreview sino_planes_preview(const SinoPlanes *planes);
