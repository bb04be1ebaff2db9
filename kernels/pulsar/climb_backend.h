/* What the two backends of climb.h share.
 *
 * The coordinates are those of motion.h, in floats, with time in half windows and phase in turns:
 * phase = f τ + a (1 - cos wτ) / u + j (wτ - sin wτ) / w³, where u = w². f is relative to the
 * start. */
#pragma once

#include "device/backend.h"
#include "device/half.h"
#include "pulsar/climb.h"

#include <math.h>

SINO_BEGIN_DECLS

enum {
  SINO_BROOD = 512, /* hypotheses in each round, of which the first are the beam itself */
  SINO_BEAM = 64,
  SINO_STAGES = 18, /* of 1, 2, 3, 4, 6, ... 512 segments */
  SINO_POLISH_ROUNDS = 2,
  SINO_ROUNDS = 2 * SINO_STAGES + SINO_POLISH_ROUNDS + 1,
  SINO_CLIMB_VALUES = 6 * SINO_CLIMB_MAX_TERMS, /* points times harmonics */
};

typedef struct {
  float f, a, j, u;
} SinoPoint;

/* The geometry of one stage at one rate. A step of f_step, a_step or j_step moves the phase within
 * a segment by a turn rms, once the others have made up for what they can. */
typedef struct {
  float f_step, a_step, j_step;
  float f_per_j;                      /* makes up for a step of j */
  float a_per_au, f_per_ju, j_per_ju; /* make up for a step of u, times a or j */
  float bend_a, bend_j;               /* what is left of that, in turns rms */
  float max_swing;                    /* v / c within bounds */
} SinoGeometry;

typedef struct {
  SinoOrbit orbit;
  SinoPoint point; /* the start, and then the result */
  float turns;     /* of the start's frequency, in half a window */
  int stage, points, harmonics;
  float powers[SINO_CLIMB_MAX_HARMONICS];
} SinoClimbTask;

/* All pointers are device memory. */
typedef struct {
  const SinoGeometry *geometry; /* [stage][rate] */
  int rates;                    /* evenly spaced in w */
  float w_low, w_high;
  const SinoPoint *draws; /* [round][hypothesis], unit Gaussians */
  SinoClimbTask *tasks;
  size_t count;
} SinoClimbJob;

bool sino_climb_cpu(SinoQueue *queue, SinoBands *bands, const SinoClimbJob *job, SinoError *error);
bool sino_climb_cuda(SinoQueue *queue, SinoBands *bands, const SinoClimbJob *job, SinoError *error);

SINO_INLINE int sino_stage_segments(int stage) {
  return stage == 0 ? 1 : (stage % 2 ? 2 : 3) << (stage - 1) / 2;
}

typedef struct {
  int stage;
  float radians; /* of the scatter, rms in each direction, at a middling harmonic */
} SinoRound;

SINO_INLINE int sino_round_count(const SinoClimbTask *task) {
  return 2 * (task->stage + 1) + SINO_POLISH_ROUNDS;
}

/* Each stage scatters widely and then narrowly. */
SINO_INLINE SinoRound sino_round(const SinoClimbTask *task, int index) {
  int polish = index - 2 * task->stage - 1;
  SinoRound round = {SINO_MAX(task->stage - index / 2, 0), index % 2 ? 0.4f : 0.7f};
  if (polish > 0)
    round.radians = 0.4f / (float)(1 << polish);
  return round;
}

/* Interpolating would make the limit on swing smooth, but a step of a few percent does no harm. */
SINO_INLINE const SinoGeometry *sino_geometry_at(const SinoClimbJob *job, int stage, float u) {
  float along = (sqrtf(u) - job->w_low) / SINO_MAX(job->w_high - job->w_low, 1e-20f);
  int rate = (int)(SINO_MIN(SINO_MAX(along, 0.0f), 1.0f) * (float)(job->rates - 1) + 0.5f);
  int first = stage * job->rates;
  return job->geometry + first + rate;
}

