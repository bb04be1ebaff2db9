/* The step that subtracts those lines of the zero-DM series that cannot be a pulsar's. */
#pragma once

#include "pulsar/excise_block.h"

/* A line in each channel of a subband, and the inverse variance of its phase. */
typedef struct {
  SinoComplex amplitude;
  float weight;
} SinoSubbandLine;

SINO_INLINE SinoSubbandLine sino_birdie_measure(const SinoExciseBlock *block, uint64_t step,
                                                size_t subband) {
  size_t spectra = block->spectra;
  const float *sums = block->sums + subband * spectra, *live = block->live + subband * spectra;
  uint64_t window = UINT64_MAX / spectra;
  float re = 0, im = 0, gain = 0, noise = 0;
  SINO_ADDING(re, im, gain, noise)
  for (size_t i = SINO_MEMBER; i < spectra; i += SINO_MEMBERS) {
    SinoComplex phasor = sino_line_phasor(step, i);
    float taper = sino_hann(window, i);
    re += taper * sums[i] * phasor.re, im -= taper * sums[i] * phasor.im;
    gain += taper * live[i], noise += taper * taper * live[i];
  }
  re = sino_team_sum(re), im = sino_team_sum(im);
  gain = sino_team_sum(gain), noise = sino_team_sum(noise);
  SinoSubbandLine line = {{0, 0}, 0};
  if (gain < 16)
    return line;
  line.amplitude.re = 2 * re / gain, line.amplitude.im = 2 * im / gain;
  /* No phase is trusted to better than 0.003 rad. */
  float weight = 2 * (re * re + im * im) / noise;
  line.weight = weight / (1 + 1e-5f * weight);
  return line;
}

/* Grids keep within 0.2% of 50 or 60 Hz. */
SINO_INLINE bool sino_is_mains(float hz, float bin_hz) {
  for (int mains = 50; mains <= 60; mains += 10) {
    float harmonic = rintf(hz / (float)mains);
    if (harmonic >= 1 && harmonic <= 16 &&
        fabsf(hz - harmonic * (float)mains) < 0.002f * hz + 0.3f * bin_hz)
      return true;
  }
  return false;
}

/* A birdie has one phase across the band. So, within errors, has a faint pulsar of low DM: the
 * line must also be at the mains' frequency, or be strong enough to show that its DM is too low.
 * Where the whole series is to go, such a pulsar is lost anyway. */
SINO_INLINE bool sino_is_birdie(const SinoExciseBlock *block, const SinoSubbandLine *lines,
                                float hz, float bin_hz) {
  SinoComplex back = {0, 0};
  int clear = 0;
  float weight = 0, middle_s = 0, misfit = 0, slope = 0, leverage = 0;
  for (size_t i = 0; i < SINO_SUBBANDS; i++) {
    back.re += lines[i].weight * lines[i].amplitude.re;
    back.im -= lines[i].weight * lines[i].amplitude.im;
    weight += lines[i].weight, middle_s += lines[i].weight * block->delays_s[i];
  }
  if (weight < 16)
    return false;
  for (size_t i = 0; i < SINO_SUBBANDS; i++) {
    SinoComplex turned = sino_complex_product(lines[i].amplitude, back);
    float phase = atan2f(turned.im, turned.re);
    float per_dm = (float)(2 * SINO_PI) * hz * (block->delays_s[i] - middle_s / weight);
    clear += lines[i].weight >= 25;
    misfit += lines[i].weight * phase * phase;
    slope += lines[i].weight * phase * per_dm, leverage += lines[i].weight * per_dm * per_dm;
  }
  bool too_low = fabsf(slope) + 4 * sqrtf(leverage) < block->least_dm * leverage;
  /* A pulsar of high DM leaves faint lines, whose phases may agree by chance. */
  bool is_surely_shared = clear >= 3 && (too_low || block->zero_dm == SINO_ZERO_DM_ALL);
  return misfit < 20 && (is_surely_shared || sino_is_mains(hz, bin_hz));
}

SINO_INLINE void sino_birdie_list(SinoBirdies *birdies, float hz, float bin_hz) {
  uint32_t i = 0;
  while (i < birdies->count && fabsf(birdies->at[i].hz - hz) > 2 * bin_hz + 0.002f * hz)
    i++;
  if (i == SINO_MAX_BIRDIES)
    return;
  birdies->count = SINO_MAX(birdies->count, i + 1);
  birdies->at[i].subtractions++;
  birdies->at[i].hz += (hz - birdies->at[i].hz) / (float)birdies->at[i].subtractions;
}

/* Each line is measured again in what the last left, and only where there is weight. So the
 * sidelobes that a gap gives a line are not subtracted as well. */
SINO_INLINE void sino_birdies_subtract(const SinoExciseBlock *block) {
  size_t spectra = block->spectra;
  float bin_hz = 1 / (block->tsamp_s * (float)spectra);
  for (size_t n = 0; n < SINO_EXCISE_LINES && block->lines[n].amplitude > 0; n++) {
    uint64_t step = block->lines[n].step;
    float hz = (float)step / 18446744073709551616.0f / block->tsamp_s;
    SinoSubbandLine lines[SINO_SUBBANDS];
    for (size_t subband = 0; subband < SINO_SUBBANDS; subband++)
      lines[subband] = sino_birdie_measure(block, step, subband);
    if (!sino_is_birdie(block, lines, hz, bin_hz))
      continue;
    SINO_SHARE(i, spectra) {
      SinoComplex phasor = sino_line_phasor(step, i);
      for (size_t subband = 0; subband < SINO_SUBBANDS; subband++) {
        size_t at = subband * spectra + i;
        float value = sino_complex_product(lines[subband].amplitude, phasor).re;
        block->shared[at] += value;
        block->sums[at] -= value * block->live[at];
      }
    }
    if (SINO_MEMBER == 0)
      sino_birdie_list(block->birdies, hz, bin_hz);
  }
  SINO_SHARE(i, spectra) {
    block->series[i] = sino_over_band(block->sums, spectra, i) /
                       sqrtf(SINO_MAX(sino_over_band(block->live, spectra, i), 1.0f));
  }
}
