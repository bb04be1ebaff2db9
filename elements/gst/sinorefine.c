/* Takes a window's candidates, and gives the detections that then stand, with a report of each one
 * that is new, updated or retracted. Counts windows and detections. */
#include "formats/pictures.h"
#include "gst/elements.h"
#include "gst/rolling.h"
#include "job/tracker.h"
#include "pulsar/sift.h"

typedef struct {
  SinoTracker *tracker;
  SinoBands *bands;
  size_t band_samples;
  bool has_doubted;
  const SinoTag *window; /* being sifted */
  SinoPulsar pulsars[SINO_MAX_PULSARS];
} State;

static bool load_series(void *user, size_t dm_index, float *series, SinoError *error) {
  SinoStage *stage = user;
  return sino_window_gather(stage, ((State *)stage->state)->window, dm_index, series, error);
}

static bool sift(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, size_t *found,
                 SinoError *error) {
  State *state = stage->state;
  size_t count = gst_buffer_get_size(buffer) / sizeof(SinoCandidate);
  if (!count)
    return true;
  if (state->band_samples != tag->count) {
    sino_bands_destroy(state->bands);
    state->bands = sino_bands_create(stage->queue, tag->count, stage->plan->seconds_each, error);
    state->band_samples = tag->count;
  }
  g_autofree SinoCandidate *candidates = g_new(SinoCandidate, count);
  gst_buffer_extract(buffer, 0, candidates, count * sizeof *candidates);
  state->window = tag;
  SinoSift task = {state->bands, load_series, stage, tag->ladder->bounds.orbit,
                   !stage->observation->stream.radio.barycentric};
  return state->bands &&
         sino_sift(&task, candidates, count, state->pulsars, SINO_MAX_PULSARS, found, error);
}

static bool begin(SinoStage *stage, SinoError *error) {
  (void)error;
  ((State *)stage->state)->tracker = sino_tracker_new(stage->observation);
  return true;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  size_t found = 0, before = sino_tracker_count(state->tracker);
  if (!sift(stage, buffer, tag, &found, error))
    return false;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (found == SINO_MAX_PULSARS)
    sino_warn(warnings, "a window holds %d signals or more. Only that many are reported.",
              SINO_MAX_PULSARS);
  for (const SinoPulsar *pulsar = state->pulsars; pulsar < state->pulsars + found; pulsar++)
    if (pulsar->is_doubtful && pulsar->kind != SINO_ORBIT_NONE && !state->has_doubted) {
      sino_warn(warnings,
                "no circular orbit within the bounds fits the signal at %.4f Hz well. It may be "
                "eccentric, or need a wider --pb, --a1-max or --companion-max.",
                sino_orbit_frequency_hz(&pulsar->fit.orbit,
                                        0.5 * (double)tag->count * stage->plan->seconds_each));
      state->has_doubted = true;
    }
  sino_link_warn(stage->link, warnings);

  g_autoptr(GPtrArray) reports =
      sino_tracker_update(state->tracker, tag->first, tag->count, state->pulsars, found);
  for (size_t i = 0; i < found; i++) {
    SinoReport *report = reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    report->picture = sino_draw_pulsar(&state->pulsars[i], record);
  }
  sino_job_add(stage->job, SINO_COUNTED_WINDOWS, 1);
  sino_job_add(stage->job, SINO_COUNTED_DETECTIONS,
               (int64_t)sino_tracker_count(state->tracker) - (int64_t)before);
  g_autofree char *lines = sino_tracker_lines(state->tracker);
  return sino_stage_push(stage,
                         *lines ? gst_buffer_new_memdup(lines, strlen(lines)) : gst_buffer_new(),
                         &(SinoTag){.first = tag->first, .count = tag->count, .reports = reports});
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_bands_destroy(state->bands);
  sino_tracker_free(state->tracker);
}

const SinoStageType sino_refine_type = {
    .info = {"sinorefine", "Candidate refiner", "Filter/Analyzer",
             "Sifts candidates, fits and folds each pulsar, and follows it from window to window",
             SINO_CAPS_CANDIDATES, SINO_CAPS_DETECTIONS, 0, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
