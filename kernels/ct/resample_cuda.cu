/* A thread takes one column through a few rows, which share its weight. Memory traffic bounds it.
 */
#include "ct/resample.h"
#include "device/cuda.cuh"

constexpr int THREADS = 128, ROWS = 16;

template <bool WEDGES>
static __global__ void fill_lines(const __grid_constant__ SinoResample task) {
  int view = int(blockIdx.x), index = int(blockIdx.y * THREADS + threadIdx.x);
  int first_row = int(blockIdx.z) * ROWS, end_row = min(first_row + ROWS, task.rows);
  if (index >= int(task.lines.pitch))
    return;
  if (WEDGES)
    sino_resample_wedge(&task, view, index, first_row, end_row);
  else
    sino_resample_fan(&task, view, index, first_row, end_row);
}

static void run(SinoQueue *queue, const SinoResample *task) {
  dim3 grid(task->count, blocks_for(task->lines.pitch, THREADS), blocks_for(task->rows, ROWS));
  auto kernel = task->helix.wedges ? fill_lines<true> : fill_lines<false>;
  kernel<<<grid, THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "resampling views");
}

const SinoResampleOps sino_resample_cuda = {run};
