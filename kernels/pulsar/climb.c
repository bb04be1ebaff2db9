#include "device/random.h"
#include "pulsar/climb_backend.h"
#include "pulsar/motion.h"

#include <stdlib.h>

enum { MIN_POINTS = 48, MAX_RATES = 256, TASKS_AT_ONCE = 4096 };

struct SinoClimb {
  SinoQueue *queue;
  SinoClimbJob job;
  double half_s;
  SinoGeometry *geometry; /* the host's copy */
  void *held[2];          /* the device's tables */
};

/* Time and the three other shapes that phase can take, and how the last two change with u. */
enum { TIME, EVEN, ODD, EVEN_CHANGE, ODD_CHANGE, SHAPES };

static void covary(double w, int segments, double covariance[SHAPES][SHAPES]) {
  int per_segment = SINO_MAX(192 / segments, 4);
  double points = segments * per_segment;
  for (int segment = 0; segment < segments; segment++) {
    double sums[SHAPES] = {0};
    for (int i = 0; i < per_segment; i++) {
      double tau = (2.0 * (segment * per_segment + i) + 1) / points - 1;
      SinoShapes at = sino_motion_shapes(w, tau);
      double shapes[SHAPES] = {tau, at.even, at.odd, at.even_change, at.odd_change};
      for (int k = 0; k < SHAPES * SHAPES; k++)
        covariance[k / SHAPES][k % SHAPES] += shapes[k / SHAPES] * shapes[k % SHAPES] / points;
      for (int k = 0; k < SHAPES; k++)
        sums[k] += shapes[k];
    }
    for (int k = 0; k < SHAPES * SHAPES; k++)
      covariance[k / SHAPES][k % SHAPES] -=
          sums[k / SHAPES] * sums[k % SHAPES] / (per_segment * points);
  }
}

/* Even and odd shapes do not covary, so each kind is made orthogonal by itself. */
static SinoGeometry geometry_of(double w, int segments, double max_swing) {
  double c[SHAPES][SHAPES] = {0};
  covary(w, segments, c);
  double odd_on_time = c[ODD][TIME] / c[TIME][TIME],
         change_on_time = c[ODD_CHANGE][TIME] / c[TIME][TIME];
  double odd_rest = fmax(c[ODD][ODD] - odd_on_time * c[ODD][TIME], 1e-30);
  double change_on_odd = (c[ODD_CHANGE][ODD] - change_on_time * c[ODD][TIME]) / odd_rest;
  double change_on_even = c[EVEN_CHANGE][EVEN] / c[EVEN][EVEN];
  double even_left = c[EVEN_CHANGE][EVEN_CHANGE] - change_on_even * c[EVEN_CHANGE][EVEN];
  double odd_left = c[ODD_CHANGE][ODD_CHANGE] - change_on_time * c[ODD_CHANGE][TIME] -
                    change_on_odd * change_on_odd * odd_rest;
  return (SinoGeometry){.f_step = (float)(1 / sqrt(c[TIME][TIME])),
                        .a_step = (float)(1 / sqrt(c[EVEN][EVEN])),
                        .j_step = (float)(1 / sqrt(odd_rest)),
                        .f_per_j = (float)-odd_on_time,
                        .a_per_au = (float)-change_on_even,
                        .f_per_ju = (float)(change_on_odd * odd_on_time - change_on_time),
                        .j_per_ju = (float)-change_on_odd,
                        .bend_a = (float)sqrt(fmax(even_left, 0)),
                        .bend_j = (float)sqrt(fmax(odd_left, 0)),
                        .max_swing = (float)max_swing};
}

static double rate_at(const SinoClimbJob *job, int index) {
  return job->w_low + (double)(job->w_high - job->w_low) * index / (job->rates - 1);
}

