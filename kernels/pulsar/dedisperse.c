#include "pulsar/dedisperse.h"
#include "pulsar/subbands.h"

#include <math.h>
#include <stdlib.h>

#define DISPERSION_S_MHZ2 4148.808
enum { MAX_MULTIPLE = 64 };

struct SinoDedisperse {
  SinoQueue *queue;
  SinoSubbands subbands;
  SinoDelayStage stages[2]; /* its own, in device memory */
  float *ring;              /* [channel][ring_length + tail]; sample t is at t modulo the length */
  float *partial;           /* between the stages */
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

size_t sino_dispersion_sweep(const SinoBand *band, double dm) {
  double delay_s = sino_dispersion_delay_s(band, lowest_channel(band), dm);
  return (size_t)fmin(round(delay_s / band->tsamp_s), 0x1p40);
}

double sino_next_dm(const SinoBand *band, double dm, double resolution_s) {
  double sweep_s_per_dm = sino_dispersion_delay_s(band, lowest_channel(band), 1);
  double channel_smear_s = dm * sweep_s_per_dm / band->nchans;
  return dm + 2 * hypot(resolution_s, channel_smear_s) / sweep_s_per_dm;
}

static size_t ring_length(const SinoBand *band, double max_dm, size_t max_spectra) {
  size_t held = sino_dispersion_sweep(band, max_dm) + max_spectra + MAX_MULTIPLE;
  return sino_power_of_two_up(SINO_MAX(held, (size_t)SINO_ROW_TAIL));
}

size_t sino_dedisperse_bytes(const SinoBand *band, double max_dm, size_t dm_count,
                             size_t max_spectra) {
  size_t per_channel =
      ring_length(band, max_dm, max_spectra) + SINO_ROW_TAIL + dm_count + SINO_BUNDLE_WIDTH;
  return sizeof(float) * ((size_t)band->nchans * per_channel +
                          sino_subbands_room(band->nchans, dm_count, max_spectra));
}

static size_t ring_pitch(const SinoDedisperse *plan) {
  return plan->ring_length + SINO_ROW_TAIL;
}

static float *zeros(SinoQueue *queue, size_t count, SinoError *error) {
  float *values = sino_device_alloc(queue->device, count * sizeof *values, error);
  if (values)
    sino_queue_clear(queue, values, count * sizeof *values);
  return values;
}

static bool upload_stage(SinoDedisperse *plan, size_t index, SinoError *error) {
  SinoDelayStage *stage = &plan->stages[index];
  *stage = plan->subbands.stages[index];
  stage->bundles = sino_queue_alloc_copy(plan->queue, stage->bundles,
                                         stage->bundle_count * sizeof(SinoBundle), error);
  stage->delays = sino_queue_alloc_copy(plan->queue, stage->delays,
                                        stage->delay_count * sizeof(uint32_t), error);
  return stage->bundles && stage->delays;
}

double sino_sharing_loss(double tsamp_s, size_t multiple, double width_s) {
  /* Variances, in samples: of the pulse, of a sample's width, of rounding, and of sharing. */
  double own = pow(width_s / tsamp_s, 2) / (8 * M_LN2) + (double)(multiple * multiple + 1) / 12;
  return 1 - pow(own / (own + 0.13), 0.25);
}

SinoDedisperse *sino_dedisperse_create(SinoQueue *queue, const SinoTrials *trials,
                                       SinoError *error) {
  double max_dm = trials->dms[trials->dm_count - 1];
  SinoDedisperse *plan = sino_calloc(1, sizeof *plan, error);
  if (!plan)
    return NULL;
  *plan = (SinoDedisperse){.queue = queue,
                           .nchans = (size_t)trials->band->nchans,
                           .dm_count = trials->dm_count,
                           .ring_length = ring_length(trials->band, max_dm, trials->max_spectra),
                           .sweep = sino_dispersion_sweep(trials->band, max_dm),
                           .max_spectra = trials->max_spectra,
                           .multiple = trials->multiple};
  plan->ring = zeros(queue, plan->nchans * ring_pitch(plan), error);
  bool ok = plan->ring && sino_subbands_make(&plan->subbands, trials, error) &&
            upload_stage(plan, 0, error);
  if (ok && plan->subbands.rows) {
    plan->partial = zeros(queue, plan->subbands.rows * plan->subbands.pitch, error);
    ok = plan->partial && upload_stage(plan, 1, error);
  }
  if (ok)
    return plan;
  sino_dedisperse_destroy(plan);
  return NULL;
}

void sino_dedisperse_destroy(SinoDedisperse *plan) {
  if (!plan)
    return;
  SinoDevice *device = plan->queue->device;
  for (size_t i = 0; i < SINO_COUNT(plan->stages); i++) {
    sino_device_free(device, plan->stages[i].bundles);
    sino_device_free(device, plan->stages[i].delays);
  }
  sino_device_free(device, plan->ring);
  sino_device_free(device, plan->partial);
  sino_subbands_clear(&plan->subbands);
  free(plan);
}

bool sino_dedisperse_shares(const SinoDedisperse *plan) {
  return plan->partial != NULL;
}

const uint32_t *sino_dedisperse_delays(const SinoDedisperse *plan, size_t dm_index) {
  return plan->subbands.delays + dm_index * plan->nchans;
}

size_t sino_dedisperse_yield(const SinoDedisperse *plan, size_t spectra) {
  uint64_t taken = plan->taken + spectra;
  return taken > plan->sweep
             ? (size_t)(taken - plan->sweep - plan->given) / plan->multiple * plan->multiple
             : 0;
}

static void append(SinoDedisperse *plan, const float *channels, size_t spectra) {
  size_t pitch = ring_pitch(plan), pitch_bytes = pitch * sizeof(float);
  for (size_t done = 0; done < spectra;) {
    size_t at = (size_t)((plan->taken + done) % plan->ring_length);
    size_t count = SINO_MIN(spectra - done, plan->ring_length - at);
    if (channels)
      sino_queue_copy(plan->queue, plan->ring + at, pitch_bytes, channels + done,
                      spectra * sizeof(float), count * sizeof(float), plan->nchans);
    else
      for (size_t channel = 0; channel < plan->nchans; channel++)
        sino_queue_clear(plan->queue, plan->ring + channel * pitch + at, count * sizeof(float));
    if (at < SINO_ROW_TAIL)
      sino_queue_copy(plan->queue, plan->ring + plan->ring_length, pitch_bytes, plan->ring,
                      pitch_bytes, SINO_ROW_TAIL * sizeof(float), plan->nchans);
    done += count;
  }
  plan->taken += spectra;
}

/* `whole` goes from the ring to the series. */
static void sum_in_stages(const SinoDedisperse *plan, SinoDelayedSums whole) {
  const SinoSubbands *subbands = &plan->subbands;
  SinoDelayedSums first = whole, second = whole;
  first.outputs = plan->partial, first.output_pitch = subbands->pitch, first.scale = 1;
  second.stage = plan->stages[1], second.first = 0, second.wrap = UINT32_MAX;
  second.inputs = plan->partial, second.input_pitch = subbands->pitch;
  for (size_t done = 0; done < whole.samples; done += subbands->chunk) {
    second.samples = SINO_MIN(subbands->chunk, whole.samples - done);
    second.outputs = whole.outputs + done;
    first.samples = second.samples + subbands->halo;
    first.first = whole.first + (uint32_t)done;
    SINO_PICK(plan->queue, sino_dedisperse)(plan->queue, &first);
    SINO_PICK(plan->queue, sino_dedisperse)(plan->queue, &second);
  }
}

bool sino_dedisperse_run(SinoDedisperse *plan, const float *channels, size_t spectra, float *series,
                         SinoError *error) {
  if (spectra > plan->max_spectra)
    return SINO_REFUSE(error, "a block of %zu spectra exceeds the %zu that were planned.", spectra,
                       plan->max_spectra);
  size_t samples = sino_dedisperse_yield(plan, spectra);
  SinoDelayedSums sums = {.stage = plan->stages[0],
                          .inputs = plan->ring,
                          .input_pitch = ring_pitch(plan),
                          .first = (uint32_t)(plan->given % plan->ring_length),
                          .wrap = (uint32_t)(plan->ring_length - 1),
                          .output_pitch = samples,
                          .samples = samples,
                          .scale = 1 / sqrtf((float)plan->nchans)};
  sums.outputs = series;
  append(plan, channels, spectra);
  if (plan->partial)
    sum_in_stages(plan, sums);
  else if (samples)
    SINO_PICK(plan->queue, sino_dedisperse)(plan->queue, &sums);
  plan->given += samples;
  return sino_queue_check(plan->queue, error);
}
