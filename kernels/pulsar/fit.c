/* A beam search. Going straight to full coherence mostly locks on a side lobe, so the coherent span
 * grows step by step. At each step a beam of hypotheses is scattered by about what the new span
 * resolves, and the best are kept. */
#include "pulsar/fit.h"
#include "device/random.h"
#include "pulsar/motion.h"

#include <stdlib.h>

enum { BEAM = 24, BROOD = 384, MIN_POINTS = 128, MAX_POINTS = 4096 };

typedef struct {
  SinoMotion motion;
  double power;
} Hypothesis;

typedef struct {
  SinoBands *bands;
  const SinoFitRequest *request;
  double span_s;
  size_t points;
  int harmonics;
  double mean_harmonic; /* root mean square, weighted by power */
  /* The data, with the phase of a base motion taken out. */
  double base_hz;
  double *base_phases;
  SinoComplex *values; /* [harmonic][point] */
  Hypothesis beam[BEAM + BROOD];
  size_t kept;
  uint64_t draws;
} Fitter;

static bool follow(Fitter *fitter, const SinoMotion *base, SinoError *error) {
  SinoOrbit orbit = sino_motion_orbit(base, fitter->span_s);
  fitter->base_hz = base->at[SINO_FREQUENCY];
  sino_motion_phases(base, fitter->base_hz, fitter->span_s, fitter->base_phases, fitter->points);
  for (int i = 0; i < fitter->harmonics; i++)
    if (!sino_bands_follow(fitter->bands, &orbit, i + 1, fitter->request->zaps,
                           fitter->values + (size_t)i * fitter->points, fitter->points, error))
      return false;
  return true;
}

/* Returns the power that the harmonics have above noise. */
static double weigh_harmonics(Fitter *fitter, size_t segments) {
  double total = 0, moment = 0;
  for (int i = 0; i < fitter->harmonics; i++) {
    const SinoComplex *values = fitter->values + (size_t)i * fitter->points;
    double excess = sino_segment_power(values, fitter->points, segments) - (double)segments;
    total += fmax(excess, 1e-3);
    moment += fmax(excess, 1e-3) * (i + 1) * (i + 1);
  }
  fitter->mean_harmonic = sqrt(moment / total);
  return total;
}

static double power_of(const Fitter *fitter, const SinoMotion *motion, size_t segments) {
  double phases[MAX_POINTS], total = 0;
  size_t points = fitter->points;
  sino_motion_phases(motion, fitter->base_hz, fitter->span_s, phases, points);
  for (size_t segment = 0; segment < segments; segment++) {
    SinoComplex sums[SINO_FIT_MAX_HARMONICS] = {0};
    size_t first = segment * points / segments, end = (segment + 1) * points / segments;
    for (size_t i = first; i < end; i++) {
      double turns = fitter->base_phases[i] - phases[i];
      float angle = (float)(2 * SINO_PI * (turns - floor(turns)));
      SinoComplex step = {cosf(angle), sinf(angle)}, turn = step;
      for (int h = 0; h < fitter->harmonics; h++) {
        SinoComplex part = sino_complex_product(fitter->values[(size_t)h * points + i], turn);
        sums[h] = (SinoComplex){sums[h].re + part.re, sums[h].im + part.im};
        turn = sino_complex_product(turn, step);
      }
    }
    for (int h = 0; h < fitter->harmonics; h++)
      total += sino_power_of(sums[h]) * (double)points / (double)(end - first);
  }
  return total;
}

static int strongest_first(const void *a, const void *b) {
  double left = ((const Hypothesis *)a)->power, right = ((const Hypothesis *)b)->power;
  return (left < right) - (left > right);
}

/* Scatters the beam by up to `radians` of the mean harmonic's phase, and keeps the best. */
static void advance(Fitter *fitter, size_t segments, double radians) {
  const SinoOrbitBounds *bounds = &fitter->request->bounds;
  SinoMatrix steps = sino_motion_steps(&fitter->beam[0].motion, bounds, fitter->span_s, segments,
                                       radians / (2 * SINO_PI * fitter->mean_harmonic));
  size_t count = fitter->kept + BROOD;
  for (size_t child = 0; child < BROOD; child++) {
    SinoMotion motion = fitter->beam[child % fitter->kept].motion;
    double scale = child < BROOD / 2 ? 1 : 0.4;
    for (int j = 0; j < SINO_COORDINATES; j++) {
      double draw = scale * sino_random_gaussian(0, fitter->draws++);
      for (int i = 0; i < SINO_COORDINATES; i++)
        motion.at[i] += steps.at[i][j] * draw;
    }
    fitter->beam[fitter->kept + child].motion = motion;
  }
#pragma omp parallel for
  for (size_t i = 0; i < count; i++) {
    sino_motion_confine(&fitter->beam[i].motion, bounds);
    fitter->beam[i].power = power_of(fitter, &fitter->beam[i].motion, segments);
  }
  qsort(fitter->beam, count, sizeof *fitter->beam, strongest_first);
  fitter->kept = BEAM;
}

