#include "simulate/pulsar.h"
#include "device/random.h"

enum {
  PHASES = 4096,
  RUN = 256, /* spectra over which phase is a straight line */
};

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

void sino_simulate_pulsar(const SinoPulsarScene *scene, uint64_t first, size_t count,
                          float *samples) {
  float profile[PHASES];
  make_profile(scene, profile);
  const SinoBand *band = &scene->band;
  uint64_t end = first + count, nchans = (uint64_t)band->nchans;
#pragma omp parallel for
  for (uint64_t run = first / RUN * RUN; run < end; run += RUN)
    for (uint64_t channel = 0; channel < nchans; channel++) {
      double t_s =
          (double)run * band->tsamp_s - sino_dispersion_delay_s(band, (int)channel, scene->dm);
      double phase = sino_orbit_phase(&scene->orbit, t_s);
      double step = (sino_orbit_phase(&scene->orbit, t_s + RUN * band->tsamp_s) - phase) / RUN;
      phase -= floor(phase);
      for (uint64_t i = SINO_MAX(run, first); i < SINO_MIN(run + RUN, end); i++)
        samples[(i - first) * nchans + channel] =
            profile[(int64_t)((phase + (double)(i - run) * step) * PHASES) & (PHASES - 1)] +
            sino_random_gaussian(scene->seed, i * nchans + channel);
    }
}
