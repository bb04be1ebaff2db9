/* Tells whether a signal is a known pulsar, or one of its harmonics. */
#pragma once

#include <glib.h>
#include <stdbool.h>

/* A number that is not known is NaN. */
typedef struct {
  char name[64];
  double f0_hz, f1_hz_per_s, epoch_mjd;
  double rounding; /* half of the last digit that was given, as a share of f0_hz */
  double pb_s, a1_lts, eccentricity;
  double dm, ra_deg, dec_deg;
} SinoKnownPulsar;

typedef struct {
  double hz, error_hz, mjd;
  bool is_barycentric;
  bool is_orbit_removed;
  double swing; /* the share by which its own orbit may move `hz`, if that is not removed */
  double dm, dm_error, ra_deg, dec_deg;
} SinoSignal;

/* The signal's frequency is `above` / `below` times the pulsar's. */
typedef struct {
  const SinoKnownPulsar *pulsar; /* NULL if none fits */
  int above, below;
} SinoKnownMatch;

/* `known` holds SinoKnownPulsar. The simplest ratio wins, and then the nearest frequency. */
SinoKnownMatch sino_known_match(const GArray *known, const SinoSignal *signal);
