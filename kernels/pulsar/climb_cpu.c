/* A thread takes one candidate at a time, and a vector of its hypotheses through the points. */
#include "pulsar/climb_backend.h"

#include <string.h>

enum { LANES = 64 };

typedef struct {
  const SinoClimbTask *task;
  SinoComplex values[SINO_CLIMB_VALUES]; /* [harmonic][point], with the start's phase taken out */
  float start_phases[SINO_CLIMB_VALUES];
  SinoPoint brood[SINO_BROOD], beam[SINO_BEAM];
  float powers[SINO_CLIMB_MAX_HARMONICS][SINO_BROOD], totals[SINO_BROOD];
} Work;

/* The cosine and sine of any number of turns under a few million, to 1e-4. */
static inline void turn(float turns, float *cosine, float *sine) {
  const float rounder = 0x1.8p23f;
  float x = turns - ((turns + rounder) - rounder), x2 = x * x;
  float s = x * (3.1415820f + x2 * (-5.1671428f + x2 * (2.5418990f - x2 * 0.5546362f)));
  float c = 0.9999933f + x2 * (-4.9339380f + x2 * (4.0412836f - x2 * 1.2221270f));
  *cosine = c * c - s * s; /* those were of half the angle */
  *sine = 2 * s * c;
}

SINO_VECTORISED static void score_lanes(Work *work, int first, int segments) {
  int points = work->task->points, harmonics = work->task->harmonics;
  float phase[LANES], rise[LANES], second[LANES], third[LANES], stiffness[LANES];
  float re[SINO_CLIMB_MAX_HARMONICS][LANES], im[SINO_CLIMB_MAX_HARMONICS][LANES];
  for (int i = 0; i < LANES; i++) {
    SinoStepper at = sino_stepper(work->brood[first + i], points);
    phase[i] = at.phase, rise[i] = at.first, second[i] = at.second, third[i] = at.third;
    stiffness[i] = at.stiffness;
  }
  for (int point = 0; point < points;) {
    memset(re, 0, (size_t)harmonics * sizeof re[0]);
    memset(im, 0, (size_t)harmonics * sizeof im[0]);
    for (int end = point + points / segments; point < end; point++) {
      float c[LANES], s[LANES], hc[LANES], hs[LANES], start = work->start_phases[point];
#pragma omp simd
      for (int i = 0; i < LANES; i++) {
        turn(start - phase[i], &c[i], &s[i]);
        hc[i] = c[i], hs[i] = s[i];
        SINO_STEP(phase[i], rise[i], second[i], third[i], stiffness[i]);
      }
      for (int h = 0; h < harmonics; h++) {
        SinoComplex value = work->values[h * points + point];
#pragma omp simd
        for (int i = 0; i < LANES; i++) {
          float next = hc[i] * c[i] - hs[i] * s[i];
          re[h][i] += value.re * hc[i] - value.im * hs[i];
          im[h][i] += value.re * hs[i] + value.im * hc[i];
          hs[i] = hc[i] * s[i] + hs[i] * c[i];
          hc[i] = next;
        }
      }
    }
    for (int h = 0; h < harmonics; h++)
      for (int i = 0; i < LANES; i++)
        work->powers[h][first + i] += re[h][i] * re[h][i] + im[h][i] * im[h][i];
  }
}

/* Fills the beam, in order, and returns the best hypothesis. */
SINO_VECTORISED static int keep_best(Work *work) {
  int best = 0;
  memset(work->totals, 0, sizeof work->totals);
  for (int h = 0; h < work->task->harmonics; h++)
    for (int i = 0; i < SINO_BROOD; i++)
      work->totals[i] += work->powers[h][i];
  int32_t keys[SINO_BROOD];
  for (int i = 0; i < SINO_BROOD; i++)
    keys[i] = sino_rank_key(work->totals[i], i);
  for (int i = 0; i < SINO_BROOD; i++) {
    int rank = 0;
    for (int other = 0; other < SINO_BROOD; other++)
      rank += keys[other] > keys[i];
    if (rank < SINO_BEAM)
      work->beam[rank] = work->brood[i];
    best = rank ? best : i;
  }
  return best;
}

static bool climb_one(SinoBands *bands, const SinoClimbJob *job, SinoClimbTask *task,
                      SinoError *error) {
  Work work;
  work.task = task;
  for (int h = 0; h < task->harmonics; h++)
    if (!sino_bands_follow(bands, &task->orbit, h + 1, NULL,
                           work.values + (size_t)h * (size_t)task->points, (size_t)task->points,
                           error))
      return false;
  sino_trace_start(task, work.start_phases);
  for (int i = 0; i < SINO_BEAM; i++)
    work.beam[i] = task->point;

  int best = 0;
  for (int round = 0; round < sino_round_count(task); round++) {
    for (int i = 0; i < SINO_BROOD; i++)
      work.brood[i] = sino_hypothesis(job, task, work.beam, round, i);
    memset(work.powers, 0, sizeof work.powers);
    for (int first = 0; first < SINO_BROOD; first += LANES)
      score_lanes(&work, first, sino_stage_segments(sino_round(task, round).stage));
    best = keep_best(&work);
  }
  task->point = work.beam[0];
  for (int h = 0; h < SINO_CLIMB_MAX_HARMONICS; h++)
    task->powers[h] = work.powers[h][best];
  return true;
}

bool sino_climb_cpu(SinoQueue *queue, SinoBands *bands, const SinoClimbJob *job, SinoError *error) {
  (void)queue;
  bool ok = true;
#pragma omp parallel for schedule(dynamic) reduction(&& : ok)
  for (size_t i = 0; i < job->count; i++)
    ok = ok && climb_one(bands, job, &job->tasks[i], NULL);
  return ok || SINO_FAIL(error, "out of host memory for a candidate's band.");
}
