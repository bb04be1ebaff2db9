/* Parallel-beam backprojection, with linear interpolation and sums in float32.
 *
 * In a slice, x grows with the column and y falls with the row, from the axis at (size - 1) / 2.
 * A view at angle θ sees a voxel at detector column center + voxel_pixels (x cos θ + y sin θ). */
#pragma once

#include "ct/fbp.h"

SINO_BEGIN_DECLS

enum { SINO_MAX_BINS = 32000 }; /* a layered texture's width */

typedef struct {
  int size;            /* voxels along each side of a slice */
  double center;       /* the axis's detector column, from 0 at the first pixel's centre */
  double voxel_pixels; /* a voxel's side, in detector pixels */
} SinoSliceGrid;

/* The detector columns at which some view sees some voxel. */
SinoColumns sino_grid_columns(const SinoSliceGrid *grid);

typedef struct SinoBackproject SinoBackproject;

SinoBackproject *sino_backproject_create(SinoQueue *queue, const SinoSliceGrid *grid,
                                         size_t max_views, size_t max_slices, SinoError *error);
void sino_backproject_destroy(SinoBackproject *plan);

/* An upper bound on the device memory that such a plan holds. It uses no workspace. */
size_t sino_backproject_bytes(const SinoSliceGrid *grid, size_t max_views, size_t max_slices);

/* "tensor cores", "textures" or "vectors". */
const char *sino_backproject_method(const SinoBackproject *plan);

/* Starts a set of views. Both arrays are host memory, and the weights are positive. */
bool sino_backproject_set_views(SinoBackproject *plan, const double *angles_rad,
                                const double *weights, size_t count, SinoError *error);

/* Takes views from `first_view` on. Their rows are the slices, and span sino_grid_columns(). Values
 * are kept as half floats on CUDA. */
bool sino_backproject_load(SinoBackproject *plan, size_t first_view, const SinoFiltered *views,
                           SinoError *error);

/* Writes `scale` times the weighted sum over all views, as [slice][row][column] in device memory.
 */
bool sino_backproject_run(SinoBackproject *plan, size_t slices, float scale, float *volume,
                          SinoError *error);

SINO_END_DECLS
