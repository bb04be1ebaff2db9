/* Three steps pass over the samples, and are bound by memory traffic: scoring, summing and
 * applying. The rest work on cells or on subbands, which are hundreds of times smaller. */
#include "device/cuda.cuh"
#include "pulsar/excise_backend.h"

constexpr int MOST_THREADS = 512;

static __global__ void __launch_bounds__(MOST_THREADS)
    run_step(SinoExciseBlock block, SinoExciseStep step) {
  sino_excise_step(&block, step, blockIdx.x);
}

/* The busiest step has a kernel to itself, which needs far fewer registers. */
static __global__ void score(SinoExciseBlock block) {
  sino_cell_score(&block, blockIdx.x);
}

static unsigned threads_for(SinoExciseStep step) {
  switch (step) {
  case SINO_EXCISE_BASELINE:
  case SINO_EXCISE_BIRDIES:
    return MOST_THREADS;
  case SINO_EXCISE_CENTRE_CHANNELS:
  case SINO_EXCISE_CHANNEL_SCATTER:
  case SINO_EXCISE_NORMALISE:
  case SINO_EXCISE_JUDGE:
    return WARP;
  default:
    return SINO_CLEAN_STRETCH;
  }
}

void sino_excise_cuda(SinoQueue *queue, const SinoExciseBlock *block, SinoExciseStep step,
                      size_t teams) {
  if (step == SINO_EXCISE_SCORE)
    score<<<unsigned(teams), WARP, 0, stream_of(queue)>>>(*block);
  else
    run_step<<<unsigned(teams), threads_for(step), 0, stream_of(queue)>>>(*block, step);
  launched(queue, "removing interference");
}
