/* A block takes each series through a whole round, so that no peak visits the host. A batch fills
 * the GPU; a single series is bound by the latency of one multiprocessor. */
#include "device/cuda.cuh"
#include "pulsar/lines_backend.h"

constexpr int THREADS = 512;

static __global__ void __launch_bounds__(THREADS) run_round(SinoLinesWork work, size_t round) {
  sino_lines_round(&work, round, blockIdx.x);
}

bool sino_lines_cuda(SinoQueue *queue, const SinoLinesWork *work, size_t round) {
  run_round<<<unsigned(work->shape.series), THREADS, 0, stream_of(queue)>>>(*work, round);
  return launched(queue, "finding spectral lines");
}