/* Hypothesis `index` of a round: the beam itself, and then its children. */
SINO_INLINE SinoPoint sino_hypothesis(const SinoClimbJob *job, const SinoClimbTask *task,
                                      const SinoPoint *beam, int round_index, int index) {
  SinoPoint point = beam[index % SINO_BEAM];
  if (index < SINO_BEAM && round_index > 0)
    return point;
  SinoRound round = sino_round(task, round_index);
  SinoPoint draw = job->draws[round_index * SINO_BROOD + index];
  const SinoGeometry *at = sino_geometry_at(job, round.stage, point.u);
  float turns = round.radians / (float)(2 * SINO_PI) / (0.6f + 0.4f * (float)task->harmonics);
  float u_low = job->w_low * job->w_low, u_high = job->w_high * job->w_high;
  float swing = task->turns * at->max_swing, w = sqrtf(point.u);

  float bend = sqrtf(point.a * at->bend_a * point.a * at->bend_a +
                     point.j * at->bend_j * point.j * at->bend_j);
  float u = point.u + draw.u * SINO_MIN(turns / (bend + 1e-20f), 0.3f * (u_high - u_low));
  float du = SINO_MIN(SINO_MAX(u, u_low), u_high) - point.u;
  float dj = draw.j * SINO_MIN(turns * at->j_step, swing * point.u);
  point.f += draw.f * turns * at->f_step + dj * at->f_per_j + du * point.j * at->f_per_ju;
  point.a += draw.a * SINO_MIN(turns * at->a_step, swing * w) + du * point.a * at->a_per_au;
  point.j += dj + du * point.j * at->j_per_ju;
  point.u = SINO_MAX(point.u + du, u_low);

  float limit = task->turns * sino_geometry_at(job, round.stage, point.u)->max_swing;
  float size = sqrtf((point.a * point.a + point.j * point.j / point.u) / point.u);
  if (size > limit)
    point.a *= limit / size, point.j *= limit / size;
  return point;
}

/* Phase from point to point, by differences: a sinusoid's fourth is proportional to its second. So
 * a step takes four additions, and nothing cancels however slow the orbit. */
typedef struct {
  float phase, first, second, third, stiffness;
} SinoStepper;

SINO_INLINE SinoStepper sino_stepper(SinoPoint point, int points) {
  float step = 2 / (float)points, w = sqrtf(point.u), x = w * step, half_chord = sinf(0.5f * x);
  float s = -sinf(0.5f * w), c = cosf(0.5f * w), sine = 2 * s * c, cosine = 1 - 2 * s * s;
  float chord = 2 * half_chord / w, arc_less_chord = step * step * step / 24 * (1 - x * x / 80);
  /* The first point is half a step after τ = -1, and these are the differences that lead to it. */
  SinoStepper stepper = {0, 0, 0, 0, 4 * half_chord * half_chord};
  stepper.first = point.f * step + chord * (point.a * sine / w + point.j * 2 * s * s / point.u) +
                  point.j * arc_less_chord;
  stepper.third = chord * chord * chord * (point.j * cosine - point.a * w * sine);
  stepper.second = chord * chord * (point.a * cosine + point.j * sine / w) * cosf(0.5f * x) -
                   0.5f * stepper.third;
  return stepper;
}

#define SINO_STEP(phase, first, second, third, stiffness)                                          \
  ((second) += (third), (first) += (second), (phase) += (first), (third) -= (stiffness) * (second))

SINO_INLINE void sino_trace_start(const SinoClimbTask *task, float *phases) {
  SinoStepper at = sino_stepper(task->point, task->points);
  for (int i = 0; i < task->points; i++) {
    phases[i] = at.phase;
    SINO_STEP(at.phase, at.first, at.second, at.third, at.stiffness);
  }
}

/* Orders powers, and is never equal for two hypotheses. */
SINO_INLINE int32_t sino_rank_key(float power, int index) {
  return (int32_t)(sino_float_bits(power) & 0x7fffffffu & ~(SINO_BROOD - 1u)) |
         (SINO_BROOD - 1 - index);
}

SINO_END_DECLS
