/* Takes a window's candidates, and gives the detections that then stand, with a report of each one
 * that is new, updated or retracted. Counts windows and detections. */
#include "formats/pictures.h"
#include "formats/sigproc.h"
#include "gst/elements.h"
#include "gst/rolling.h"
#include "job/tracker.h"
#include "pulsar/excise.h"
#include "pulsar/sift.h"

/* Each is a window long, in host memory. */
enum { MAX_SAVED_SERIES = 8 };

typedef struct {
  SinoTracker *tracker;
  SinoBands *bands;
  SinoClimb *climb;
  size_t band_samples;
  bool has_doubted, has_told_frame, has_told_interference;
  const SinoTag *window; /* being sifted */
  double birdies_hz[SINO_MAX_BIRDIES];
  SinoSifted sifted;
} State;

static bool load_series(void *user, size_t dm_index, float *series, SinoError *error) {
  SinoStage *stage = user;
  return sino_window_gather(stage, ((State *)stage->state)->window, dm_index, series, error);
}

static bool prepare(SinoStage *stage, const SinoLadder *ladder, SinoError *error) {
  State *state = stage->state;
  if (state->band_samples == ladder->samples)
    return true;
  sino_bands_destroy(state->bands);
  g_clear_pointer(&state->climb, sino_climb_destroy);
  state->band_samples = ladder->samples;
  state->bands = sino_bands_create(stage->queue, ladder->samples, ladder->tsamp_s, error);
  if (state->bands && ladder->candidates)
    state->climb = sino_climb_create(stage->queue, &ladder->bounds.orbit,
                                     sino_bands_span_s(state->bands), error);
  return state->bands && (state->climb || !ladder->candidates);
}

static SinoCleaning read_cleaning(SinoStage *stage) {
  State *state = stage->state;
  SinoCleaned cleaned = sino_job_cleaned(stage->job);
  for (size_t i = 0; i < cleaned.birdies.count; i++)
    state->birdies_hz[i] = cleaned.birdies.at[i].hz;
  return (SinoCleaning){cleaned.zero_dm == SINO_ZERO_DM_ALL, state->birdies_hz,
                        cleaned.birdies.count,
                        (double)stage->plan->block * stage->plan->seconds_each};
}

static bool sift(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  size_t count = gst_buffer_get_size(buffer) / sizeof(SinoCandidate);
  state->sifted.found = state->sifted.missed = state->sifted.climbed = state->sifted.set_aside = 0;
  if (!count)
    return true;
  if (!prepare(stage, tag->ladder, error))
    return false;
  g_autofree SinoCandidate *candidates = g_new(SinoCandidate, count);
  gst_buffer_extract(buffer, 0, candidates, count * sizeof *candidates);
  state->window = tag;
  const SinoRadioStream *radio = &stage->observation->stream.radio;
  SinoSift task = {state->bands,         state->climb,
                   load_series,          stage,
                   &tag->ladder->bounds, !radio->barycentric,
                   &radio->band,         (const double *)stage->plan->pulsar.dms->data,
                   read_cleaning(stage), stage->plan->pulsar.dms->len};
  return sino_sift(&task, candidates, count, &state->sifted, error);
}

static GBytes *series_header(const SinoStage *stage, const SinoTag *tag, size_t dm_index) {
  SinoRadioStream radio = stage->observation->stream.radio;
  const SinoBand *band = &stage->observation->stream.radio.band;
  double tsamp_s = tag->ladder->tsamp_s;
  radio.samples = (SinoSampleFormat){1, 32, false, 1, 1};
  radio.band.nchans = 1;
  radio.band.tsamp_s = tsamp_s;
  if (band->nchans > 1 && band->foff_mhz > 0) /* times are those of the highest channel */
    radio.band.fch1_mhz += (band->nchans - 1) * band->foff_mhz;
  radio.spectra = tag->count;
  radio.start = sino_mjd_plus(isnan(radio.start.fraction) ? (SinoMjd){0} : radio.start,
                              (double)tag->first * tsamp_s);
  radio.dm = g_array_index(stage->plan->pulsar.dms, double, dm_index);
  return sino_sigproc_header(&radio);
}

static GBytes *series_file(SinoStage *stage, const SinoTag *tag, size_t dm_index,
                           SinoError *error) {
  float *series = sino_bands_input(((State *)stage->state)->bands);
  g_autoptr(GBytes) header = series_header(stage, tag, dm_index);
  size_t header_bytes = g_bytes_get_size(header), bytes = tag->count * sizeof *series;
  g_autofree char *file = g_malloc(header_bytes + bytes);
  memcpy(file, g_bytes_get_data(header, NULL), header_bytes);
  return sino_window_gather(stage, tag, dm_index, series, error) &&
                 sino_queue_download(stage->queue, file + header_bytes, series, bytes, error)
             ? g_bytes_new_take(g_steal_pointer(&file), header_bytes + bytes)
             : NULL;
}

