#include "pulsar/orbit.h"

#include <math.h>

#define SOLAR_MASS_S 4.925490947e-6 /* G M / c³ */
#define PULSAR_MSUN 1.4

double sino_orbit_phase(const SinoOrbit *orbit, double t_s) {
  double rate = 2 * SINO_PI / orbit->pb_s, angle = rate * (t_s - orbit->tasc_s);
  /* One Newton step to emission time leaves an error of a1 (v / c)³. */
  double delay_s = orbit->a1_lts * sin(angle) / (1 + orbit->a1_lts * rate * cos(angle));
  return orbit->f0_hz * (t_s - delay_s);
}

double sino_orbit_frequency_hz(const SinoOrbit *orbit, double t_s) {
  double rate = 2 * SINO_PI / orbit->pb_s;
  return orbit->f0_hz * (1 - orbit->a1_lts * rate * cos(rate * (t_s - orbit->tasc_s)));
}

static bool reaches_turn(const SinoOrbit *orbit, double span_s, double turn) {
  return floor((span_s - orbit->tasc_s) / orbit->pb_s - turn) >
         floor(-orbit->tasc_s / orbit->pb_s - turn);
}

void sino_orbit_band(const SinoOrbit *orbit, double span_s, double *low_hz, double *high_hz) {
  double swing_hz = orbit->f0_hz * orbit->a1_lts * 2 * SINO_PI / orbit->pb_s;
  double first_hz = sino_orbit_frequency_hz(orbit, 0);
  double last_hz = sino_orbit_frequency_hz(orbit, span_s);
  *low_hz = reaches_turn(orbit, span_s, 0) ? orbit->f0_hz - swing_hz : fmin(first_hz, last_hz);
  *high_hz = reaches_turn(orbit, span_s, 0.5) ? orbit->f0_hz + swing_hz : fmax(first_hz, last_hz);
}

double sino_orbit_a1_limit_lts(const SinoOrbitBounds *bounds, double pb_s) {
  if (isinf(bounds->companion_max_msun))
    return bounds->a1_max_lts;
  double total_msun = PULSAR_MSUN + bounds->companion_max_msun, per_radian_s = pb_s / (2 * SINO_PI);
  double separation_lts = cbrt(SOLAR_MASS_S * total_msun * per_radian_s * per_radian_s);
  return fmin(bounds->a1_max_lts, separation_lts * bounds->companion_max_msun / total_msun);
}
