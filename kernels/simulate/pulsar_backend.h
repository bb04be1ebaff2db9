/* What the two backends of simulate/pulsar.h share. */
#pragma once

#include "device/backend.h"
#include "device/random.h"
#include "simulate/pulsar.h"

SINO_BEGIN_DECLS

enum {
  SINO_PROFILE_PHASES = 4096,
  SINO_STRAIGHT_RUN = 256, /* spectra over which phase is a straight line */
};

typedef struct {
  SinoPulsarScene scene;
  const float *profile;
  const double *delays_s; /* of each channel */
  uint64_t first;
  size_t count;
  float *samples;
} SinoSimulation;

void sino_simulate_cpu(SinoQueue *queue, const SinoSimulation *task);
void sino_simulate_cuda(SinoQueue *queue, const SinoSimulation *task);

/* In turns. The light's delay is Kepler's, at the time of emission. */
SINO_INLINE double sino_scene_phase(const SinoPulsarScene *scene, double t_s) {
  const SinoOrbit *orbit = &scene->orbit;
  double e = scene->eccentricity, omega = scene->periastron_rad, delay_s = 0;
  if (e == 0)
    return sino_orbit_phase(orbit, t_s);
  for (int pass = 0; pass < 3; pass++) {
    double turns = (t_s - delay_s - orbit->tasc_s) / orbit->pb_s - omega / (2 * SINO_PI);
    double mean = 2 * SINO_PI * (turns - floor(turns)), anomaly = SINO_PI;
    for (int step = 0; step < 8; step++)
      anomaly -= (anomaly - e * sin(anomaly) - mean) / (1 - e * cos(anomaly));
    delay_s = orbit->a1_lts *
              ((cos(anomaly) - e) * sin(omega) + sqrt(1 - e * e) * sin(anomaly) * cos(omega));
  }
  return orbit->f0_hz * (t_s - delay_s);
}

typedef struct {
  double phase, step;
  float gain;
} SinoPulseRun;

SINO_INLINE SinoPulseRun sino_pulse_run(const SinoSimulation *task, uint64_t start,
                                        size_t channel) {
  const SinoPulsarScene *scene = &task->scene;
  double t_s = (double)start * scene->band.tsamp_s - task->delays_s[channel];
  double phase = sino_scene_phase(scene, t_s),
         later = sino_scene_phase(scene, t_s + SINO_STRAIGHT_RUN * scene->band.tsamp_s);
  double from_conjunction = remainder((t_s - scene->orbit.tasc_s) / scene->orbit.pb_s - 0.25, 1.0);
  SinoPulseRun run = {phase - floor(phase), (later - phase) / SINO_STRAIGHT_RUN,
                      fabs(from_conjunction) < 0.5 * scene->eclipse ? 0.0f : 1.0f};
  return run;
}

/* Writes one sample of a run, if it is among those asked for. */
SINO_INLINE void sino_simulate_sample(const SinoSimulation *task, const SinoPulseRun *run,
                                      uint64_t spectrum, size_t channel) {
  size_t nchans = (size_t)task->scene.band.nchans;
  double phase = run->phase + (double)(int)(spectrum % SINO_STRAIGHT_RUN) * run->step;
  if (spectrum >= task->first && spectrum < task->first + task->count)
    task->samples[(spectrum - task->first) * nchans + channel] =
        run->gain *
            task->profile[(int64_t)(phase * SINO_PROFILE_PHASES) & (SINO_PROFILE_PHASES - 1)] +
        sino_random_gaussian(task->scene.seed, spectrum * nchans + channel);
}

SINO_INLINE size_t sino_simulation_runs(const SinoSimulation *task) {
  return sino_divide_up(task->first % SINO_STRAIGHT_RUN + task->count, SINO_STRAIGHT_RUN);
}

SINO_END_DECLS
