#include "pulsar/dedisperse_backend.h"

enum { RUN = 2048 }; /* samples whose sums stay in the first-level cache */

SINO_VECTORISED static void sum_run(const SinoDedisperseBlock *block, size_t dm, size_t start) {
  size_t count = SINO_MIN((size_t)RUN, block->samples - start);
  float sums[RUN] = {0};
  for (size_t channel = 0; channel < block->nchans; channel++) {
    const float *ring = block->ring + channel * block->ring_length;
    size_t at = (block->first + start + block->delays[dm * block->nchans + channel]) &
                (block->ring_length - 1);
    size_t before_wrap = SINO_MIN(count, block->ring_length - at);
    for (size_t i = 0; i < before_wrap; i++)
      sums[i] += ring[at + i];
    for (size_t i = before_wrap; i < count; i++)
      sums[i] += ring[i - before_wrap];
  }
  float *series = block->series + dm * block->samples + start, scale = block->scale;
  for (size_t i = 0; i < count; i++)
    series[i] = sums[i] * scale;
}

void sino_dedisperse_cpu(SinoQueue *queue, const SinoDedisperseBlock *block) {
  (void)queue;
  size_t runs = sino_divide_up(block->samples, RUN);
#pragma omp parallel for collapse(2) if (block->nchans > 1)
  for (size_t run = 0; run < runs; run++)
    for (size_t dm = 0; dm < block->dm_count; dm++)
      sum_run(block, dm, run * RUN);
}
