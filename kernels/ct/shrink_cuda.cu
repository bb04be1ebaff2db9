/* A block to a line. It is bound by memory traffic. */
#include "ct/shrink_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 128;

static __global__ void shrink_lines(const __grid_constant__ SinoShrink task) {
  for (int column = int(threadIdx.x); column < task.sampling.columns; column += THREADS)
    sino_shrink_pixel(&task, blockIdx.x, column);
}

static void run(SinoQueue *queue, const SinoShrink *task) {
  shrink_lines<<<unsigned(task->count * task->sampling.rows), THREADS, 0, stream_of(queue)>>>(
      *task);
  launched(queue, "binning");
}

const SinoShrinkOps sino_shrink_cuda = {run};
