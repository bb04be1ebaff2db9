#include "pulsar/spectrum_backend.h"

/* Powers order as their bits do, so the median is built bit by bit, from counts that vectorise. */
SINO_VECTORISED static float noise_power(const SinoComplex *row, const SinoNoiseBlock *block) {
  int32_t keys[SINO_MEDIAN_VALUES], median = 0;
  for (size_t i = 0; i < block->count; i++)
    keys[i] = (int32_t)sino_float_bits(sino_power_of(row[block->first + i * block->stride]));
  for (int32_t bit = 1 << 30; bit >= 1 << SINO_MEDIAN_LAST_BIT; bit /= 2) {
    uint32_t below = 0;
    for (size_t i = 0; i < block->count; i++)
      below += keys[i] < (median | bit);
    if (below <= block->count / 2)
      median |= bit;
  }
  return sino_bits_float((uint32_t)median) * block->mean_per_median;
}

SINO_VECTORISED static void whiten_span(const SinoWhitening *task, size_t row, size_t index) {
  const SinoNoiseSpan span = sino_noise_span(task, row, index);
  const SinoComplex *restrict spectrum = task->spectra + row * task->pitch;
  int32_t first = (int32_t)span.first, end = (int32_t)span.end;
  if (task->amplitudes) {
    SinoComplex *restrict out = task->amplitudes + row * task->bins;
    for (int32_t bin = first; bin < end; bin++) {
      float scale = span.certainty > 0 ? sqrtf(sino_span_gain(&span, bin)) : 0;
      out[bin] = (SinoComplex){spectrum[bin].re * scale, spectrum[bin].im * scale};
    }
    return;
  }
  SinoHalf *restrict out = task->power + row * task->bins;
  if (span.certainty > 0)
    for (int32_t bin = first; bin < end; bin++)
      out[bin] = sino_half_from_float(sino_dps_value(
          sino_power_of(spectrum[bin]) * sino_span_gain(&span, bin), span.certainty));
  else
    for (int32_t bin = first; bin < end; bin++)
      out[bin] = 0;
}

void sino_whiten_cpu(SinoQueue *queue, const SinoWhitening *task) {
  (void)queue;
  size_t blocks = task->block_count;
#pragma omp parallel
  {
#pragma omp for schedule(dynamic, 16)
    for (size_t i = 0; i < task->rows * blocks; i++)
      task->noise[i] =
          noise_power(task->spectra + i / blocks * task->pitch, &task->blocks[i % blocks]);
#pragma omp for schedule(dynamic, 16)
    for (size_t i = 0; i < task->rows * (blocks - 1); i++)
      whiten_span(task, i / (blocks - 1), i % (blocks - 1));
#pragma omp for
    for (size_t row = 0; row < task->rows; row++)
      for (size_t i = 0; i < task->zapped_count; i++)
        for (size_t bin = task->zapped[i].first; bin < task->zapped[i].end; bin++)
          sino_zap_bin(task, row, bin);
  }
}
