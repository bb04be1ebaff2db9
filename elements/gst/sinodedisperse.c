/* Takes channels, and gives a series for each trial DM. Every sample that came in goes out: the
 * last, whose lower channels never came, are summed over the rest. A shard sums every DM, so that
 * its series are those of a single run, and keeps its own. */
#include "gst/elements.h"

typedef struct {
  SinoDedisperse *plan;
  uint64_t given;
} State;

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const GArray *dms = stage->plan->pulsar.all_dms;
  SinoTrials trials = {&stage->observation->stream.radio.band,
                       (const double *)dms->data,
                       dms->len,
                       stage->plan->block,
                       stage->plan->pulsar.series.downsample,
                       stage->plan->pulsar.may_share};
  state->plan = sino_dedisperse_create(stage->queue, &trials, error);
  if (state->plan)
    sino_job_report(stage->job, "dedispersion",
                    sino_dedisperse_shares(state->plan) ? "subbands" : "direct");
  return state->plan != NULL;
}

static bool advance(SinoStage *stage, const float *channels, size_t spectra, SinoError *error) {
  State *state = stage->state;
  SinoSeriesFormat format = stage->plan->pulsar.series;
  size_t dms = stage->plan->pulsar.dms->len, samples = sino_dedisperse_yield(state->plan, spectra);
  SinoTag tag = {.first = state->given, .count = samples / format.downsample};
  if (!samples)
    return sino_dedisperse_run(state->plan, channels, spectra, NULL, error);
  /* A window keeps these blocks. A slow pipe's short ones must not each hold a full block's room.
   */
  g_autoptr(GstBuffer) output = NULL;
  void *kept =
      sino_stage_write(stage, tag.count * dms * format.sample_bytes,
                       sino_power_of_two_up(tag.count) * dms * format.sample_bytes, &output, error);
  size_t all_dms = stage->plan->pulsar.all_dms->len;
  bool packs = format.downsample > 1 || format.sample_bytes == 1 || dms < all_dms;
  float *series =
      packs ? sino_queue_workspace(stage->queue, samples * all_dms * sizeof(float), error) : kept;
  state->given += tag.count;
  return kept && series && sino_dedisperse_run(state->plan, channels, spectra, series, error) &&
         (!packs ||
          sino_series_pack(stage->queue, format, series + stage->plan->pulsar.first_dm * samples,
                           tag.count * dms, kept, error)) &&
         sino_stage_push(stage, g_steal_pointer(&output), &tag);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  const float *channels = sino_stage_read(stage, buffer, error);
  return channels && advance(stage, channels, tag->count, error);
}

static bool drain(SinoStage *stage, SinoError *error) {
  const GArray *dms = stage->plan->pulsar.all_dms;
  size_t sweep = sino_dispersion_sweep(&stage->observation->stream.radio.band,
                                       g_array_index(dms, double, dms->len - 1));
  sweep += stage->plan->pulsar.series.downsample - 1;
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
    .is_urgent = true,
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
