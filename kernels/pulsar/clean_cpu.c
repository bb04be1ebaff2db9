#include "pulsar/clean_backend.h"

/* Unpacks and measures one stretch of every channel, while its raw spectra are in the cache. */
SINO_VECTORISED static void measure(const SinoCleanBlock *block, size_t stretch) {
  size_t first = stretch * SINO_CLEAN_STRETCH, length = sino_stretch_length(block, stretch);
  for (size_t channel = 0; channel < (size_t)block->format.nchans; channel++) {
    float *samples = block->channels + channel * block->spectra + first;
    for (size_t i = 0; i < length; i++)
      samples[i] = sino_total_power(block, first + i, channel);
    float origin = 0, sum = 0, squares = 0, count = 0;
    for (size_t i = 0; i < length && !sino_is_finite(origin = samples[i]);)
      i++;
#pragma omp simd reduction(+ : sum, squares, count)
    for (size_t i = 0; i < length; i++) {
      float offset = sino_is_finite(samples[i]) ? samples[i] - origin : 0;
      sum += offset;
      squares += offset * offset;
      count += sino_is_finite(samples[i]) ? 1.0f : 0.0f;
    }
    block->stretch[channel * block->stretches + stretch] =
        sino_stretch_of(origin, sum, squares, count);
  }
}

SINO_VECTORISED static void level_channel(const SinoCleanBlock *block, size_t channel) {
  if (block->resists)
    sino_level_medians(block, channel);
  sino_level_update(block, channel);
  const SinoChannelLevel level = block->levels[channel];
  float *samples = block->channels + channel * block->spectra, step = 1 / (float)block->spectra;
  for (size_t stretch = 0; stretch < block->stretches; stretch++) {
    bool counts = sino_stretch_counts(block, channel, stretch);
    int first = (int)stretch * SINO_CLEAN_STRETCH;
    int end = first + (int)sino_stretch_length(block, stretch);
    for (int i = first; i < end; i++)
      samples[i] = counts ? sino_levelled(&level, samples[i], (float)i * step) : 0;
  }
}

void sino_clean_cpu(SinoQueue *queue, const SinoCleanBlock *block) {
  (void)queue;
#pragma omp parallel if (block->format.nchans > 1)
  {
#pragma omp for
    for (size_t stretch = 0; stretch < block->stretches; stretch++)
      measure(block, stretch);
#pragma omp for
    for (size_t channel = 0; channel < (size_t)block->format.nchans; channel++)
      level_channel(block, channel);
  }
}
