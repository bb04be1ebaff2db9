#include "ct/backproject_backend.h"

#include <math.h>
#include <stdlib.h>

struct SinoBackproject {
  SinoQueue *queue;
  const SinoBackprojectOps *ops;
  SinoBeam beam;
  SinoView *views; /* device memory */
  void *store;
  double voxel_pixels, largest_weight;
};

static double reach_pixels(const SinoSliceGrid *grid) {
  return M_SQRT1_2 * (grid->size - 1) * grid->voxel_pixels + 1;
}

SinoColumns sino_grid_columns(const SinoSliceGrid *grid) {
  int first = (int)floor(grid->center - reach_pixels(grid));
  return (SinoColumns){first, (int)ceil(grid->center + reach_pixels(grid)) + 1 - first};
}

static const SinoBackprojectOps *choose_method(SinoQueue *queue, const SinoSliceGrid *grid,
                                               size_t slices) {
#ifdef SINO_HAVE_CUDA
  if (sino_device_info(queue->device)->backend == SINO_BACKEND_CUDA)
    return slices >= SINO_TENSOR_MIN_SLICES && grid->voxel_pixels <= SINO_TENSOR_MAX_VOXEL
               ? &sino_backproject_tensor
               : &sino_backproject_texture;
#endif
  (void)queue, (void)grid, (void)slices;
  return &sino_backproject_cpu;
}

SinoBackproject *sino_backproject_create(SinoQueue *queue, const SinoSliceGrid *grid,
                                         size_t max_views, size_t max_slices, SinoError *error) {
  const size_t most_slices = 8192; /* 2048 layers of four */
  if (grid->size < 1 || !(2 * reach_pixels(grid) + 3 <= SINO_MAX_BINS) || !max_views ||
      max_views > SINO_MAX_VIEWS || !max_slices || max_slices > most_slices) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "a backprojection takes 1 to %d views, 1 to %zu slices, and a diagonal of at "
                   "most %d pixels.",
                   SINO_MAX_VIEWS, most_slices, SINO_MAX_BINS);
    return NULL;
  }
  SinoBackproject *plan = sino_calloc(1, sizeof *plan, error);
  if (!plan)
    return NULL;
  SinoColumns columns = sino_grid_columns(grid);
  plan->queue = queue;
  plan->ops = choose_method(queue, grid, max_slices);
  plan->voxel_pixels = grid->voxel_pixels;
  plan->views = sino_device_alloc(queue->device, max_views * sizeof(SinoView), error);
  plan->beam = (SinoBeam){.size = grid->size,
                          .bins = columns.count,
                          .middle = 0.5f * (float)(grid->size - 1),
                          .axis = (float)(grid->center - columns.first),
                          .max_views = (int)max_views,
                          .max_slices = (int)max_slices,
                          .views = plan->views};
  if (plan->views)
    plan->store = plan->ops->create(queue, &plan->beam, error);
  if (plan->store)
    return plan;
  sino_backproject_destroy(plan);
  return NULL;
}

void sino_backproject_destroy(SinoBackproject *plan) {
  if (!plan)
    return;
  if (plan->store)
    plan->ops->destroy(plan->queue, plan->store);
  sino_device_free(plan->queue->device, plan->views);
  free(plan);
}

size_t sino_backproject_bytes(const SinoSliceGrid *grid, size_t max_views, size_t max_slices) {
  size_t bins = (size_t)sino_grid_columns(grid).count + 128;
  return max_views * (bins * sino_round_up(max_slices, 8) * sizeof(float) + sizeof(SinoView));
}

const char *sino_backproject_method(const SinoBackproject *plan) {
  return plan->ops->name;
}

bool sino_backproject_set_views(SinoBackproject *plan, const double *angles_rad,
                                const double *weights, size_t count, SinoError *error) {
  if (!count || count > (size_t)plan->beam.max_views)
    return SINO_REFUSE(error, "the backprojection was planned for 1 to %d views, not %zu.",
                       plan->beam.max_views, count);
  SinoView *views = sino_calloc(count, sizeof *views, error);
  if (!views)
    return false;
  plan->largest_weight = 0;
  for (size_t i = 0; i < count; i++)
    plan->largest_weight = fmax(plan->largest_weight, weights[i]);
  for (size_t i = 0; i < count; i++)
    views[i] = (SinoView){.across = (float)(plan->voxel_pixels * cos(angles_rad[i])),
                          .down = (float)(-plan->voxel_pixels * sin(angles_rad[i])),
                          .weight = (float)(weights[i] / plan->largest_weight)};
  sino_queue_upload(plan->queue, plan->views, views, count * sizeof *views);
  free(views);
  plan->beam.view_count = (int)count;
  return sino_queue_check(plan->queue, error);
}

bool sino_backproject_load(SinoBackproject *plan, size_t first_view, const SinoFiltered *views,
                           SinoError *error) {
  if (first_view + views->views > (size_t)plan->beam.view_count ||
      views->rows > (size_t)plan->beam.max_slices)
    return SINO_REFUSE(error, "more views or slices were loaded than were planned.");
  plan->ops->load(plan->queue, &plan->beam, plan->store, (int)first_view, views);
  return sino_queue_check(plan->queue, error);
}

bool sino_backproject_run(SinoBackproject *plan, size_t slices, float scale, float *volume,
                          SinoError *error) {
  if (!plan->beam.view_count || !slices || slices > (size_t)plan->beam.max_slices)
    return SINO_REFUSE(error, "a backprojection needs views, and 1 to %d slices.",
                       plan->beam.max_slices);
  plan->ops->run(plan->queue, &plan->beam, plan->store, (int)slices,
                 scale * (float)plan->largest_weight, volume);
  return sino_queue_check(plan->queue, error);
}