static bool attach_series(SinoStage *stage, const SinoTag *tag, GPtrArray *reports,
                          SinoError *error) {
  const SinoSifted *sifted = &((State *)stage->state)->sifted;
  for (size_t i = 0; i < MIN(sifted->found, MAX_SAVED_SERIES); i++) {
    SinoReport *report = reports->pdata[i];
    report->series = series_file(stage, tag, sifted->pulsars[i].candidate.dm_index, error);
    if (!report->series)
      return false;
  }
  return true;
}

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const SinoOptionValue *at = sino_job_settings(stage->job)->at;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  state->tracker = sino_tracker_new(stage->observation, at[SINO_SET_SITE].text,
                                    at[SINO_SET_KNOWN].text, warnings, error);
  sino_link_warn(stage->link, warnings);
  return state->tracker != NULL;
}

static void warn_of_frame(SinoStage *stage, GPtrArray *warnings) {
  const SinoRadioStream *radio = &stage->observation->stream.radio;
  bool has_site = sino_job_settings(stage->job)->at[SINO_SET_SITE].text != NULL;
  if (sino_has_sightline(radio) && !has_site)
    sino_warn(warnings, "the telescope's site is not known, so barycentric results take the "
                        "geocentre and have wider errors. Give --site.");
  if (!sino_has_sightline(radio) && !radio->barycentric && has_site)
    sino_warn(warnings, "results stay topocentric: --site needs a position, and a start from 1972 "
                        "to 2099. Give --ra, --dec and --tstart.");
}

static GBytes *list_tracks(const SinoSifted *sifted) {
  SinoOrbit orbits[SINO_MAX_PULSARS];
  for (size_t i = 0; i < sifted->found; i++)
    orbits[i] = sifted->pulsars[i].fit.orbit;
  return g_bytes_new(orbits, sifted->found * sizeof *orbits);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  if (!sift(stage, buffer, tag, error))
    return false;
  size_t found = state->sifted.found, before = sino_tracker_count(state->tracker);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (found && !state->has_told_frame) {
    warn_of_frame(stage, warnings);
    state->has_told_frame = true;
  }
  if (state->sifted.set_aside && !state->has_told_interference) {
    sino_warn(warnings,
              "signals that are strongest at DM 0, narrow-band or on a birdie, as one at %.4f Hz "
              "is, are taken for "
              "interference and listed in candidates.jsonl.",
              state->sifted.misses->candidate.orbit.f0_hz);
    state->has_told_interference = true;
  }
  if (found + state->sifted.set_aside == SINO_MAX_PULSARS)
    sino_warn(warnings, "a window holds %d signals or more. Only that many are reported.",
              SINO_MAX_PULSARS);
  for (const SinoPulsar *pulsar = state->sifted.pulsars; pulsar < state->sifted.pulsars + found;
       pulsar++)
    if (pulsar->is_doubtful && pulsar->kind != SINO_ORBIT_NONE && !state->has_doubted) {
      sino_warn(
          warnings,
          "no circular orbit within the bounds fits the signal at %.4f Hz well. It may be "
          "eccentric, or need a wider --pb, --a1-max or --companion-max.",
          sino_orbit_frequency_hz(&pulsar->fit.orbit,
                                  0.5 * (double)tag->count * stage->plan->pulsar.ladder->tsamp_s));
      state->has_doubted = true;
    }
  sino_link_warn(stage->link, warnings);

  g_autoptr(GPtrArray) reports =
      sino_tracker_update(state->tracker, tag->first, tag->count, state->sifted.pulsars, found);
  for (size_t i = 0; i < found; i++) {
    SinoReport *report = reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    report->picture = sino_draw_pulsar(&state->sifted.pulsars[i], record, stage->plan->pulsar.dms);
  }
  if (sino_job_settings(stage->job)->at[SINO_SET_SAVE_SERIES].value != 0 &&
      !attach_series(stage, tag, reports, error))
    return false;
  sino_job_add(stage->job, SINO_COUNTED_WINDOWS, 1);
  sino_job_add(stage->job, SINO_COUNTED_CLIMBS, (int64_t)state->sifted.climbed);
  sino_job_add(stage->job, SINO_COUNTED_DETECTIONS,
               (int64_t)sino_tracker_count(state->tracker) - (int64_t)before);
  g_autoptr(GBytes) near_misses = sino_tracker_near_misses(
      state->tracker, tag->first, tag->count, state->sifted.misses, state->sifted.missed);
  g_autoptr(GBytes) tracks = list_tracks(&state->sifted);
  g_autofree char *lines = sino_tracker_lines(state->tracker);
  return sino_stage_push(stage,
                         *lines ? gst_buffer_new_memdup(lines, strlen(lines)) : gst_buffer_new(),
                         &(SinoTag){.first = tag->first,
                                    .count = tag->count,
                                    .reports = reports,
                                    .near_misses = near_misses,
                                    .excerpt = tag->excerpt,
                                    .tracks = tracks,
                                    .peaks = tag->peaks});
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_bands_destroy(state->bands);
  sino_climb_destroy(state->climb);
  g_clear_pointer(&state->tracker, sino_tracker_free);
}

const SinoStageType sino_refine_type = {
    .info = {"sinorefine", "Candidate refiner", "Filter/Analyzer",
             "Sifts candidates, fits and folds each pulsar, and follows it from window to window",
             SINO_CAPS_CANDIDATES, SINO_CAPS_DETECTIONS, SINO_OF_REFINE, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
