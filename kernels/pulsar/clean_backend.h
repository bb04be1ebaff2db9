/* What the two backends of clean.h share. */
#pragma once

#include "device/backend.h"
#include "device/team.h"
#include "pulsar/clean.h"

#include <float.h>
#include <math.h>

SINO_BEGIN_DECLS

typedef struct {
  float mean;      /* NaN for lost data */
  float deviation; /* 0 for lost data */
  float count;     /* of its finite samples */
} SinoStretch;

/* A block is levelled along a line from the old averages to the new, so that it adds no step. */
typedef struct {
  float mean, deviation;
  float old_mean, old_deviation;
  float held;                          /* the spectra that the averages stand for */
  float median_mean, median_deviation; /* of the block's stretches; 0 unless it resists */
  uint64_t masked;
} SinoChannelLevel;

typedef struct {
  SinoSampleFormat format;
  float memory_spectra;
  bool resists; /* outliers */
  const uint8_t *raw, *lost;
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
  return block->lost && block->lost[spectrum] ? NAN : sum;
}

SINO_INLINE size_t sino_stretch_length(const SinoCleanBlock *block, size_t stretch) {
  return SINO_MIN((size_t)SINO_CLEAN_STRETCH, block->spectra - stretch * SINO_CLEAN_STRETCH);
}

SINO_INLINE bool sino_is_finite(float sample) {
  return fabsf(sample) <= FLT_MAX;
}

/* From the sums of (sample - origin) and of its square, over `count` finite samples. */
SINO_INLINE SinoStretch sino_stretch_of(float origin, float sum, float squares, float count) {
  float offset = sum / count, variance = squares / count - offset * offset;
  SinoStretch stretch = {NAN, 0, count};
  if (variance > 0 && variance <= FLT_MAX)
    stretch.mean = origin + offset, stretch.deviation = sqrtf(variance);
  return stretch;
}

/* A loss starts and ends inside the stretches beside it. A block's short last stretch may be
 * constant by chance, and casts no doubt on the one before. */
SINO_INLINE bool sino_is_beside_loss(const SinoCleanBlock *block, const SinoStretch *stretch,
                                     size_t i) {
  bool whole_next = (i + 2) * SINO_CLEAN_STRETCH <= block->spectra;
  return (i > 0 && stretch[i - 1].deviation == 0) || (whole_next && stretch[i + 1].deviation == 0);
}

/* One that is beside a loss counts only if its level is the channel's, as it does in sparse counts.
 */
SINO_INLINE bool sino_stretch_counts(const SinoCleanBlock *block, size_t channel, size_t i) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  const SinoChannelLevel *level = block->levels + channel;
  return stretch[i].deviation > 0 && level->held > 0 &&
         (!sino_is_beside_loss(block, stretch, i) ||
          fabsf(stretch[i].mean - level->mean) < 0.5f * level->deviation);
}

/* Takes a team. */
SINO_INLINE void sino_level_medians(const SinoCleanBlock *block, size_t channel) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  size_t stride = sizeof(SinoStretch) / sizeof(float);
  float mean = sino_team_median(&stretch->mean, block->stretches, stride);
  float deviation = sino_team_median(&stretch->deviation, block->stretches, stride);
  if (SINO_MEMBER == 0)
    block->levels[channel].median_mean = mean, block->levels[channel].median_deviation = deviation;
}

SINO_INLINE bool sino_is_outlier(const SinoChannelLevel *level, const SinoStretch *stretch) {
  return level->median_deviation > 0 &&
         (fabsf(stretch->mean - level->median_mean) > level->median_deviation ||
          stretch->deviation > 2 * level->median_deviation);
}

/* The average of a channel's stretches, leaving out those with a spike, and if `wary`, outliers and
 * those beside a loss. */
SINO_INLINE SinoStretch sino_block_level(const SinoCleanBlock *block, size_t channel, bool wary) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  SinoStretch average = {0, 0, 0};
  float quietest = FLT_MAX;
  for (int pass = 0; pass < 2; pass++)
    for (size_t i = 0; i < block->stretches; i++) {
      if (stretch[i].deviation == 0 ||
          (wary && (sino_is_beside_loss(block, stretch, i) ||
                    sino_is_outlier(block->levels + channel, stretch + i))))
        continue;
      if (2 * stretch[i].count > SINO_CLEAN_STRETCH)
        quietest = SINO_MIN(quietest, stretch[i].deviation);
      if (pass == 0 || stretch[i].deviation / 8 > quietest)
        continue;
      average.count += stretch[i].count;
      float share = stretch[i].count / average.count;
      average.mean += share * (stretch[i].mean - average.mean);
      average.deviation += share * (stretch[i].deviation - average.deviation);
    }
  return average;
}

SINO_INLINE void sino_level_update(const SinoCleanBlock *block, size_t channel) {
  const SinoStretch *stretch = block->stretch + channel * block->stretches;
  SinoChannelLevel *level = block->levels + channel;
  SinoStretch fresh = sino_block_level(block, channel, true);
  if (fresh.count == 0 && level->held == 0)
    fresh = sino_block_level(block, channel, false);
  level->old_mean = level->held > 0 ? level->mean : fresh.mean;
  level->old_deviation = level->held > 0 ? level->deviation : fresh.deviation;
  if (fresh.count > 0) {
    float share = fresh.count / (fresh.count + level->held);
    level->mean += share * (fresh.mean - level->mean);
    level->deviation += share * (fresh.deviation - level->deviation);
    level->held = SINO_MIN(level->held + fresh.count, block->memory_spectra);
  }
  level->masked += block->spectra;
  for (size_t i = 0; i < block->stretches; i++)
    level->masked -= sino_stretch_counts(block, channel, i) ? (uint64_t)stretch[i].count : 0;
}

/* `along` runs from 0 to 1 through the block. */
SINO_INLINE float sino_levelled(const SinoChannelLevel *level, float sample, float along) {
  float value = (sample - level->old_mean - along * (level->mean - level->old_mean)) /
                (level->old_deviation + along * (level->deviation - level->old_deviation));
  return sino_is_finite(sample) ? SINO_MIN(SINO_MAX(value, -SINO_CLEAN_CLIP), SINO_CLEAN_CLIP) : 0;
}

SINO_END_DECLS
