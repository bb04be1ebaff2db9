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

/* Calls `take(sights, first, end)` for each batch of views, with view `first` at `sights`. They are
 * in shared memory, since a load from global memory would wait in line behind the texture fetches.
 * Every thread of the block must come here, though only those that are `at_work` make the call. */
template <class Take>
static __device__ void in_batches(const SinoConeTask &task, bool at_work, Take take) {
  constexpr int PARTS = sizeof(SinoSight) / sizeof(float4), BATCH = TILE_THREADS / PARTS;
  static_assert(sizeof(SinoSight) == PARTS * sizeof(float4) && BATCH % 4 == 0);
  __shared__ __align__(16) SinoSight sights[BATCH];
  for (int first = 0; first < task.count; first += BATCH) {
    int end = min(first + BATCH, task.count);
    __syncthreads();
    if (int(threadIdx.x) < (end - first) * PARTS)
      reinterpret_cast<float4 *>(sights)[threadIdx.x] =
          reinterpret_cast<const float4 *>(task.sights + first)[threadIdx.x];
    __syncthreads();
    if (at_work)
      take(sights, first, end);
  }
}

/* The operations of a plan that has a symmetry. */
Image *sino_symmetric_create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error);
void sino_symmetric_load(SinoQueue *queue, const Image *image, const SinoConeShape *shape,
                         size_t first_layer, const SinoFiltered *views);
void sino_symmetric_run(SinoQueue *queue, const SinoConeTask *task);
