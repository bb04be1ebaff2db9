/* A pulsar in a circular orbit, and the bounds of a search for one. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* Pulse phase is f0 (t - a1 sin(2π (t' - tasc) / pb)), where t is arrival time and t' emission
 * time. The frequency is lowest at tasc. An isolated pulsar has an a1 of 0, and any positive pb. */
typedef struct {
  double f0_hz, pb_s, a1_lts, tasc_s;
} SinoOrbit;

double sino_orbit_phase(const SinoOrbit *orbit, double t_s); /* in turns */
double sino_orbit_frequency_hz(const SinoOrbit *orbit, double t_s);

/* The lowest and highest frequency between t = 0 and `span_s`. */
void sino_orbit_band(const SinoOrbit *orbit, double span_s, double *low_hz, double *high_hz);

/* The orbits to search. An orbit must keep within both of the last two; INFINITY lifts either. */
typedef struct {
  double pb_low_s, pb_high_s;
  double a1_max_lts;
  double companion_max_msun; /* edge-on, beside a pulsar of 1.4 solar masses */
} SinoOrbitBounds;

double sino_orbit_a1_limit_lts(const SinoOrbitBounds *bounds, double pb_s);

SINO_END_DECLS
