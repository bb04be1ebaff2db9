/* What the two backends of clean.h share. */
#pragma once

#include "device/backend.h"
#include "pulsar/clean.h"

#include <float.h>
#include <math.h>

SINO_BEGIN_DECLS

typedef struct {
  float mean;
  float deviation; /* 0 for lost data */
} SinoStretch;

/* A block is levelled along a line from the old averages to the new, so that it adds no step. */
typedef struct {
  float mean, deviation;
  float old_mean, old_deviation;
  float held; /* the spectra that the averages stand for */
  uint64_t masked;
} SinoChannelLevel;

typedef struct {
  SinoSampleFormat format;
  float memory_spectra;
  const uint8_t *raw;
  size_t spectra, stretches;
  float *channels;
  SinoStretch *stretch;     /* [channel][stretch] */
  SinoChannelLevel *levels; /* [channel] */
} SinoCleanBlock;

void sino_clean_cpu(SinoQueue *queue, const SinoCleanBlock *block);
void sino_clean_cuda(SinoQueue *queue, const SinoCleanBlock *block);

SINO_INLINE float sino_raw_sample(const SinoSampleFormat *format, const uint8_t *raw, size_t i) {
  switch (format->nbits) {
  case 32:
    return ((const float *)raw)[i];
  case 16:
    return format->is_signed ? (float)((const int16_t *)raw)[i] : (float)((const uint16_t *)raw)[i];
  case 8:
    return format->is_signed ? (float)((const int8_t *)raw)[i] : (float)raw[i];
  default: {
    size_t bit = i * (size_t)format->nbits;
    return (float)(raw[bit / 8] >> bit % 8 & ((1 << format->nbits) - 1));
  }
  }
}

SINO_INLINE float sino_total_power(const SinoCleanBlock *block, size_t spectrum, size_t channel) {
  const SinoSampleFormat *format = &block->format;
  size_t nchans = (size_t)format->nchans, first = spectrum * (size_t)format->products * nchans;
  float sum = 0;
  for (size_t product = 0; product < (size_t)format->summed; product++)
    sum += sino_raw_sample(format, block->raw, first + product * nchans + channel);
  return sum;
}

SINO_INLINE size_t sino_stretch_length(const SinoCleanBlock *block, size_t stretch) {
  return SINO_MIN((size_t)SINO_CLEAN_STRETCH, block->spectra - stretch * SINO_CLEAN_STRETCH);
}

/* From the sums of (sample - origin) and of its square. */
SINO_INLINE SinoStretch sino_stretch_of(float origin, float sum, float squares, size_t length) {
  float offset = sum / (float)length, variance = squares / (float)length - offset * offset;
  SinoStretch stretch = {origin + offset, 0};
  if (variance > 0 && variance <= FLT_MAX)
    stretch.deviation = sqrtf(variance);
  return stretch;
}

/* Whether a stretch counts. The neighbours of a lost one do not, since a loss starts and ends
 * inside them. A block's short last stretch may be constant by chance, and spoils no other. */
SINO_INLINE bool sino_stretch_counts(const SinoCleanBlock *block, size_t channel, size_t i) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  bool whole_next = (i + 2) * SINO_CLEAN_STRETCH <= block->spectra;
  return stretch[i].deviation > 0 && (i == 0 || stretch[i - 1].deviation > 0) &&
         (!whole_next || stretch[i + 1].deviation > 0);
}

SINO_INLINE void sino_level_update(const SinoCleanBlock *block, size_t channel) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  SinoChannelLevel level = block->levels[channel];
  float mean = 0, deviation = 0;
  size_t live = 0;
  for (size_t i = 0; i < block->stretches; i++)
    if (sino_stretch_counts(block, channel, i)) {
      size_t length = sino_stretch_length(block, i);
      live += length;
      mean += (stretch[i].mean - mean) * ((float)length / (float)live);
      deviation += (stretch[i].deviation - deviation) * ((float)length / (float)live);
    }
  level.masked += block->spectra - live;
  level.old_mean = level.held > 0 ? level.mean : mean;
  level.old_deviation = level.held > 0 ? level.deviation : deviation;
  if (live) {
    float share = (float)live / ((float)live + level.held);
    level.mean += share * (mean - level.mean);
    level.deviation += share * (deviation - level.deviation);
    level.held = SINO_MIN(level.held + (float)live, block->memory_spectra);
  }
  block->levels[channel] = level;
}

/* `along` runs from 0 to 1 through the block. */
SINO_INLINE float sino_levelled(const SinoChannelLevel *level, float sample, float along) {
  return (sample - level->old_mean - along * (level->mean - level->old_mean)) /
         (level->old_deviation + along * (level->deviation - level->old_deviation));
}

SINO_END_DECLS
