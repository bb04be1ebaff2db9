/* What cone_cuda.cu and cone_symmetric.cu share. */
#pragma once

#include "ct/cone_backend.h"
#include "device/image.cuh"

constexpr int TILE_THREADS = QUAD_TILE * QUAD_TILE;

/* How many runs of slices one launch takes, so as to last 20 ms on an Orin Nano. */
static inline int runs_at_once(const SinoQueue *queue, size_t fetches_per_run) {
  size_t fetches = (size_t(1) << 26) * sino_device_info(queue->device)->processors;
  return int(SINO_MIN(fetches / SINO_MAX(fetches_per_run, size_t(1)) + 1, size_t(65535)));
}

static __device__ inline SinoSight load_sight(const SinoSight *from) {
  SinoSight sight;
  memcpy(&sight, __builtin_assume_aligned(from, 16), sizeof sight);
  return sight;
}

/* The operations of a plan that has a symmetry. */
Image *sino_symmetric_create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error);
void sino_symmetric_load(SinoQueue *queue, const Image *image, const SinoConeShape *shape,
                         size_t first_layer, const SinoFiltered *views);
void sino_symmetric_run(SinoQueue *queue, const SinoConeTask *task);
