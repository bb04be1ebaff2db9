#include "simulate/pulsar_backend.h"

#include <stdlib.h>

enum { PHASES = SINO_PROFILE_PHASES };

static void make_profile(const SinoPulsarScene *scene, float *profile) {
  double width = scene->duty / sqrt(8 * M_LN2), values[PHASES], mean = 0, variance = 0;
  for (int i = 0; i < PHASES; i++) {
    values[i] = 0;
    for (int turn = -2; turn <= 1; turn++)
      values[i] += exp(-0.5 * pow(((i + 0.5) / PHASES + turn) / width, 2));
    mean += values[i] / PHASES;
  }
  for (int i = 0; i < PHASES; i++)
    variance += pow(values[i] - mean, 2) / PHASES;
  double scale = scene->snr / sqrt(variance * (double)scene->spectra * scene->band.nchans);
  for (int i = 0; i < PHASES; i++)
    profile[i] = (float)(scale * (values[i] - mean));
}

void sino_simulate_cpu(SinoQueue *queue, const SinoSimulation *task) {
  (void)queue;
#pragma omp parallel for
  for (size_t index = 0; index < sino_simulation_runs(task); index++)
    for (size_t channel = 0; channel < (size_t)task->scene.band.nchans; channel++) {
      uint64_t start = (task->first / SINO_STRAIGHT_RUN + index) * SINO_STRAIGHT_RUN;
      SinoPulseRun run = sino_pulse_run(task, start, channel);
      for (uint64_t spectrum = start; spectrum < start + SINO_STRAIGHT_RUN; spectrum++)
        sino_simulate_sample(task, &run, spectrum, channel);
    }
}

static bool simulate(SinoQueue *queue, SinoSimulation task, SinoError *error) {
  const SinoBand *band = &task.scene.band;
  float profile[PHASES];
  double *delays_s = sino_calloc((size_t)band->nchans, sizeof *delays_s, error);
  if (!delays_s)
    return false;
  make_profile(&task.scene, profile);
  for (int channel = 0; channel < band->nchans; channel++)
    delays_s[channel] = sino_dispersion_delay_s(band, channel, task.scene.dm);

  size_t bytes[] = {sizeof profile, (size_t)band->nchans * sizeof *delays_s};
  void *parts[] = {profile, delays_s};
  bool ok = !queue || sino_queue_workspace_parts(queue, bytes, parts, SINO_COUNT(bytes), error);
  task.profile = parts[0];
  task.delays_s = parts[1];
  if (!queue) {
    sino_simulate_cpu(NULL, &task);
  } else if (ok) {
    sino_queue_upload(queue, parts[0], profile, bytes[0]);
    sino_queue_upload(queue, parts[1], delays_s, bytes[1]);
    SINO_PICK(queue, sino_simulate)(queue, &task);
    ok = sino_queue_check(queue, error);
  }
  free(delays_s);
  return ok;
}

bool sino_simulate_pulsar(SinoQueue *queue, const SinoPulsarScene *scene, uint64_t first,
                          size_t count, float *samples, SinoError *error) {
  return simulate(
      queue, (SinoSimulation){.scene = *scene, .first = first, .count = count, .samples = samples},
      error);
}

/* The barycentric delay over some runs, as a parabola. */
typedef struct {
  double middle_s, value_s, slope, curve_per_s;
} Delay;

static Delay delay_over(const SinoSightline *line, double start_s, double end_s) {
  if (!line)
    return (Delay){0};
  double half_s = 0.5 * (end_s - start_s), before_s = sino_barycentric_delay_s(line, start_s);
  double value_s = sino_barycentric_delay_s(line, start_s + half_s);
  double after_s = sino_barycentric_delay_s(line, end_s);
  return (Delay){start_s + half_s, value_s, (after_s - before_s) / (2 * half_s),
                 (after_s - 2 * value_s + before_s) / (2 * half_s * half_s)};
}

static void add_run(const SinoSimulation *task, const Delay *delay, uint64_t start, int channel) {
  const SinoBand *band = &task->scene.band;
  double from_middle_s = (double)start * band->tsamp_s - delay->middle_s;
  double lag_s = sino_dispersion_delay_s(band, channel, task->scene.dm) - delay->value_s -
                 (delay->slope + delay->curve_per_s * from_middle_s) * from_middle_s;
  SinoSimulation lagged = *task;
  lagged.delays_s = &lag_s;
  SinoPulseRun run = sino_pulse_run(&lagged, start, 0);
  run.step *= 1 + delay->slope + 2 * delay->curve_per_s * from_middle_s;
  uint64_t end = SINO_MIN(start + SINO_STRAIGHT_RUN, task->first + task->count);
  for (uint64_t spectrum = SINO_MAX(start, task->first); spectrum < end; spectrum++) {
    double phase = run.phase + (double)(spectrum - start) * run.step;
    task->samples[(spectrum - task->first) * (size_t)band->nchans + (size_t)channel] +=
        run.gain * task->profile[(int64_t)(phase * PHASES) & (PHASES - 1)];
  }
}

void sino_add_pulses(const SinoPulsarScene *scene, const SinoSightline *line, uint64_t first,
                     size_t count, float *samples) {
  enum { RUNS = 256, STRETCH = RUNS * SINO_STRAIGHT_RUN };
  float profile[PHASES];
  make_profile(scene, profile);
  SinoSimulation task = {*scene, profile, NULL, first, count, samples};
  for (uint64_t from = first / STRETCH * STRETCH; from < first + count; from += STRETCH) {
    Delay delay = delay_over(line, (double)from * scene->band.tsamp_s,
                             (double)(from + STRETCH) * scene->band.tsamp_s);
#pragma omp parallel for schedule(dynamic)
    for (uint64_t start = from; start < from + STRETCH; start += SINO_STRAIGHT_RUN)
      if (start < first + count && start + SINO_STRAIGHT_RUN > first)
        for (int channel = 0; channel < scene->band.nchans; channel++)
          add_run(&task, &delay, start, channel);
  }
}

SinoPulsarScene sino_standard_case(SinoCase which, uint64_t seed) {
  static const SinoPulsarScene cases[] = {
      [SINO_CASE_NARROW] = {.spectra = 1 << 24,
                            .orbit = {287.318119, 5722.4, 0.033363},
                            .dm = 24.36},
      [SINO_CASE_WIDE] = {.spectra = 1 << 23, .orbit = {44.054069, 8834.5, 1.415032}, .dm = 48.92}};
  SinoPulsarScene scene = cases[which];
  scene.band = (SinoBand){1, 1372, -256, scene.orbit.pb_s / (double)scene.spectra};
  scene.orbit.tasc_s = scene.orbit.pb_s * sino_random_uniform(seed, UINT64_MAX);
  scene.periastron_rad = 2 * SINO_PI * sino_random_uniform(seed, UINT64_MAX - 1);
  scene.duty = 0.2;
  scene.seed = seed;
  return scene;
}