static bool make_tables(SinoClimb *climb, const SinoOrbitBounds *bounds, SinoError *error) {
  SinoClimbJob *job = &climb->job;
  size_t cells = (size_t)SINO_STAGES * (size_t)job->rates, draws = (size_t)SINO_ROUNDS * SINO_BROOD;
  climb->geometry = sino_calloc(cells, sizeof *climb->geometry, error);
  float *gaussians = sino_calloc(draws, sizeof(SinoPoint), error);
  if (climb->geometry && gaussians) {
#pragma omp parallel for schedule(dynamic)
    for (int cell = 0; cell < (int)cells; cell++) {
      double w = rate_at(job, cell % job->rates), pb_s = 2 * SINO_PI * climb->half_s / w;
      climb->geometry[cell] = geometry_of(w, sino_stage_segments(cell / job->rates),
                                          sino_orbit_swing_limit(bounds, pb_s));
    }
    for (size_t i = 0; i < 4 * draws; i++)
      gaussians[i] = sino_random_gaussian(0, i);
    job->geometry = climb->held[0] =
        sino_queue_alloc_copy(climb->queue, climb->geometry, cells * sizeof(SinoGeometry), error);
    job->draws = climb->held[1] =
        sino_queue_alloc_copy(climb->queue, gaussians, draws * sizeof(SinoPoint), error);
  }
  free(gaussians);
  return job->geometry && job->draws;
}

SinoClimb *sino_climb_create(SinoQueue *queue, const SinoOrbitBounds *bounds, double span_s,
                             SinoError *error) {
  SinoClimb *climb = sino_calloc(1, sizeof *climb, error);
  if (!climb)
    return NULL;
  double w_low = SINO_PI * span_s / bounds->pb_high_s, w_high = SINO_PI * span_s / bounds->pb_low_s;
  *climb = (SinoClimb){.queue = queue,
                       .job = {.rates = (int)fmin(fmax((w_high - w_low) / 0.05, 32), MAX_RATES),
                               .w_low = (float)w_low,
                               .w_high = (float)w_high},
                       .half_s = 0.5 * span_s};
  if (make_tables(climb, bounds, error))
    return climb;
  sino_climb_destroy(climb);
  return NULL;
}

void sino_climb_destroy(SinoClimb *climb) {
  if (!climb)
    return;
  for (size_t i = 0; i < SINO_COUNT(climb->held); i++)
    sino_device_free(climb->queue->device, climb->held[i]);
  free(climb->geometry);
  free(climb);
}

static SinoClimbTask task_of(const SinoClimb *climb, const SinoClimber *climber) {
  double half_s = climb->half_s;
  SinoMotion motion = sino_motion_of(&climber->orbit, 2 * half_s);
  SinoClimbTask task = {.orbit = climber->orbit,
                        .point = {0, (float)(motion.at[SINO_ACCELERATION] * half_s * half_s),
                                  (float)(motion.at[SINO_JERK] * half_s * half_s * half_s),
                                  (float)(motion.at[SINO_RATE_SQUARED] * half_s * half_s)},
                        .turns = (float)(motion.at[SINO_FREQUENCY] * half_s),
                        .points = MIN_POINTS,
                        .harmonics = climber->harmonics};
  while ((size_t)sino_stage_segments(task.stage + 1) <= climber->rows)
    task.stage++;
  /* Every stage divides these evenly, and the fastest orbit gets eight or more to a turn. */
  while ((task.points < 4 * sino_stage_segments(task.stage) ||
          (float)task.points < 2.6f * climb->job.w_high) &&
         2 * task.points * task.harmonics <= SINO_CLIMB_VALUES)
    task.points *= 2;
  return task;
}

static void take_result(const SinoClimb *climb, const SinoClimbTask *task, SinoClimber *climber) {
  double half_s = climb->half_s;
  SinoMotion motion = sino_motion_of(&climber->orbit, 2 * half_s);
  motion.at[SINO_FREQUENCY] += task->point.f / half_s;
  motion.at[SINO_ACCELERATION] = task->point.a / (half_s * half_s);
  motion.at[SINO_JERK] = task->point.j / (half_s * half_s * half_s);
  motion.at[SINO_RATE_SQUARED] = task->point.u / (half_s * half_s);
  climber->orbit = sino_motion_orbit(&motion, 2 * half_s);
  for (int h = 0; h < SINO_CLIMB_MAX_HARMONICS; h++)
    climber->powers[h] = task->powers[h];
}

