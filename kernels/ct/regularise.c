#include "ct/regularise_backend.h"

#include <stdlib.h>

struct SinoRegulariser {
  SinoQueue *queue;
  int size, slices;
  int16_t *duals;
};

size_t sino_regulariser_bytes(int size, int slices) {
  return 3 * (size_t)size * (size_t)size * (size_t)slices * sizeof(int16_t);
}

SinoRegulariser *sino_regulariser_create(SinoQueue *queue, int size, int slices, SinoError *error) {
  SinoRegulariser *regulariser = sino_calloc(1, sizeof *regulariser, error);
  if (!regulariser)
    return NULL;
  *regulariser = (SinoRegulariser){
      queue, size, slices,
      sino_device_alloc(queue->device, sino_regulariser_bytes(size, slices), error)};
  if (!regulariser->duals) {
    free(regulariser);
    return NULL;
  }
  sino_regulariser_reset(regulariser);
  return regulariser;
}

void sino_regulariser_destroy(SinoRegulariser *regulariser) {
  if (regulariser)
    sino_device_free(regulariser->queue->device, regulariser->duals);
  free(regulariser);
}

void sino_regulariser_reset(SinoRegulariser *regulariser) {
  sino_queue_clear(regulariser->queue, regulariser->duals,
                   sino_regulariser_bytes(regulariser->size, regulariser->slices));
}

bool sino_regulariser_run(SinoRegulariser *regulariser, float *volume, float weight, int steps,
                          SinoError *error) {
  SinoQueue *queue = regulariser->queue;
  const SinoRegulariseOps *ops = SINO_PICK(queue, sino_regularise);
  size_t voxels =
      (size_t)regulariser->size * (size_t)regulariser->size * (size_t)regulariser->slices;
  int16_t *duals = regulariser->duals;
  if (!(weight > 1e-12f))
    return true;
  /* Steps are stable below 2 / |∇|², which is 1/4 in a plane and 1/6 in a volume. */
  SinoRegulariseTask task = {.size = regulariser->size,
                             .slices = regulariser->slices,
                             .duals = {duals, duals + voxels, duals + 2 * voxels},
                             .noisy = volume,
                             .smooth = sino_queue_workspace(queue, voxels * sizeof(float), error),
                             .weight = weight,
                             .rate = (regulariser->slices > 1 ? 0.15f : 0.225f) / weight,
                             .least = -INFINITY};
  if (!task.smooth)
    return false;
  for (int step = 0; step < steps; step++) {
    ops->smooth(queue, &task);
    ops->steepen(queue, &task);
  }
  task.smooth = volume;
  task.least = 0;
  ops->smooth(queue, &task);
  return sino_queue_check(queue, error);
}
