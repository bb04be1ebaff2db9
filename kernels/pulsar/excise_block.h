/* The arrays that the steps of excise.h work on. */
#pragma once

#include "pulsar/clean.h"
#include "pulsar/excise.h"
#include "pulsar/lines_backend.h"
#include "sat/sat.h"

/* A cell is one stretch of one channel. Each plane scores it, in units of its error in noise. */
enum { SINO_PLANE_MEAN, SINO_PLANE_DEVIATION, SINO_PLANES };
enum { SINO_SUBBANDS = 4, SINO_EXCISE_LINES = 12 };

typedef struct {
  size_t nchans, spectra, stretches;
  bool mask;
  SinoZeroDm zero_dm;
  float tsamp_s;
  float least_dm;                /* a line that is surely below it is interference */
  float delays_s[SINO_SUBBANDS]; /* at a DM of 1 */
  float *channels;

  float *scores;   /* [plane][channel][stretch]; NaN for no data */
  float *scatters; /* [plane][channel], and then the band's as [plane] */
  SinoSat tables[SINO_PLANES];
  uint8_t *bad_cells; /* [channel][stretch] */

  float *sums, *live; /* [subband][spectrum]: of the samples that have weight, and their count */
  float *levels;      /* [subband][spectrum]: their means, then the whole band's score; or NaN */
  float *baselines;   /* the median of each row of `levels`, then the scatter of the last */
  uint8_t *impulses;  /* [spectrum] */
  float *recurrences; /* [stretch]: 1 if it has a short impulse */
  float *series;      /* [spectrum]: the zero-DM series, in unit noise */
  float *shared;      /* [subband][spectrum]: what to subtract from each channel */
  SinoLine *lines;

  uint64_t *masked; /* [channel], over all blocks */
  SinoBirdies *birdies;
} SinoExciseBlock;

SINO_INLINE size_t sino_subband_start(size_t nchans, size_t subband) {
  return sino_divide_up(subband * nchans, SINO_SUBBANDS);
}

SINO_INLINE size_t sino_cell_length(const SinoExciseBlock *block, size_t stretch) {
  return SINO_MIN((size_t)SINO_CLEAN_STRETCH, block->spectra - stretch * SINO_CLEAN_STRETCH);
}

/* The sum of an array like `sums` over the band. */
SINO_INLINE float sino_over_band(const float *subbands, size_t spectra, size_t i) {
  float sum = 0;
  for (size_t subband = 0; subband < SINO_SUBBANDS; subband++)
    sum += subbands[subband * spectra + i];
  return sum;
}

SINO_INLINE float sino_limited(float value, float limit) {
  return value > limit ? limit : value < -limit ? -limit : value;
}
