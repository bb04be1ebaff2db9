/* Folds a series along an orbit. The profile is built from the harmonics' narrow bands, which gives
 * what folding the whitened samples would, without reading them again. */
#pragma once

#include "pulsar/band.h"

SINO_BEGIN_DECLS

enum {
  SINO_FOLD_HARMONICS = 64,
  SINO_FOLD_PHASES = 128,
  SINO_FOLD_SUBINTS = 32,
  SINO_FOLD_COLUMNS = 160,
  SINO_FOLD_MAX_ROWS = 64,
};

typedef struct {
  double powers[SINO_FOLD_HARMONICS]; /* from the fundamental up; noise gives 1 */
  int harmonics;                      /* how many of them are the most significant together */
  int strongest;                      /* which of those, from 1 */
  double snr; /* the root of the signal's energy over the noise's variance */
  /* In about standard deviations of noise, with the peak at the middle. */
  float profile[SINO_FOLD_PHASES];
  float subints[SINO_FOLD_SUBINTS][SINO_FOLD_PHASES];
  /* The dynamic power spectrum around the fundamental, with the harmonics summed on to it. Its
   * columns run evenly from low_hz to high_hz. */
  size_t rows;
  double low_hz, high_hz;
  float dps[SINO_FOLD_MAX_ROWS][SINO_FOLD_COLUMNS];
} SinoFold;

/* `zaps` may be NULL. */
bool sino_fold(SinoBands *bands, const SinoOrbit *orbit, const SinoZapList *zaps, SinoFold *fold,
               SinoError *error);

SINO_END_DECLS
