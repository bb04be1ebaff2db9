/* What the two backends of spectrum.h share. */
#pragma once

#include "device/fft.h"
#include "device/quick.h"
#include "pulsar/spectrum.h"

#include <float.h>
#include <math.h>

SINO_BEGIN_DECLS

enum {
  SINO_MEDIAN_VALUES = 1024,
  SINO_MEDIAN_LAST_BIT = 11, /* a median is found to 12 bits of mantissa */
};

/* Noise is the median of `count` bins, `stride` apart. Between one block's centre and the next,
 * it is interpolated as a power law. */
typedef struct {
  uint32_t first, count, stride;
  uint32_t centre;
  float log_centre;
  float certainty;       /* the number of independent powers whose mean would be as good */
  float mean_per_median; /* 1 / ln 2, but for the bias of a small sample */
} SinoNoiseBlock;

typedef struct {
  uint32_t first, end;
} SinoZappedBins;

typedef struct {
  const SinoComplex *spectra; /* [row][pitch] */
  size_t rows, pitch, bins;
  const SinoNoiseBlock *blocks; /* two or more */
  size_t block_count;
  const SinoZappedBins *zapped;
  size_t zapped_count;
  float *noise;    /* [row][block]: the mean power of noise */
  SinoHalf *power; /* one of the two outputs is NULL */
  SinoComplex *amplitudes;
} SinoWhitening;

void sino_whiten_cpu(SinoQueue *queue, const SinoWhitening *task);
void sino_whiten_cuda(SinoQueue *queue, const SinoWhitening *task);

SINO_INLINE void sino_zap_bin(const SinoWhitening *task, size_t row, size_t bin) {
  const SinoComplex nothing = {0, 0};
  if (task->amplitudes)
    task->amplitudes[row * task->bins + bin] = nothing;
  else
    task->power[row * task->bins + bin] = 0;
}

/* The bins from block `i`'s centre to the next one's. The first and last spans reach the ends. */
typedef struct {
  uint32_t first, end;
  float log_first, log_gain, slope; /* ln(1 / noise) = log_gain + slope (ln bin - log_first) */
  float certainty;                  /* 0 where there is no noise */
} SinoNoiseSpan;

SINO_INLINE SinoNoiseSpan sino_noise_span(const SinoWhitening *task, size_t row, size_t i) {
  SinoNoiseBlock low = task->blocks[i], high = task->blocks[i + 1];
  const float *noise = task->noise + row * task->block_count + i;
  SinoNoiseSpan span = {i == 0 ? 0 : low.centre,
                        i + 2 == task->block_count ? (uint32_t)task->bins : high.centre,
                        low.log_centre,
                        0,
                        0,
                        0};
  span.end = SINO_MIN(span.end, (uint32_t)task->bins);
  if (noise[0] >= FLT_MIN && noise[1] >= FLT_MIN && noise[0] + noise[1] <= FLT_MAX) {
    span.log_gain = -logf(noise[0]);
    span.slope = (-logf(noise[1]) - span.log_gain) / (high.log_centre - low.log_centre);
    span.certainty = low.certainty;
  }
  return span;
}

/* 1 / noise at a bin. */
SINO_INLINE float sino_span_gain(const SinoNoiseSpan *span, int32_t bin) {
  float log_bin = sino_quick_log((float)SINO_MAX(bin, 1));
  return sino_quick_exp(span->log_gain + span->slope * (log_bin - span->log_first));
}

/* A power over a mean of n others exceeds x with probability (1 + x / n)^-n. So n ln(1 + x / n) is
 * exponential, and an uncertain noise level adds no false alarms. */
SINO_INLINE float sino_dps_value(float ratio, float certainty) {
  const float knee = SINO_DPS_KNEE;
  float power = certainty * sino_quick_log(1 + SINO_MIN(ratio, 1e9f) / certainty);
  float compressed = knee * (1 + sino_quick_log(SINO_MAX(power, knee) / knee));
  return SINO_MIN(SINO_MIN(power, compressed) - 1, SINO_DPS_MAX);
}

SINO_END_DECLS
