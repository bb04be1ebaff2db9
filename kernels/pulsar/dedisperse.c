#include "pulsar/dedisperse.h"
#include "pulsar/dedisperse_backend.h"

#include <math.h>
#include <stdlib.h>

#define DISPERSION_S_MHZ2 4148.808
enum { MAX_MULTIPLE = 64 };

struct SinoDedisperse {
  SinoQueue *queue;
  float *ring;
  uint32_t *delays;
  size_t nchans, dm_count, ring_length, sweep, max_spectra, multiple;
  uint64_t taken, given;
};

static int lowest_channel(const SinoBand *band) {
  return band->foff_mhz < 0 ? band->nchans - 1 : 0;
}

double sino_dispersion_delay_s(const SinoBand *band, int channel, double dm) {
  if (band->nchans == 1)
    return 0;
  double mhz = band->fch1_mhz + channel * band->foff_mhz;
  double top_mhz = band->fch1_mhz + (band->nchans - 1 - lowest_channel(band)) * band->foff_mhz;
  return DISPERSION_S_MHZ2 * dm * (1 / (mhz * mhz) - 1 / (top_mhz * top_mhz));
}

static size_t delay_samples(const SinoBand *band, int channel, double dm) {
  return (size_t)fmin(round(sino_dispersion_delay_s(band, channel, dm) / band->tsamp_s), 0x1p40);
}

size_t sino_dispersion_sweep(const SinoBand *band, double dm) {
  return delay_samples(band, lowest_channel(band), dm);
}

double sino_next_dm(const SinoBand *band, double dm, double resolution_s) {
  double sweep_s_per_dm = sino_dispersion_delay_s(band, lowest_channel(band), 1);
  double channel_smear_s = dm * sweep_s_per_dm / band->nchans;
  return dm + 2 * hypot(resolution_s, channel_smear_s) / sweep_s_per_dm;
}

static size_t ring_length(const SinoBand *band, double max_dm, size_t max_spectra) {
  return sino_power_of_two_up(sino_dispersion_sweep(band, max_dm) + max_spectra + MAX_MULTIPLE);
}

size_t sino_dedisperse_bytes(const SinoBand *band, double max_dm, size_t dm_count,
                             size_t max_spectra) {
  return (size_t)band->nchans * (ring_length(band, max_dm, max_spectra) + dm_count) * sizeof(float);
}

SinoDedisperse *sino_dedisperse_create(SinoQueue *queue, const SinoBand *band, const double *dms,
                                       size_t dm_count, size_t max_spectra, size_t multiple,
                                       SinoError *error) {
  size_t nchans = (size_t)band->nchans;
  SinoDedisperse *plan = sino_calloc(1, sizeof *plan, error);
  uint32_t *delays = sino_calloc(dm_count * nchans, sizeof *delays, error);
  if (plan && delays) {
    for (size_t i = 0; i < dm_count * nchans; i++)
      delays[i] = (uint32_t)delay_samples(band, (int)(i % nchans), dms[i / nchans]);
    *plan = (SinoDedisperse){.queue = queue,
                             .nchans = nchans,
                             .dm_count = dm_count,
                             .ring_length = ring_length(band, dms[dm_count - 1], max_spectra),
                             .sweep = sino_dispersion_sweep(band, dms[dm_count - 1]),
                             .max_spectra = max_spectra,
                             .multiple = multiple};
    plan->delays = sino_queue_alloc_copy(queue, delays, dm_count * nchans * sizeof *delays, error);
    plan->ring =
        sino_device_alloc(queue->device, nchans * plan->ring_length * sizeof(float), error);
  }
  free(delays);
  if (plan && plan->delays && plan->ring)
    return plan;
  sino_dedisperse_destroy(plan);
  return NULL;
}

void sino_dedisperse_destroy(SinoDedisperse *plan) {
  if (plan && plan->queue) {
    sino_device_free(plan->queue->device, plan->ring);
    sino_device_free(plan->queue->device, plan->delays);
  }
  free(plan);
}

size_t sino_dedisperse_yield(const SinoDedisperse *plan, size_t spectra) {
  uint64_t taken = plan->taken + spectra;
  return taken > plan->sweep
             ? (size_t)(taken - plan->sweep - plan->given) / plan->multiple * plan->multiple
             : 0;
}

static void append(SinoDedisperse *plan, const float *channels, size_t spectra) {
  for (size_t done = 0; done < spectra;) {
    size_t at = (size_t)((plan->taken + done) % plan->ring_length);
    size_t count = SINO_MIN(spectra - done, plan->ring_length - at);
    if (channels)
      sino_queue_copy(plan->queue, plan->ring + at, plan->ring_length * sizeof(float),
                      channels + done, spectra * sizeof(float), count * sizeof(float),
                      plan->nchans);
    else
      for (size_t channel = 0; channel < plan->nchans; channel++)
        sino_queue_clear(plan->queue, plan->ring + channel * plan->ring_length + at,
                         count * sizeof(float));
    done += count;
  }
  plan->taken += spectra;
}

bool sino_dedisperse_run(SinoDedisperse *plan, const float *channels, size_t spectra, float *series,
                         SinoError *error) {
  if (spectra > plan->max_spectra)
    return SINO_REFUSE(error, "a block of %zu spectra exceeds the %zu that were planned.", spectra,
                       plan->max_spectra);
  SinoDedisperseBlock block = {.ring = plan->ring,
                               .ring_length = plan->ring_length,
                               .delays = plan->delays,
                               .nchans = plan->nchans,
                               .dm_count = plan->dm_count,
                               .scale = 1 / sqrtf((float)plan->nchans),
                               .first = (size_t)(plan->given % plan->ring_length),
                               .samples = sino_dedisperse_yield(plan, spectra)};
  block.series = series;
  append(plan, channels, spectra);
  if (block.samples)
    SINO_PICK(plan->queue, sino_dedisperse)(plan->queue, &block);
  plan->given += block.samples;
  return sino_queue_check(plan->queue, error);
}
