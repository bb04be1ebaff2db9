/* A block draws a row of either picture, and a thread one pixel. The time to launch is the limit.
 */
#include "device/cuda.cuh"
#include "pulsar/fold_backend.h"

static __global__ void draw_subints(SinoFoldJob job) {
  sino_fold_subint(&job, blockIdx.x, threadIdx.x);
}

static __global__ void draw_dps(SinoFoldJob job) {
  sino_fold_pixel(&job, blockIdx.x, threadIdx.x);
}

void sino_fold_cuda(SinoQueue *queue, const SinoFoldJob *job) {
  draw_subints<<<SINO_FOLD_SUBINTS, SINO_FOLD_PHASES, 0, stream_of(queue)>>>(*job);
  draw_dps<<<unsigned(job->rows), SINO_FOLD_COLUMNS, 0, stream_of(queue)>>>(*job);
  launched(queue, "folding");
}
