#include "pulsar/refine.h"
#include "pulsar/significance.h"

#include <math.h>

/* Earth's spin as an orbit, widened by a fifth for its path around the Sun. */
#define SIDEREAL_DAY_S 86164.1
#define EARTH_RADIUS_LTS (1.2 * 0.02128)

/* An orbit must add this much power, and this share of it: real pulses jitter. */
#define ORBIT_MIN_POWER 14.0
#define ORBIT_MIN_SHARE 0.03

#define MEASURED_ORBITS 0.75
#define MAX_MISFIT 0.02
#define LOST_MISFIT 0.25 /* a fainter pulsar close by gives less */

enum { POINTS = 16 };

static const int PRIMES[] = {2, 3, 5, 7, 11, 13};

/* A little wider than the search, so that an orbit at the edge is not pressed against it. */
static SinoOrbitBounds widened(SinoOrbitBounds bounds) {
  return (SinoOrbitBounds){bounds.pb_low_s / 1.25, bounds.pb_high_s * 1.25,
                           bounds.a1_max_lts * 1.25, bounds.companion_max_msun * 1.3};
}

/* The first harmonics of an orbit, divided into the multiples of some factor and the gaps. */
typedef struct {
  double strongest_multiple;
  bool gaps_filled;
} Comb;

/* Unsteady pulses spread some power everywhere, so filled gaps must also compare with the
 * multiples. */
static bool measure_comb(SinoBands *bands, const SinoZapList *zaps, const SinoOrbit *orbit,
                         int factor, Comb *comb, SinoError *error) {
  int last = factor * (factor < 5 ? 3 : 1), gaps = 0;
  double in_gaps = 0, least = 0;
  *comb = (Comb){0};
  for (int harmonic = 1; harmonic <= last; harmonic++) {
    SinoComplex values[POINTS];
    if (!sino_bands_follow(bands, orbit, harmonic, zaps, values, POINTS, error))
      return false;
    double power = sino_segment_power(values, POINTS, 1);
    if (harmonic % factor == 0) {
      comb->strongest_multiple = fmax(comb->strongest_multiple, power);
    } else {
      in_gaps += power;
      least = fmin(least, sino_log_chance(in_gaps, ++gaps));
    }
  }
  comb->gaps_filled =
      least < log(1e-5) && in_gaps - gaps > 0.05 * (factor - 1) * comb->strongest_multiple;
  return true;
}

/* A sum of harmonics can owe all to one of the last, beyond the reach of a comb. */
static bool move_to_lone_harmonic(SinoBands *bands, const SinoZapList *zaps, int harmonics,
                                  SinoOrbit *orbit, SinoError *error) {
  double sum = 0, most = 0;
  int strongest = 1;
  for (int harmonic = 1; harmonic <= harmonics; harmonic++) {
    SinoComplex values[POINTS];
    if (!sino_bands_follow(bands, orbit, harmonic, zaps, values, POINTS, error))
      return false;
    double power = sino_segment_power(values, POINTS, 1);
    sum += power;
    if (power > most)
      most = power, strongest = harmonic;
  }
  if (strongest > 6 && most > 25 && most > 0.5 * sum)
    orbit->f0_hz *= strongest;
  return true;
}

/* Moves the frequency up while only multiples hold power, and then down while the gaps do. */
static bool find_fundamental(SinoBands *bands, const SinoZapList *zaps, SinoOrbit *orbit,
                             SinoError *error) {
  const double clear_power = 12;
  Comb comb;
  for (size_t i = 0; i < SINO_COUNT(PRIMES); i++)
    for (;;) {
      if (!measure_comb(bands, zaps, orbit, PRIMES[i], &comb, error))
        return false;
      if (comb.gaps_filled || comb.strongest_multiple < clear_power)
        break;
      orbit->f0_hz *= PRIMES[i];
    }
  for (size_t i = 0; i < SINO_COUNT(PRIMES); i++)
    for (SinoOrbit lower = *orbit;; *orbit = lower) {
      lower.f0_hz /= PRIMES[i];
      if (lower.f0_hz < 4 / sino_bands_span_s(bands))
        break;
      if (!measure_comb(bands, zaps, &lower, PRIMES[i], &comb, error))
        return false;
      if (!comb.gaps_filled)
        break;
    }
  return true;
}

