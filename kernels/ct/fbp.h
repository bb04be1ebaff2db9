/* Filtered backprojection of a parallel beam: weights, filter and backprojector as one plan. */
#pragma once

#include "ct/backproject.h"

SINO_BEGIN_DECLS

typedef struct {
  int columns;
  SinoSliceGrid grid;
  size_t max_views, max_slices; /* slices in one run */
} SinoFbpShape;

typedef struct SinoFbp SinoFbp;

SinoFbp *sino_fbp_create(SinoQueue *queue, const SinoFbpShape *shape, SinoError *error);
void sino_fbp_destroy(SinoFbp *fbp);

/* An upper bound on the device memory of such a plan, with its workspace. */
size_t sino_fbp_bytes(const SinoFbpShape *shape);

/* See sino_backproject_method(). */
const char *sino_fbp_method(const SinoFbp *fbp);

/* Chooses the views. Both arrays are host memory. Each of `frames` points to [row][column]
 * attenuation in device memory, which must stay as it is until the runs are done. */
bool sino_fbp_set_views(SinoFbp *fbp, const SinoHalf *const *frames, const double *angles_rad,
                        size_t count, SinoError *error);

/* Reconstructs a slice from each of `slices` detector rows. Writes `scale` times the attenuation
 * per pixel, as [slice][row][column] in device memory. */
bool sino_fbp_run(SinoFbp *fbp, size_t first_row, size_t slices, float scale, float *volume,
                  SinoError *error);

SINO_END_DECLS
