/* What spoils a real recording. None of it is dispersed, and all of it is made on the host. */
#pragma once

#include "simulate/pulsar.h"

SINO_BEGIN_DECLS

/* Zeros give none. */
typedef struct {
  double red_knee_hz;     /* where red noise, which falls as f^-2, equals white in the band's sum */
  double hum_snr, hum_hz; /* three harmonics, of amplitudes 1, 1/2 and 1/3 */
  uint64_t bursts;        /* each adds 5 standard deviations to every channel for 20 ms */
  uint64_t dropouts;      /* each loses 1% of the recording */
  int dead_channels;
} SinoTroubles;

/* Adds to `count` spectra from `first`, in units of the white noise. A lost sample becomes NaN.
 * Calls must come in order: `red_level` starts at 0, and carries the red noise between them. */
void sino_add_troubles(const SinoPulsarScene *scene, const SinoTroubles *troubles, uint64_t first,
                       size_t count, double *red_level, float *samples);

SINO_END_DECLS