static bool fit_best(SinoBands *bands, SinoFitRequest *request, const SinoCandidate *candidates,
                     size_t count, SinoFit *best, SinoError *error) {
  double least = INFINITY;
  SinoFitRequest trial = *request;
  for (size_t i = 0; i < count; i++) {
    SinoFit fit;
    trial.start = candidates[i].orbit;
    trial.rows = candidates[i].rows;
    trial.harmonics = SINO_MIN(candidates[i].harmonics, SINO_FIT_MAX_HARMONICS);
    if (!sino_fit(bands, &trial, &fit, error))
      return false;
    double log_chance = sino_log_chance(fit.power, trial.harmonics);
    if (log_chance < least) {
      least = log_chance;
      *best = fit;
      *request = trial;
    }
  }
  return true;
}

/* Fits what an isolated pulsar would show, starting from the mean frequency of `orbit`. */
static bool fit_isolated(SinoBands *bands, SinoFitRequest request, bool topocentric,
                         const SinoOrbit *orbit, SinoFit *fit, SinoError *error) {
  double span_s = sino_bands_span_s(bands);
  double mean_hz = (sino_orbit_phase(orbit, span_s) - sino_orbit_phase(orbit, 0)) / span_s;
  request.start = (SinoOrbit){mean_hz, SIDEREAL_DAY_S, 0, 0};
  request.rows = 8;
  request.bounds = (SinoOrbitBounds){SIDEREAL_DAY_S, SIDEREAL_DAY_S,
                                     topocentric ? EARTH_RADIUS_LTS : 0, INFINITY};
  return sino_fit(bands, &request, fit, error);
}

static SinoOrbitKind judge(const SinoFit *binary, const SinoFit *isolated, double span_s,
                           bool is_doubtful) {
  if (binary->power - isolated->power < fmax(ORBIT_MIN_POWER, ORBIT_MIN_SHARE * binary->power))
    return SINO_ORBIT_NONE;
  const SinoOrbit *orbit = &binary->orbit, *error = &binary->error;
  bool tight = error->pb_s < 0.1 * orbit->pb_s && error->a1_lts < 0.2 * orbit->a1_lts;
  return tight && span_s > MEASURED_ORBITS * orbit->pb_s && !is_doubtful ? SINO_ORBIT_MEASURED
                                                                         : SINO_ORBIT_PARTIAL;
}

static bool is_at_limit(const SinoOrbit *orbit, const SinoOrbitBounds *limits) {
  return orbit->pb_s < 1.02 * limits->pb_low_s || orbit->pb_s > 0.98 * limits->pb_high_s ||
         orbit->a1_lts > 0.97 * sino_orbit_a1_limit_lts(limits, orbit->pb_s);
}

bool sino_refine(SinoBands *bands, const SinoRefineSettings *settings,
                 const SinoCandidate *candidates, size_t count, SinoPulsar *pulsar,
                 SinoError *error) {
  SinoFitRequest request = {.bounds = widened(settings->bounds), .zaps = settings->zaps};
  SinoFit binary = {0}, isolated;
  pulsar->candidate = candidates[0];
  if (!fit_best(bands, &request, candidates, count, &binary, error) ||
      !move_to_lone_harmonic(bands, settings->zaps, request.harmonics, &binary.orbit, error) ||
      !find_fundamental(bands, settings->zaps, &binary.orbit, error) ||
      !sino_fold(bands, &binary.orbit, settings->zaps, &pulsar->fold, error))
    return false;

  /* Once more, now with the harmonics that the pulse really has. */
  request.start = binary.orbit;
  request.rows = 2;
  request.harmonics = pulsar->fold.harmonics;
  if (!sino_fit(bands, &request, &binary, error) ||
      !fit_isolated(bands, request, settings->topocentric, &binary.orbit, &isolated, error))
    return false;
  double span_s = sino_bands_span_s(bands);
  /* A sliver of an orbit wanders to the limits by itself, and that says nothing about them. */
  bool pressed =
      is_at_limit(&binary.orbit, &request.bounds) && binary.error.pb_s < 0.02 * binary.orbit.pb_s;
  pulsar->is_doubtful = pressed || binary.misfit > MAX_MISFIT;
  pulsar->is_lost = (pressed && binary.orbit.a1_lts > 0) || binary.misfit > LOST_MISFIT;
  pulsar->kind = judge(&binary, &isolated, span_s, pulsar->is_doubtful);
  pulsar->fit = pulsar->kind == SINO_ORBIT_NONE ? isolated : binary;
  return sino_fold(bands, &pulsar->fit.orbit, settings->zaps, &pulsar->fold, error);
}
