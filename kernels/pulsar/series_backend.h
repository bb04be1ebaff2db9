/* What the two backends of series.h share. */
#pragma once

#include "device/backend.h"
#include "pulsar/series.h"

#include <math.h>

SINO_BEGIN_DECLS

typedef struct {
  void (*pack)(SinoQueue *queue, SinoSeriesFormat format, const float *samples, size_t count,
               void *packed);
  void (*gather)(SinoQueue *queue, SinoSeriesFormat format, const SinoSeriesPart *parts,
                 size_t part_count, size_t dm_index, float *series);
} SinoSeriesOps;

extern const SinoSeriesOps sino_series_cpu, sino_series_cuda;

SINO_INLINE void sino_pack_sample(SinoSeriesFormat format, const float *samples, size_t i,
                                  void *packed) {
  float sum = 0;
  for (size_t k = 0; k < format.downsample; k++)
    sum += samples[i * format.downsample + k];
  sum /= sqrtf((float)format.downsample);
  if (format.sample_bytes == 1)
    ((int8_t *)packed)[i] =
        (int8_t)rintf(SINO_MIN(SINO_MAX(SINO_SERIES_STEPS * sum, -127.0f), 127.0f));
  else
    ((float *)packed)[i] = sum;
}

SINO_INLINE float sino_part_sample(SinoSeriesFormat format, const SinoSeriesPart *part,
                                   size_t dm_index, size_t i) {
  size_t at = dm_index * part->pitch + part->skip + i;
  return format.sample_bytes == 1 ? (float)((const int8_t *)part->block)[at] / SINO_SERIES_STEPS
                                  : ((const float *)part->block)[at];
}

SINO_END_DECLS