static bool run_tasks(SinoClimb *climb, SinoBands *bands, SinoClimber **climbers, size_t count,
                      SinoError *error) {
  SinoClimbJob job = climb->job;
  SinoClimbTask *tasks = sino_calloc(TASKS_AT_ONCE, sizeof *tasks, error);
  job.tasks = sino_queue_workspace(climb->queue, TASKS_AT_ONCE * sizeof *tasks, error);
  bool ok = tasks && job.tasks;
  for (size_t first = 0; ok && first < count; first += job.count) {
    job.count = SINO_MIN(count - first, (size_t)TASKS_AT_ONCE);
    for (size_t i = 0; i < job.count; i++)
      tasks[i] = task_of(climb, climbers[first + i]);
    sino_queue_upload(climb->queue, job.tasks, tasks, job.count * sizeof *tasks);
    ok = SINO_PICK(climb->queue, sino_climb)(climb->queue, bands, &job, error) &&
         sino_queue_download(climb->queue, tasks, job.tasks, job.count * sizeof *tasks, error);
    for (size_t i = 0; ok && i < job.count; i++)
      take_result(climb, &tasks[i], climbers[first + i]);
  }
  free(tasks);
  return ok;
}

static float excess_of(const SinoClimber *climber) {
  float excess = 0;
  for (int h = 0; h < climber->harmonics; h++)
    excess += climber->powers[h] - 2;
  return excess;
}

static int strongest_first(const void *a, const void *b) {
  float left = excess_of(*(SinoClimber *const *)a), right = excess_of(*(SinoClimber *const *)b);
  return (left < right) - (left > right);
}

bool sino_climb_run(SinoClimb *climb, SinoBands *bands, SinoClimber *climbers, size_t count,
                    SinoError *error) {
  for (const SinoClimber *climber = climbers; climber < climbers + count; climber++)
    if (climber->harmonics < 1 || climber->harmonics > SINO_CLIMB_MAX_HARMONICS ||
        climber->rows * (size_t)climber->harmonics > SINO_CLIMB_MAX_TERMS)
      return SINO_REFUSE(error, "a climb takes 1 to %d harmonics, and at most %d times rows.",
                         SINO_CLIMB_MAX_HARMONICS, SINO_CLIMB_MAX_TERMS);
  SinoClimber **order = sino_calloc(count, sizeof(SinoClimber *), error);
  for (size_t i = 0; order && i < count; i++)
    order[i] = &climbers[i];
  bool ok = order && run_tasks(climb, bands, order, count, error);
  /* A climb sees the data through its start, in coarse steps of time. The best look again from
   * where they ended, which gives a signal back what that lost, and takes from noise what it
   * gained. */
  size_t best = SINO_MIN(count, 32 + count / 20);
  if (ok) {
    qsort(order, count, sizeof(SinoClimber *), strongest_first);
    for (size_t i = 0; i < best; i++)
      order[i]->rows = 1;
    ok = run_tasks(climb, bands, order, best, error);
  }
  free(order);
  return ok;
}

/* The expected Euler characteristic of the field above a high power P: each direction of length L,
 * in radians of rms phase, multiplies the count of peaks by 1 + L sqrt(P / π). */
double sino_climb_log_trials(const SinoClimb *climb, double low_hz, double high_hz, int harmonics,
                             double power) {
  enum { SPINS = 8 };
  const SinoClimbJob *job = &climb->job;
  double mean_square_harmonic = (harmonics + 1) * (2 * harmonics + 1) / 6.0;
  double per_turn = 2 * SINO_PI * sqrt(mean_square_harmonic * power / SINO_PI), total = 0;
  for (int spin = 0; spin < SPINS; spin++) {
    double turns = (low_hz + (high_hz - low_hz) * (spin + 0.5) / SPINS) * climb->half_s;
    double widest = 0, swept = 0;
    for (int rate = 0; rate < job->rates; rate++) {
      const SinoGeometry *at = &climb->geometry[rate];
      double w = rate_at(job, rate), a = turns * at->max_swing * w, j = a * w;
      double across = a / at->a_step * per_turn, along = j / at->j_step * per_turn;
      double disc = 1 + 2 * hypot(across, along) + SINO_PI * across * along;
      double du = 2 * w * (job->w_high - job->w_low) / job->rates;
      widest = fmax(widest, disc);
      swept += disc * du * per_turn * 0.5 * hypot(a * at->bend_a, j * at->bend_j);
    }
    total += (widest + swept) / SPINS;
  }
  return log(total *
             (1 + (high_hz - low_hz) * climb->half_s / climb->geometry[0].f_step * per_turn));
}
