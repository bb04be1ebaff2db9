/* Takes channels, and gives a series for each trial DM. Every sample that came in goes out: the
 * last, whose lower channels never came, are summed over the rest. */
#include "gst/elements.h"

typedef struct {
  SinoDedisperse *plan;
  uint64_t given;
} State;

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const GArray *dms = stage->plan->pulsar.dms;
  state->plan =
      sino_dedisperse_create(stage->queue, &stage->observation->stream.radio.band,
                             (const double *)dms->data, dms->len, stage->plan->block, error);
  return state->plan != NULL;
}

static bool advance(SinoStage *stage, const float *channels, size_t spectra, SinoError *error) {
  State *state = stage->state;
  SinoTag tag = {.first = state->given, .count = sino_dedisperse_yield(state->plan, spectra)};
  if (!tag.count)
    return sino_dedisperse_run(state->plan, channels, spectra, NULL, error);
  /* A window keeps these blocks. A slow pipe's short ones must not each hold a full block's room.
   */
  size_t sample_bytes = stage->plan->pulsar.dms->len * sizeof(float);
  g_autoptr(GstBuffer) output = NULL;
  float *series = sino_stage_write(stage, tag.count * sample_bytes,
                                   sino_power_of_two_up(tag.count) * sample_bytes, &output, error);
  state->given += tag.count;
  return series && sino_dedisperse_run(state->plan, channels, spectra, series, error) &&
         sino_stage_push(stage, g_steal_pointer(&output), &tag);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  const float *channels = sino_stage_read(stage, buffer, error);
  return channels && advance(stage, channels, tag->count, error);
}

static bool drain(SinoStage *stage, SinoError *error) {
  const GArray *dms = stage->plan->pulsar.dms;
  size_t sweep = sino_dispersion_sweep(&stage->observation->stream.radio.band,
                                       g_array_index(dms, double, dms->len - 1));
  for (size_t done = 0; done < sweep; done += stage->plan->block)
    if (!advance(stage, NULL, MIN(sweep - done, stage->plan->block), error))
      return false;
  return true;
}

static void end(SinoStage *stage) {
  sino_dedisperse_destroy(((State *)stage->state)->plan);
}

const SinoStageType sino_dedisperse_type = {
    .info = {"sinodedisperse", "Dedisperser", "Filter",
             "Sums channels along the dispersion curve of each trial DM", SINO_CAPS_CHANNELS,
             SINO_CAPS_SERIES, SINO_OF_DEDISPERSE, sizeof(State)},
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
