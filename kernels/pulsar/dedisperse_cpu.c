/* Adjacent DMs read nearly the same samples of a channel. So a few take each channel together,
 * while its samples and their sums are in the first-level cache. */
#include "pulsar/dedisperse_backend.h"

#include <string.h>

enum { RUN = 512, DMS = 12 };

SINO_VECTORISED static void sum_run(const SinoDedisperseBlock *block, size_t first_dm,
                                    size_t start) {
  size_t count = SINO_MIN((size_t)RUN, block->samples - start);
  size_t dms = SINO_MIN((size_t)DMS, block->dm_count - first_dm);
  _Alignas(64) float sums[DMS][RUN];
  memset(sums, 0, dms * sizeof *sums);
  for (size_t channel = 0; channel < block->nchans; channel++) {
    const float *ring = block->ring + channel * block->ring_length;
    for (size_t dm = 0; dm < dms; dm++) {
      size_t at =
          (block->first + start + block->delays[(first_dm + dm) * block->nchans + channel]) &
          (block->ring_length - 1);
      size_t before_wrap = SINO_MIN(count, block->ring_length - at);
      for (size_t i = 0; i < before_wrap; i++)
        sums[dm][i] += ring[at + i];
      for (size_t i = before_wrap; i < count; i++)
        sums[dm][i] += ring[i - before_wrap];
    }
  }
  for (size_t dm = 0; dm < dms; dm++) {
    float *series = block->series + (first_dm + dm) * block->samples + start, scale = block->scale;
    for (size_t i = 0; i < count; i++)
      series[i] = sums[dm][i] * scale;
  }
}

void sino_dedisperse_cpu(SinoQueue *queue, const SinoDedisperseBlock *block) {
  (void)queue;
#pragma omp parallel for collapse(2) if (block->nchans > 1)
  for (size_t start = 0; start < block->samples; start += RUN)
    for (size_t dm = 0; dm < block->dm_count; dm += DMS)
      sum_run(block, dm, start);
}
