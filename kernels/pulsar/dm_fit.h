/* Fits a signal's DM, and tells how well a dispersed pulse explains it.
 *
 * A harmonic's complex amplitude at a trial DM is a known sum of its amplitudes in the channels. So
 * a few trials together, with the noise that they share, say how it lies across the band. */
#pragma once

#include "device/complex.h"
#include "pulsar/dedisperse.h"

SINO_BEGIN_DECLS

enum { SINO_DM_FIT_FEWEST_TRIALS = 3, SINO_DM_FIT_MAX_TRIALS = 48, SINO_DM_FIT_HARMONICS = 32 };

typedef struct {
  double hz, span_s;
  double found_dm;
  size_t trials;
  double dms[SINO_DM_FIT_MAX_TRIALS]; /* ascending */
  int harmonics;
  /* Noise has a power of 1. A harmonic that is 0 throughout is left out. */
  SinoComplex amplitudes[SINO_DM_FIT_HARMONICS][SINO_DM_FIT_MAX_TRIALS];
} SinoDmResponse;

/* A power is what a model explains. It is also the model's log likelihood. */
typedef struct {
  double dm, error;       /* 0 or more, and one standard deviation */
  double power;           /* of a pulse of that DM that fills the band, or an eighth or more */
  double zero_dm_power;   /* of the same without dispersion */
  double channel_power;   /* of a signal in the best single channel */
  double total_power;     /* that any model could explain, less the mean of noise */
  double total_error;     /* from noise */
  int agreeing_harmonics; /* that are clear, and are each well explained by that DM */
} SinoDmFit;

/* `mean_subtracted` tells that each spectrum's mean was taken out before dedispersion. */
bool sino_dm_fit(const SinoBand *band, bool mean_subtracted, const SinoDmResponse *response,
                 SinoDmFit *fit, SinoError *error);

SINO_END_DECLS
