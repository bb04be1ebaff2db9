/* A pulsar in a circular orbit, and the bounds of a search for one. */
#pragma once

#include "device/api.h"

#include <math.h>

SINO_BEGIN_DECLS

/* Pulse phase is f0 (t - a1 sin(2π (t' - tasc) / pb)), where t is arrival time and t' emission
 * time. The frequency is lowest at tasc. An isolated pulsar has an a1 of 0, and any positive pb. */
typedef struct {
  double f0_hz, pb_s, a1_lts, tasc_s;
} SinoOrbit;

/* In turns. */
SINO_INLINE double sino_orbit_phase(const SinoOrbit *orbit, double t_s) {
  double rate = 2 * SINO_PI / orbit->pb_s, angle = rate * (t_s - orbit->tasc_s);
  /* One Newton step to emission time leaves an error of a1 (v / c)³. */
  double delay_s = orbit->a1_lts * sin(angle) / (1 + orbit->a1_lts * rate * cos(angle));
  return orbit->f0_hz * (t_s - delay_s);
}

SINO_INLINE double sino_orbit_frequency_hz(const SinoOrbit *orbit, double t_s) {
  double rate = 2 * SINO_PI / orbit->pb_s;
  return orbit->f0_hz * (1 - orbit->a1_lts * rate * cos(rate * (t_s - orbit->tasc_s)));
}

SINO_INLINE bool sino_orbit_passes(const SinoOrbit *orbit, double span_s, double turn) {
  return floor((span_s - orbit->tasc_s) / orbit->pb_s - turn) >
         floor(-orbit->tasc_s / orbit->pb_s - turn);
}

/* The lowest and highest frequency between t = 0 and `span_s`. */
SINO_INLINE void sino_orbit_band(const SinoOrbit *orbit, double span_s, double *low_hz,
                                 double *high_hz) {
  double swing_hz = orbit->f0_hz * orbit->a1_lts * 2 * SINO_PI / orbit->pb_s;
  double first_hz = sino_orbit_frequency_hz(orbit, 0);
  double last_hz = sino_orbit_frequency_hz(orbit, span_s);
  *low_hz = sino_orbit_passes(orbit, span_s, 0) ? orbit->f0_hz - swing_hz : fmin(first_hz, last_hz);
  *high_hz =
      sino_orbit_passes(orbit, span_s, 0.5) ? orbit->f0_hz + swing_hz : fmax(first_hz, last_hz);
}

/* The orbits to search. An orbit must keep within both of the last two; INFINITY lifts either. */
typedef struct {
  double pb_low_s, pb_high_s;
  double a1_max_lts;
  double companion_max_msun; /* edge-on, beside a pulsar of 1.4 solar masses */
} SinoOrbitBounds;

double sino_orbit_a1_limit_lts(const SinoOrbitBounds *bounds, double pb_s);
/* The same limit as v / c, which is the swing over the frequency. */
double sino_orbit_swing_limit(const SinoOrbitBounds *bounds, double pb_s);

SINO_END_DECLS
