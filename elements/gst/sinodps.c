/* Keeps the rolling window of dedispersed series. At each hop it gives the window's dynamic power
 * spectrum for each DM and each rung of the ladder in turn, and then an empty buffer that ends the
 * window. Each refers to the series. Counts the samples that reach it. */
#include "gst/elements.h"
#include "gst/rolling.h"

typedef struct {
  SinoRolling rolling;
  float *series; /* device memory, for one DM of a window */
  SinoLadder *ladder;
  SinoSpectrum *spectra[SINO_MAX_RUNGS];
} State;

static void forget_ladder(State *state) {
  for (size_t rung = 0; rung < SINO_MAX_RUNGS; rung++)
    g_clear_pointer(&state->spectra[rung], sino_spectrum_destroy);
  g_clear_pointer(&state->ladder, sino_ladder_unref);
}

/* A merge has its peaks already, and needs only the series. */
static size_t rungs_of(SinoStage *stage, const SinoLadder *ladder) {
  return sino_job_settings(stage->job)->at[SINO_SET_SHARDS].given ? 0 : ladder->rung_count;
}

/* A window that is still filling has a ladder of its own. */
static bool prepare(SinoStage *stage, size_t samples, SinoError *error) {
  State *state = stage->state;
  SinoLadder *full = stage->plan->pulsar.ladder;
  if (state->ladder && state->ladder->samples == samples)
    return true;
  forget_ladder(state);
  state->ladder = samples == full->samples
                      ? sino_ladder_ref(full)
                      : sino_ladder_new(&full->bounds, samples, full->tsamp_s, error);
  for (size_t rung = 0; state->ladder && rung < rungs_of(stage, state->ladder); rung++) {
    state->spectra[rung] =
        sino_spectrum_create(stage->queue, &state->ladder->rungs[rung].shape, error);
    if (!state->spectra[rung] ||
        !sino_spectrum_zap(state->spectra[rung], &full->bounds.zaps, error))
      return false;
  }
  return state->ladder != NULL;
}

static bool give_spectrum(SinoStage *stage, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  const SinoDpsShape *shape = &tag->ladder->rungs[tag->rung].shape;
  g_autoptr(GstBuffer) output = NULL;
  SinoHalf *power = sino_stage_write(stage, shape->rows * shape->bins * sizeof *power,
                                     stage->plan->pulsar.dps_bytes, &output, error);
  return power && sino_spectrum_power(state->spectra[tag->rung], state->series, power, error) &&
         sino_stage_push(stage, g_steal_pointer(&output), tag);
}

static bool give_window(SinoStage *stage, SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  if (!prepare(stage, tag->count, error))
    return false;
  tag->ladder = state->ladder;
  size_t dms = stage->plan->pulsar.dms->len, rungs = rungs_of(stage, tag->ladder);
  for (tag->dm_index = 0; tag->dm_index < dms && rungs; tag->dm_index++) {
    if (!sino_window_gather(stage, tag, tag->dm_index, state->series, error))
      return false;
    for (tag->rung = 0; tag->rung < rungs; tag->rung++) {
      if (!give_spectrum(stage, tag, error))
        return false;
      sino_job_add(stage->job, SINO_COUNTED_PROGRESS,
                   (int64_t)(SINO_WINDOW_PROGRESS / (dms * rungs)));
    }
  }
  tag->ends_window = true;
  return sino_stage_push(stage, gst_buffer_new(), tag);
}

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  state->series = sino_device_alloc(sino_job_device(stage->job),
                                    stage->plan->pulsar.ladder->samples * sizeof(float), error);
  return state->series != NULL;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  (void)tag;
  return sino_rolling_add(&((State *)stage->state)->rolling, stage, buffer, give_window, error);
}

static bool drain(SinoStage *stage, SinoError *error) {
  return sino_rolling_drain(&((State *)stage->state)->rolling, stage, false, give_window, error);
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  forget_ladder(state);
  sino_rolling_clear(&state->rolling);
  sino_device_free(sino_job_device(stage->job), state->series);
}

const SinoStageType sino_dps_type = {
    .info = {"sinodps", "Dynamic power spectrum", "Filter",
             "Keeps a rolling window of series, and makes its whitened dynamic power spectra",
             SINO_CAPS_SERIES, SINO_CAPS_DPS, SINO_OF_DPS, sizeof(State)},
    .holds_window = true,
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