static bool search(Fitter *fitter, SinoError *error) {
  size_t segments = SINO_MIN(fitter->request->rows, fitter->points / 4);
  fitter->beam[0].motion = sino_motion_of(&fitter->request->start, fitter->span_s);
  fitter->kept = 1;
  if (!follow(fitter, &fitter->beam[0].motion, error))
    return false;
  weigh_harmonics(fitter, segments);
  advance(fitter, segments, 0.7);
  for (;; segments = segments * 2 / 3) {
    advance(fitter, segments, 0.5);
    advance(fitter, segments, 0.35);
    if (segments == 1)
      break;
  }

  if (!follow(fitter, &fitter->beam[0].motion, error))
    return false;
  double resolved = 0.05 / sqrt(weigh_harmonics(fitter, 1)); /* well inside the errors */
  for (int round = 0; round < 12 && 0.3 * pow(0.5, round) > resolved; round++)
    advance(fitter, 1, 0.3 * pow(0.5, round));
  return follow(fitter, &fitter->beam[0].motion, error);
}

/* The power in quadrature with each harmonic's mean phase, above that of noise, over the division
 * of the window in which it is clearest. */
static double stray_power(const Fitter *fitter) {
  double most = 0;
  for (size_t segments = 4; segments <= fitter->points; segments *= 2) {
    double total = 0, noise = 0.5 * (double)(segments - 1) * fitter->harmonics;
    for (int h = 0; h < fitter->harmonics; h++) {
      const SinoComplex *values = fitter->values + (size_t)h * fitter->points;
      SinoComplex mean = sino_complex_sum(values, 0, fitter->points);
      for (size_t i = 0; i < segments; i++) {
        SinoComplex part = sino_complex_sum(values, i * fitter->points / segments,
                                            (i + 1) * fitter->points / segments);
        total += pow(part.im * mean.re - part.re * mean.im, 2) / (sino_power_of(mean) + 1e-20) *
                 (double)segments;
      }
    }
    if (total - noise > 4 * sqrt(noise) + 5)
      most = fmax(most, total - noise);
  }
  return most;
}

static void conclude(Fitter *fitter, SinoFit *fit) {
  const double nudge = 1e-3;
  const SinoMotion best = fitter->beam[0].motion;
  /* Power is the log likelihood, and falls by its own size times the variance of phase. */
  double excess = weigh_harmonics(fitter, 1), stray = stray_power(fitter);
  double radians = sqrt((1 + 2 * stray) / (2 * excess));
  SinoMatrix steps = sino_motion_steps(&best, &fitter->request->bounds, fitter->span_s, 1,
                                       radians / (2 * SINO_PI * fitter->mean_harmonic));
  *fit = (SinoFit){.orbit = sino_motion_orbit(&best, fitter->span_s),
                   .power = power_of(fitter, &best, 1),
                   .misfit = stray / (stray + excess)};
  for (int j = 0; j < SINO_COORDINATES; j++) {
    SinoMotion near = best;
    for (int i = 0; i < SINO_COORDINATES; i++)
      near.at[i] += nudge * steps.at[i][j];
    near.at[SINO_RATE_SQUARED] = fabs(near.at[SINO_RATE_SQUARED]);
    SinoOrbit moved = sino_motion_orbit(&near, fitter->span_s), *sum = &fit->error;
    sum->f0_hz = hypot(sum->f0_hz, (moved.f0_hz - fit->orbit.f0_hz) / nudge);
    sum->pb_s = hypot(sum->pb_s, (moved.pb_s - fit->orbit.pb_s) / nudge);
    sum->a1_lts = hypot(sum->a1_lts, (moved.a1_lts - fit->orbit.a1_lts) / nudge);
    sum->tasc_s =
        hypot(sum->tasc_s, remainder(moved.tasc_s - fit->orbit.tasc_s, fit->orbit.pb_s) / nudge);
    fit->middle_error_hz = hypot(fit->middle_error_hz, steps.at[SINO_FREQUENCY][j]);
  }
}

bool sino_fit(SinoBands *bands, const SinoFitRequest *request, SinoFit *fit, SinoError *error) {
  double span_s = sino_bands_span_s(bands);
  double wanted = fmax(6 * (double)request->rows, 16 * span_s / request->bounds.pb_low_s);
  size_t points = (size_t)fmin(fmax(wanted, MIN_POINTS), MAX_POINTS);
  int harmonics = SINO_MIN(request->harmonics, SINO_FIT_MAX_HARMONICS);
  Fitter fitter = {.bands = bands,
                   .request = request,
                   .span_s = span_s,
                   .points = points,
                   .harmonics = harmonics,
                   .base_phases = sino_calloc(points, sizeof(double), error),
                   .values = sino_calloc(points * (size_t)harmonics, sizeof(SinoComplex), error)};
  bool ok = fitter.base_phases && fitter.values && search(&fitter, error);
  if (ok)
    conclude(&fitter, fit);
  free(fitter.base_phases);
  free(fitter.values);
  return ok;
}
