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
  float power;
} Hypothesis;

typedef struct {
  SinoBands *bands;
  const SinoFitRequest *request;
  double mean_harmonic; /* root mean square, weighted by power */
  SinoTraced traced;
  SinoComplex *values; /* the host's copy of those */
  Hypothesis beam[BEAM + BROOD];
  size_t kept;
  uint64_t draws;
} Fitter;

static bool follow(Fitter *fitter, const SinoMotion *base, SinoError *error) {
  SinoOrbit orbit = sino_motion_orbit(base, fitter->traced.span_s);
  SinoTraced *traced = &fitter->traced;
  size_t points = traced->points, bytes = (size_t)traced->harmonics * points * sizeof(SinoComplex);
  SinoComplex *values = sino_bands_scratch(fitter->bands, bytes, error);
  bool ok = values != NULL;
  traced->values = values, traced->base = *base;
  for (int i = 0; ok && i < traced->harmonics; i++)
    ok = sino_bands_trace(fitter->bands, &orbit, i + 1, fitter->request->zaps,
                          values + (size_t)i * points, points, error);
  return ok &&
         sino_queue_download(sino_bands_queue(fitter->bands), fitter->values, values, bytes, error);
}

/* Returns the power that the harmonics have above noise. */
static double weigh_harmonics(Fitter *fitter, size_t segments) {
  double total = 0, moment = 0;
  for (int i = 0; i < fitter->traced.harmonics; i++) {
    const SinoComplex *values = fitter->values + (size_t)i * fitter->traced.points;
    double excess = sino_segment_power(values, fitter->traced.points, segments) - (double)segments;
    total += fmax(excess, 1e-3);
    moment += fmax(excess, 1e-3) * (i + 1) * (i + 1);
  }
  fitter->mean_harmonic = sqrt(moment / total);
  return total;
}

static int strongest_first(const void *a, const void *b) {
  float left = ((const Hypothesis *)a)->power, right = ((const Hypothesis *)b)->power;
  return (left < right) - (left > right);
}

/* Scatters the beam by up to `radians` of the mean harmonic's phase, and keeps the best. */
static bool advance(Fitter *fitter, size_t segments, double radians, SinoError *error) {
  const SinoOrbitBounds *bounds = &fitter->request->bounds;
  SinoMatrix steps = sino_motion_steps(&fitter->beam[0].motion, bounds, fitter->traced.span_s,
                                       segments, radians / (2 * SINO_PI * fitter->mean_harmonic));
  SinoMotion motions[BEAM + BROOD];
  float powers[BEAM + BROOD];
  size_t count = fitter->kept + BROOD;
  for (size_t i = 0; i < count; i++) {
    double scale = i < fitter->kept + BROOD / 2 ? 1 : 0.4;
    motions[i] = fitter->beam[i % fitter->kept].motion;
    for (int j = 0; j < SINO_COORDINATES && i >= fitter->kept; j++) {
      double draw = scale * sino_random_gaussian(0, fitter->draws++);
      for (int k = 0; k < SINO_COORDINATES; k++)
        motions[i].at[k] += steps.at[k][j] * draw;
    }
    sino_motion_confine(&motions[i], bounds);
  }
  if (!sino_coherence(sino_bands_queue(fitter->bands), &fitter->traced, motions, count, segments,
                      powers, error))
    return false;
  for (size_t i = 0; i < count; i++)
    fitter->beam[i] = (Hypothesis){motions[i], powers[i]};
  qsort(fitter->beam, count, sizeof *fitter->beam, strongest_first);
  fitter->kept = BEAM;
  return true;
}

static bool search(Fitter *fitter, SinoError *error) {
  size_t segments = SINO_MIN(fitter->request->rows, fitter->traced.points / 4);
  fitter->beam[0].motion = sino_motion_of(&fitter->request->start, fitter->traced.span_s);
  fitter->kept = 1;
  if (!follow(fitter, &fitter->beam[0].motion, error))
    return false;
  weigh_harmonics(fitter, segments);
  bool ok = advance(fitter, segments, 0.7, error);
  for (; ok && segments; segments = segments * 2 / 3)
    ok = advance(fitter, segments, 0.5, error) && advance(fitter, segments, 0.35, error);
  if (!ok || !follow(fitter, &fitter->beam[0].motion, error))
    return false;

  double resolved = 0.05 / sqrt(weigh_harmonics(fitter, 1)); /* well inside the errors */
  for (int round = 0; ok && round < 12 && 0.3 * pow(0.5, round) > resolved; round++)
    ok = advance(fitter, 1, 0.3 * pow(0.5, round), error);
  return ok && follow(fitter, &fitter->beam[0].motion, error);
}

/* The power in quadrature with each harmonic's mean phase, above that of noise, over the division
 * of the window in which it is clearest. */
static double stray_power(const Fitter *fitter) {
  double most = 0;
  for (size_t segments = 4; segments <= fitter->traced.points; segments *= 2) {
    double total = 0, noise = 0.5 * (double)(segments - 1) * fitter->traced.harmonics;
    for (int h = 0; h < fitter->traced.harmonics; h++) {
      const SinoComplex *values = fitter->values + (size_t)h * fitter->traced.points;
      SinoComplex mean = sino_complex_sum(values, 0, fitter->traced.points);
      for (size_t i = 0; i < segments; i++) {
        SinoComplex part = sino_complex_sum(values, i * fitter->traced.points / segments,
                                            (i + 1) * fitter->traced.points / segments);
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
  SinoMatrix steps = sino_motion_steps(&best, &fitter->request->bounds, fitter->traced.span_s, 1,
                                       radians / (2 * SINO_PI * fitter->mean_harmonic));
  *fit = (SinoFit){.orbit = sino_motion_orbit(&best, fitter->traced.span_s),
                   .misfit = stray / (stray + excess)};
  for (int h = 0; h < fitter->traced.harmonics; h++)
    fit->power += sino_segment_power(fitter->values + (size_t)h * fitter->traced.points,
                                     fitter->traced.points, 1);
  for (int j = 0; j < SINO_COORDINATES; j++) {
    SinoMotion near = best;
    for (int i = 0; i < SINO_COORDINATES; i++)
      near.at[i] += nudge * steps.at[i][j];
    near.at[SINO_RATE_SQUARED] = fabs(near.at[SINO_RATE_SQUARED]);
    SinoOrbit moved = sino_motion_orbit(&near, fitter->traced.span_s), *sum = &fit->error;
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
                   .traced = {.points = points, .harmonics = harmonics, .span_s = span_s},
                   .values = sino_calloc(points * (size_t)harmonics, sizeof(SinoComplex), error)};
  bool ok = fitter.values && search(&fitter, error);
  if (ok)
    conclude(&fitter, fit);
  free(fitter.values);
  return ok;
}
