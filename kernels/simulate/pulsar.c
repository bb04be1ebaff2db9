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
