/* Takes raw spectra, and gives levelled channels. Counts masked samples. */
#include "gst/elements.h"

/* Longer than any pulsar's period, so that levelling leaves its pulses alone. */
#define LEVEL_MEMORY_S 30.0

typedef struct {
  SinoClean *clean;
} State;

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  state->clean = sino_clean_create(stage->queue, &stage->observation->stream.radio.samples,
                                   (size_t)(LEVEL_MEMORY_S / stage->plan->seconds_each), error);
  return state->clean != NULL;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  size_t spectrum_bytes = (size_t)stage->observation->stream.radio.band.nchans * sizeof(float);
  g_autoptr(GstBuffer) output = NULL;
  const void *raw = sino_stage_read(stage, buffer, error);
  float *channels = sino_stage_write(stage, tag->count * spectrum_bytes,
                                     stage->plan->block * spectrum_bytes, &output, error);
  return raw && channels && sino_clean_run(state->clean, raw, tag->count, channels, error) &&
         sino_stage_push(stage, g_steal_pointer(&output), tag);
}

static bool drain(SinoStage *stage, SinoError *error) {
  uint64_t masked = 0, samples = sino_job_counted(stage->job, SINO_COUNTED_READ) *
                                 (uint64_t)stage->observation->stream.radio.band.nchans;
  if (!sino_clean_masked(((State *)stage->state)->clean, &masked, error))
    return false;
  sino_job_add(stage->job, SINO_COUNTED_MASKED, (int64_t)masked);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (masked > samples / 2)
    sino_warn(warnings, "%.0f%% of %s is constant or not finite, and was given no weight.",
              100 * (double)masked / (double)samples, stage->observation->stream.name);
  sino_link_warn(stage->link, warnings);
  return true;
}

static void end(SinoStage *stage) {
  sino_clean_destroy(((State *)stage->state)->clean);
}

const SinoStageType sino_clean_type = {
    .info = {"sinoclean", "Spectrum cleaner", "Filter",
             "Unpacks spectra, levels each channel, and gives lost data no weight",
             SINO_CAPS_SPECTRA, SINO_CAPS_CHANNELS, 0, sizeof(State)},
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
