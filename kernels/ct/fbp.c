#include "ct/fbp.h"
#include "ct/weights.h"

#include <stdlib.h>

enum { FILTER_ROWS = 2048 }; /* at a time: enough to fill a GPU, and a few tens of megabytes */

struct SinoFbp {
  SinoQueue *queue;
  SinoFbpShape shape;
  SinoFilter *filter;
  SinoBackproject *backproject;
  const SinoHalf **frames; /* device memory */
  size_t view_count;
};

static size_t filter_rows(const SinoFbpShape *shape) {
  return SINO_MIN(shape->max_views * shape->max_slices, SINO_MAX(FILTER_ROWS, shape->max_slices));
}

SinoFbp *sino_fbp_create(SinoQueue *queue, const SinoFbpShape *shape, SinoError *error) {
  SinoFbp *fbp = sino_calloc(1, sizeof *fbp, error);
  if (!fbp)
    return NULL;
  *fbp = (SinoFbp){.queue = queue, .shape = *shape};
  fbp->backproject =
      sino_backproject_create(queue, &shape->grid, shape->max_views, shape->max_slices, error);
  if (fbp->backproject)
    fbp->filter = sino_filter_create(queue, shape->columns, sino_grid_columns(&shape->grid),
                                     filter_rows(shape), error);
  if (fbp->filter)
    fbp->frames =
        sino_device_alloc(sino_queue_device(queue), shape->max_views * sizeof *fbp->frames, error);
  if (fbp->frames)
    return fbp;
  sino_fbp_destroy(fbp);
  return NULL;
}

void sino_fbp_destroy(SinoFbp *fbp) {
  if (!fbp)
    return;
  sino_backproject_destroy(fbp->backproject);
  sino_filter_destroy(fbp->filter);
  sino_device_free(sino_queue_device(fbp->queue), fbp->frames);
  free(fbp);
}

size_t sino_fbp_bytes(const SinoFbpShape *shape) {
  return sino_backproject_bytes(&shape->grid, shape->max_views, shape->max_slices) +
         sino_filter_workspace_bytes(shape->columns, sino_grid_columns(&shape->grid),
                                     filter_rows(shape));
}

const char *sino_fbp_method(const SinoFbp *fbp) {
  return sino_backproject_method(fbp->backproject);
}

bool sino_fbp_set_views(SinoFbp *fbp, const SinoHalf *const *frames, const double *angles_rad,
                        size_t count, SinoError *error) {
  double *weights = sino_calloc(count, sizeof *weights, error);
  bool ok = weights && sino_parallel_weights(angles_rad, count, weights, error) &&
            sino_backproject_set_views(fbp->backproject, angles_rad, weights, count, error);
  free(weights);
  if (ok) {
    sino_queue_upload(fbp->queue, fbp->frames, frames, count * sizeof *frames);
    fbp->view_count = count;
  }
  return ok;
}

bool sino_fbp_run(SinoFbp *fbp, size_t first_row, size_t slices, float scale, float *volume,
                  SinoError *error) {
  if (!slices || slices > fbp->shape.max_slices)
    return SINO_REFUSE(error, "the reconstruction was planned for 1 to %zu slices, not %zu.",
                       fbp->shape.max_slices, slices);
  size_t at_once = filter_rows(&fbp->shape) / slices;
  for (size_t first = 0; first < fbp->view_count; first += at_once) {
    SinoFiltered filtered;
    if (!sino_filter_run(fbp->filter, fbp->frames + first,
                         SINO_MIN(at_once, fbp->view_count - first), first_row, slices, &filtered,
                         error) ||
        !sino_backproject_load(fbp->backproject, first, &filtered, error))
      return false;
  }
  return sino_backproject_run(fbp->backproject, slices, scale, volume, error);
}
