/* The steps that deal with what all channels share. Four subbands show whether it is dispersed. */
#pragma once

#include "pulsar/excise_block.h"

#define SINO_IMPULSE_SIGMAS 6.0f

/* `tile` counts the stretches of every subband. */
SINO_INLINE void sino_shared_sum(const SinoExciseBlock *block, size_t tile) {
  size_t subband = tile / block->stretches, stretch = tile % block->stretches;
  size_t first = stretch * SINO_CLEAN_STRETCH, length = sino_cell_length(block, stretch);
  size_t at = subband * block->spectra + first;
  size_t end = sino_subband_start(block->nchans, subband + 1);
  float *__restrict sums = block->sums + at, *__restrict live = block->live + at;
  SINO_SHARE(i, length) {
    sums[i] = live[i] = 0;
  }
  for (size_t channel = sino_subband_start(block->nchans, subband); channel < end; channel++) {
    const float *samples = block->channels + channel * block->spectra + first;
    if (!block->bad_cells[channel * block->stretches + stretch])
      SINO_SHARE(i, length) {
        sums[i] += samples[i], live[i] += samples[i] != 0 ? 1.0f : 0.0f;
      }
  }
}

/* `row` is a subband, or SINO_SUBBANDS for the whole band. No data give 0 / 0, which is NaN. */
SINO_INLINE void sino_shared_baseline(const SinoExciseBlock *block, size_t row) {
  size_t spectra = block->spectra;
  const float *sums = block->sums, *live = block->live;
  float *levels = block->levels + row * spectra;
  SINO_SHARE(i, spectra) {
    levels[i] = row < SINO_SUBBANDS
                    ? sums[row * spectra + i] / live[row * spectra + i]
                    : sino_over_band(sums, spectra, i) / sqrtf(sino_over_band(live, spectra, i));
  }
  float median = sino_team_median(levels, spectra, 1);
  float scatter = row == SINO_SUBBANDS ? sino_team_scatter(levels, spectra, median) : 0;
  if (SINO_MEMBER)
    return;
  block->baselines[row] = median;
  if (row == SINO_SUBBANDS)
    block->baselines[row + 1] = SINO_MAX(scatter, 1.0f);
}

/* A dispersed pulse is in few subbands at a time. An impulse has a third of its level in each. */
SINO_INLINE bool sino_is_impulse(const SinoExciseBlock *block, size_t i) {
  float score = block->levels[SINO_SUBBANDS * block->spectra + i] - block->baselines[SINO_SUBBANDS];
  if (!(fabsf(score) > SINO_IMPULSE_SIGMAS * block->baselines[SINO_SUBBANDS + 1]))
    return false;
  float level = score / sqrtf(sino_over_band(block->live, block->spectra, i));
  for (size_t subband = 0; subband < SINO_SUBBANDS; subband++)
    if ((block->levels[subband * block->spectra + i] - block->baselines[subband]) / level < 0.33f)
      return false;
  return true;
}

SINO_INLINE void sino_shared_find_impulses(const SinoExciseBlock *block, size_t stretch) {
  size_t first = stretch * SINO_CLEAN_STRETCH, length = sino_cell_length(block, stretch);
  float count = 0;
  SINO_SHARE(i, length) {
    bool impulse = sino_is_impulse(block, first + i);
    block->impulses[first + i] = impulse;
    count += impulse ? 1.0f : 0.0f;
  }
  count = sino_team_sum(count);
  if (SINO_MEMBER == 0)
    block->recurrences[stretch] = count > 0 && 2 * count < (float)length ? 1.0f : 0.0f;
}

/* Impulses in a quarter of the stretches may be a bright pulsar of low DM, and are spared. */
SINO_INLINE bool sino_impulses_recur(const SinoExciseBlock *block) {
  float count = 0;
  SINO_SHARE(i, block->stretches) {
    count += block->recurrences[i];
  }
  count = sino_team_sum(count);
  return count >= 4 && 4 * count >= (float)block->stretches;
}

/* Takes the weight from impulses, and makes the zero-DM series of the rest. */
SINO_INLINE void sino_shared_series(const SinoExciseBlock *block, size_t stretch) {
  bool masking = block->mask && !sino_impulses_recur(block);
  size_t spectra = block->spectra, length = sino_cell_length(block, stretch);
  SINO_SHARE(offset, length) {
    size_t i = stretch * SINO_CLEAN_STRETCH + offset;
    bool impulse = masking && block->impulses[i];
    float sum = impulse ? 0 : sino_over_band(block->sums, spectra, i);
    float live = SINO_MAX(sino_over_band(block->live, spectra, i), 1.0f);
    block->impulses[i] = impulse;
    block->series[i] = sum / sqrtf(live);
    for (size_t at = i; at < SINO_SUBBANDS * spectra; at += spectra) {
      block->shared[at] = 0;
      if (impulse)
        block->sums[at] = block->live[at] = 0;
    }
  }
}

/* Adds what is left of each spectrum's mean to what will be subtracted. */
SINO_INLINE void sino_shared_mean(const SinoExciseBlock *block, size_t stretch) {
  size_t spectra = block->spectra, length = sino_cell_length(block, stretch);
  SINO_SHARE(offset, length) {
    size_t i = stretch * SINO_CLEAN_STRETCH + offset;
    float live = SINO_MAX(sino_over_band(block->live, spectra, i), 1.0f);
    float mean = sino_over_band(block->sums, spectra, i) / live;
    for (size_t at = i; at < SINO_SUBBANDS * spectra; at += spectra)
      block->shared[at] += mean;
  }
}

SINO_INLINE void sino_excise_apply(const SinoExciseBlock *block, size_t channel) {
  float *__restrict samples = block->channels + channel * block->spectra, masked = 0;
  const float *shared = block->shared + channel * SINO_SUBBANDS / block->nchans * block->spectra;
  const uint8_t *impulses = block->impulses;
  for (size_t stretch = 0; stretch < block->stretches; stretch++) {
    uint8_t bad = block->bad_cells[channel * block->stretches + stretch];
    size_t first = stretch * SINO_CLEAN_STRETCH, end = first + sino_cell_length(block, stretch);
    SINO_ADDING(masked)
    for (size_t i = first + SINO_MEMBER; i < end; i += SINO_MEMBERS) {
      float had = samples[i] != 0 ? 1.0f : 0.0f, has = bad | impulses[i] ? 0 : had;
      masked += had - has;
      samples[i] = has * (samples[i] - shared[i]);
    }
  }
  masked = sino_team_sum(masked);
  if (SINO_MEMBER == 0)
    block->masked[channel] += (uint64_t)masked;
}
