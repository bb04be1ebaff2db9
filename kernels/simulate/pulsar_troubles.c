#include "simulate/pulsar_troubles.h"
#include "device/random.h"

#define RED_MEMORY_S 100.0 /* keeps the walk within the range of a byte */
#define BURST_S 0.02
#define BURST_HEIGHT 5.0
#define DROPOUT_SHARE 0.01

enum { HUM_HARMONICS = 3 };

typedef enum { RED = 1, BURSTS, DROPOUTS } Trouble;

static uint64_t seed_of(const SinoPulsarScene *scene, Trouble trouble) {
  return sino_random_bits(scene->seed, UINT64_MAX / 2 + trouble);
}

/* Each event lies at random in its own equal part of the recording, and fills at most half. */
static bool is_in_event(const SinoPulsarScene *scene, Trouble trouble, uint64_t events,
                        double length, uint64_t spectrum) {
  if (!events)
    return false;
  double part = (double)scene->spectra / (double)events, index = floor((double)spectrum / part);
  length = fmax(round(fmin(length, part / 2)), 1);
  double offset = (part - length) * sino_random_uniform(seed_of(scene, trouble), (uint64_t)index);
  double into = (double)spectrum - index * part - offset;
  return into >= 0 && into < length;
}

/* Of unit variance. Harmonics that the sampling cannot hold are left out. */
static double hum_at(double turns_per_spectrum, uint64_t spectrum) {
  double turns = fmod(turns_per_spectrum * (double)spectrum, 1), sum = 0, variance = 0;
  for (int harmonic = 1; harmonic <= HUM_HARMONICS && harmonic * turns_per_spectrum < 0.5;
       harmonic++) {
    sum += sin(2 * SINO_PI * harmonic * turns) / harmonic;
    variance += 0.5 / (harmonic * harmonic);
  }
  return variance > 0 ? sum / sqrt(variance) : 0;
}

void sino_add_troubles(const SinoPulsarScene *scene, const SinoTroubles *troubles, uint64_t first,
                       size_t count, double *red_level, float *samples) {
  size_t nchans = (size_t)scene->band.nchans, dead = (size_t)troubles->dead_channels;
  double tsamp_s = scene->band.tsamp_s, spectra = (double)scene->spectra;
  double step = 2 * SINO_PI * troubles->red_knee_hz * tsamp_s, kept = exp(-tsamp_s / RED_MEMORY_S);
  for (uint64_t spectrum = first; spectrum < first + count; spectrum++, samples += nchans) {
    if (step > 0)
      *red_level = kept * *red_level + step * sino_random_gaussian(seed_of(scene, RED), spectrum);
    double added = *red_level;
    if (troubles->hum_snr > 0)
      added += troubles->hum_snr / sqrt(spectra) * hum_at(troubles->hum_hz * tsamp_s, spectrum);
    added /= sqrt((double)nchans);
    if (is_in_event(scene, BURSTS, troubles->bursts, BURST_S / tsamp_s, spectrum))
      added += BURST_HEIGHT;
    if (is_in_event(scene, DROPOUTS, troubles->dropouts, DROPOUT_SHARE * spectra, spectrum))
      added = NAN;
    for (size_t channel = 0; channel < nchans; channel++)
      samples[channel] += (float)added;
    for (size_t i = 0; i < dead; i++)
      samples[(2 * i + 1) * nchans / (2 * dead)] = NAN;
  }
}
