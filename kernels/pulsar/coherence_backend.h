/* What the two backends of coherence.h share. */
#pragma once

#include "device/backend.h"
#include "device/team.h"
#include "pulsar/coherence.h"

SINO_BEGIN_DECLS

/* The pointers are device memory. */
typedef struct {
  SinoTraced traced;
  const SinoMotion *motions;
  size_t count, segments;
  float *powers;
} SinoCoherenceJob;

void sino_coherence_cpu(SinoQueue *queue, const SinoCoherenceJob *job);
void sino_coherence_cuda(SinoQueue *queue, const SinoCoherenceJob *job);

/* A motion's phase from point to point, less that of the base's frequency. An orbit can be worth
 * thousands of turns, and a bright pulsar tells a millionth of one, so these are doubles. */
typedef struct {
  double drift_hz, cosine_turns, sine_turns;
  double rate, step_s, step_cos, step_sin;
  double tau_s, cosine, sine; /* at the point at hand */
} SinoPhaser;

SINO_INLINE SinoPhaser sino_phaser(const SinoTraced *traced, const SinoMotion *motion) {
  const double *at = motion->at;
  double rate = sqrt(at[SINO_RATE_SQUARED]), step_s = traced->span_s / (double)traced->points;
  double sine_turns = at[SINO_JERK] / (rate * rate * rate);
  SinoPhaser phaser = {at[SINO_FREQUENCY] - traced->base.at[SINO_FREQUENCY] + sine_turns * rate,
                       at[SINO_ACCELERATION] / (rate * rate),
                       sine_turns,
                       rate,
                       step_s,
                       cos(rate * step_s),
                       sin(rate * step_s),
                       0,
                       0,
                       0};
  return phaser;
}

SINO_INLINE void sino_phaser_seek(SinoPhaser *phaser, const SinoTraced *traced, size_t point) {
  phaser->tau_s = ((double)point + 0.5) * phaser->step_s - 0.5 * traced->span_s;
  phaser->cosine = cos(phaser->rate * phaser->tau_s);
  phaser->sine = sin(phaser->rate * phaser->tau_s);
}

/* Returns the phase in turns, and moves to the next point. */
SINO_INLINE double sino_phaser_next(SinoPhaser *phaser) {
  double c = phaser->cosine, s = phaser->sine;
  double turns =
      phaser->drift_hz * phaser->tau_s + phaser->cosine_turns * (1 - c) - phaser->sine_turns * s;
  phaser->tau_s += phaser->step_s;
  phaser->cosine = c * phaser->step_cos - s * phaser->step_sin;
  phaser->sine = s * phaser->step_cos + c * phaser->step_sin;
  return turns;
}

typedef struct {
  SinoComplex at[SINO_COHERENCE_MAX_HARMONICS];
} SinoHarmonicSums;

/* One member's way through the points. */
typedef struct {
  SinoPhaser base, trial;
  size_t point; /* that both are at */
} SinoWalk;

SINO_INLINE void sino_walk_sum(SinoWalk *walk, const SinoTraced *traced, size_t first, size_t end,
                               SinoHarmonicSums *sums) {
  if (walk->point != first) {
    sino_phaser_seek(&walk->base, traced, first);
    sino_phaser_seek(&walk->trial, traced, first);
  }
  for (int h = 0; h < traced->harmonics; h++)
    sums->at[h].re = sums->at[h].im = 0;
  for (size_t i = first; i < end; i++) {
    SinoComplex step =
        sino_complex_turned(sino_phaser_next(&walk->base) - sino_phaser_next(&walk->trial));
    SinoComplex turn = step;
    for (int h = 0; h < traced->harmonics; h++) {
      SinoComplex part = sino_complex_product(traced->values[(size_t)h * traced->points + i], turn);
      sums->at[h].re += part.re, sums->at[h].im += part.im;
      turn = sino_complex_product(turn, step);
    }
  }
  walk->point = end;
}

SINO_INLINE float sino_joined_power(const SinoHarmonicSums *sums, size_t parts, int harmonics) {
  float power = 0;
  for (int h = 0; h < harmonics; h++) {
    SinoComplex sum = {0, 0};
    for (size_t part = 0; part < parts; part++)
      sum.re += sums[part].at[h].re, sum.im += sums[part].at[h].im;
    power += sino_power_of(sum);
  }
  return power;
}

/* A team scores one motion. Each member sums a run of points: a whole segment, or a part of one
 * where there are fewer segments than members. `sums` is the team's, with room for each member. */
SINO_INLINE void sino_coherence_score(const SinoCoherenceJob *job, size_t index,
                                      SinoHarmonicSums *sums) {
  const SinoTraced *traced = &job->traced;
  SinoWalk walk = {sino_phaser(traced, &traced->base), sino_phaser(traced, &job->motions[index]),
                   SIZE_MAX};
  size_t parts = SINO_MAX(SINO_MEMBERS / job->segments, 1), at_once = SINO_MEMBERS / parts;
  size_t place = SINO_MEMBER / parts, part = SINO_MEMBER % parts;
  float total = 0;
  for (size_t done = 0; done < job->segments; done += at_once) {
    size_t segment = done + place, first = segment * traced->points / job->segments;
    size_t length = (segment + 1) * traced->points / job->segments - first;
    bool has_work = place < at_once && segment < job->segments;
    if (has_work)
      sino_walk_sum(&walk, traced, first + part * length / parts,
                    first + (part + 1) * length / parts, sums + SINO_MEMBER);
    sino_team_wait();
    if (has_work && part == 0)
      total += sino_joined_power(sums + SINO_MEMBER, parts, traced->harmonics) *
               ((float)traced->points / (float)length);
    sino_team_wait();
  }
  total = sino_team_sum(total);
  if (SINO_MEMBER == 0)
    job->powers[index] = total;
}

SINO_END_DECLS
