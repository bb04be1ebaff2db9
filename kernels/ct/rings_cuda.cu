/* Bound by reading the window once. A thread takes one pixel through all the views, and then a
 * block takes each row. */
#include "ct/rings_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

static __global__ void find_levels(SinoRingsTask task) {
  const size_t pixel = thread_index();
  if (pixel >= task.rows * task.columns)
    return;
  float means[SINO_SECTORS];
  for (int sector = 0; sector < SINO_SECTORS; sector++) {
    size_t start = sino_sector_start(&task, sector), end = sino_sector_start(&task, sector + 1);
    float sum = 0;
#pragma unroll 8
    for (size_t view = start; view < end; view++)
      sum += __half2float(__ushort_as_half(task.frames[view][pixel]));
    means[sector] = sum / float(end - start);
  }
  task.levels[pixel] = sino_trimmed_mean(means);
}

static __global__ void find_stripes(SinoRingsTask task) {
  sino_find_stripes(&task, blockIdx.x);
}

static void run(SinoQueue *queue, const SinoRingsTask *task) {
  find_levels<<<blocks_for(task->rows * task->columns, THREADS), THREADS, 0, stream_of(queue)>>>(
      *task);
  find_stripes<<<unsigned(task->rows), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "measuring rings");
}

const SinoRingsOps sino_rings_cuda = {run};
