#include "pulsar/orbit.h"

#include <math.h>

#define SOLAR_MASS_S 4.925490947e-6 /* G M / c³ */
#define PULSAR_MSUN 1.4

double sino_orbit_a1_limit_lts(const SinoOrbitBounds *bounds, double pb_s) {
  if (isinf(bounds->companion_max_msun))
    return bounds->a1_max_lts;
  double total_msun = PULSAR_MSUN + bounds->companion_max_msun, per_radian_s = pb_s / (2 * SINO_PI);
  double separation_lts = cbrt(SOLAR_MASS_S * total_msun * per_radian_s * per_radian_s);
  return fmin(bounds->a1_max_lts, separation_lts * bounds->companion_max_msun / total_msun);
}

double sino_orbit_swing_limit(const SinoOrbitBounds *bounds, double pb_s) {
  return 2 * SINO_PI * sino_orbit_a1_limit_lts(bounds, pb_s) / pb_s;
}
