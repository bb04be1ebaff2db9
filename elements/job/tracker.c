#include "job/tracker.h"
#include "pulsar/significance.h"

#include <math.h>

typedef struct {
  JsonObject *record;
  uint64_t first; /* of the last window that found it */
  double middle_hz, span_s, sigma;
  bool seen; /* in the window at hand */
} Standing;

struct SinoTracker {
  const SinoObservation *observation;
  GArray *standing;
};

static void clear_standing(gpointer data) {
  json_object_unref(((Standing *)data)->record);
}

static void free_report(gpointer data) {
  SinoReport *report = data;
  g_free(report->id);
  g_free(report->json);
  g_clear_pointer(&report->picture, g_bytes_unref);
  g_clear_pointer(&report->par, g_bytes_unref);
  g_free(report);
}

SinoTracker *sino_tracker_new(const SinoObservation *observation) {
  SinoTracker *tracker = g_new(SinoTracker, 1);
  *tracker = (SinoTracker){observation, g_array_new(FALSE, TRUE, sizeof(Standing))};
  g_array_set_clear_func(tracker->standing, clear_standing);
  return tracker;
}

void sino_tracker_free(SinoTracker *tracker) {
  g_array_unref(tracker->standing);
  g_free(tracker);
}

/* Half the step to the next trial, which is all that the search itself tells. */
static double dm_error(const GArray *dms, size_t index) {
  if (dms->len < 2)
    return NAN;
  size_t low = SINO_MIN(index, dms->len - 2);
  return 0.5 * (g_array_index(dms, double, low + 1) - g_array_index(dms, double, low));
}

static SinoMjd start_of(const SinoObservation *observation) {
  SinoMjd start = observation->stream.radio.start;
  return isnan(start.fraction) ? (SinoMjd){0} : start;
}

static void describe_pulsar(const SinoObservation *observation, const SinoPulsar *pulsar,
                            double start_s, double span_s, JsonObject *record) {
  static const char *const kinds[] = {"none", "partial", "measured"};
  const SinoRadioStream *radio = &observation->stream.radio;
  const GArray *dms = observation->plan.pulsar.dms;
  SinoMjd start = start_of(observation);
  SinoOrbit orbit = pulsar->fit.orbit, error = pulsar->fit.error;
  if (pulsar->kind == SINO_ORBIT_NONE) {
    orbit = (SinoOrbit){sino_orbit_frequency_hz(&orbit, 0.5 * span_s), NAN, NAN, NAN};
    error = (SinoOrbit){pulsar->fit.middle_error_hz, NAN, NAN, NAN};
  }
  sino_json_number(record, "window_start_s", start_s);
  sino_json_number(record, "window_end_s", start_s + span_s);
  sino_json_number(record, "window_start_mjd", sino_mjd_after(start, start_s));
  sino_json_number(record, "window_end_mjd", sino_mjd_after(start, start_s + span_s));
  sino_json_number(record, "sigma", sino_sigma(pulsar->candidate.log_expected));
  sino_json_number(record, "f0_hz", orbit.f0_hz);
  sino_json_number(record, "f0_err_hz", error.f0_hz);
  sino_json_number(record, "epoch_mjd", sino_mjd_after(start, start_s + 0.5 * span_s));
  sino_json_text(record, "orbit", kinds[pulsar->kind]);
  sino_json_number(record, "pb_s", orbit.pb_s);
  sino_json_number(record, "pb_err_s", error.pb_s);
  sino_json_number(record, "a1_lts", orbit.a1_lts);
  sino_json_number(record, "a1_err_lts", error.a1_lts);
  sino_json_number(record, "tasc_mjd", sino_mjd_after(start, start_s + orbit.tasc_s));
  sino_json_number(record, "tasc_err_s", error.tasc_s);
  sino_json_number(record, "misfit", pulsar->fit.misfit);
  sino_json_number(record, "dm", g_array_index(dms, double, pulsar->candidate.dm_index));
  sino_json_number(record, "dm_err", dm_error(dms, pulsar->candidate.dm_index));
  sino_json_number(record, "folded_snr", pulsar->fold.snr);
  sino_json_count(record, "harmonics", (uint64_t)pulsar->fold.harmonics);
  sino_json_text(record, "time_frame", radio->barycentric ? "barycentric" : "topocentric");
  sino_radio_describe_pointing(radio, record);
}

static JsonObject *next_record(const SinoTracker *tracker, JsonObject *before, const char *state) {
  JsonObject *record = json_object_new();
  g_autofree char *id = g_uuid_string_random();
  sino_json_text(record, "type", "pulsar");
  sino_json_text(record, "id", id);
  if (before)
    sino_json_copy_members(record, before);
  sino_json_count(record, "revision",
                  before ? (uint64_t)json_object_get_int_member(before, "revision") + 1 : 1);
  sino_json_text(record, "state", state);
  sino_json_text(record, "observation", tracker->observation->id);
  sino_json_utc(record, "utc");
  return record;
}

/* The nearest in frequency that an orbit within bounds could have moved here, or a new one. */
static Standing *match(SinoTracker *tracker, double middle_hz, double span_s) {
  const SinoOrbitBounds *bounds = &tracker->observation->plan.pulsar.ladder->bounds.orbit;
  double swing = 2 * SINO_PI * sino_orbit_a1_limit_lts(bounds, bounds->pb_low_s) / bounds->pb_low_s;
  Standing *nearest = NULL;
  for (guint i = 0; i < tracker->standing->len; i++) {
    Standing *old = &g_array_index(tracker->standing, Standing, i);
    double distance_hz = fabs(old->middle_hz - middle_hz);
    bool near = distance_hz < 2.5 * swing * middle_hz + 2 / fmin(span_s, old->span_s);
    if (near && !old->seen && (!nearest || distance_hz < fabs(nearest->middle_hz - middle_hz)))
      nearest = old;
  }
  if (nearest)
    return nearest;
  g_array_set_size(tracker->standing, tracker->standing->len + 1);
  return &g_array_index(tracker->standing, Standing, tracker->standing->len - 1);
}

static void report(GPtrArray *reports, JsonObject *record) {
  SinoReport *entry = g_new0(SinoReport, 1);
  entry->id = g_strdup(json_object_get_string_member(record, "id"));
  entry->json = sino_json_print(record, FALSE);
  g_ptr_array_add(reports, entry);
}

static int most_significant_first(gconstpointer a, gconstpointer b) {
  double left = ((const Standing *)a)->sigma, right = ((const Standing *)b)->sigma;
  return (left < right) - (left > right);
}

GPtrArray *sino_tracker_update(SinoTracker *tracker, uint64_t first, size_t samples,
                               const SinoPulsar *pulsars, size_t count) {
  GPtrArray *reports = g_ptr_array_new_with_free_func(free_report);
  double tsamp_s = tracker->observation->plan.pulsar.ladder->tsamp_s,
         span_s = (double)samples * tsamp_s;
  for (const SinoPulsar *pulsar = pulsars; pulsar < pulsars + count; pulsar++) {
    double middle_hz = sino_orbit_frequency_hz(&pulsar->fit.orbit, 0.5 * span_s);
    Standing *entry = match(tracker, middle_hz, span_s);
    JsonObject *record = next_record(tracker, entry->record, entry->record ? "updated" : "new");
    describe_pulsar(tracker->observation, pulsar, (double)first * tsamp_s, span_s, record);
    g_clear_pointer(&entry->record, json_object_unref);
    *entry = (Standing){
        record, first, middle_hz, span_s, json_object_get_double_member(record, "sigma"), true};
    report(reports, record);
  }
  for (guint i = tracker->standing->len; i--;) {
    Standing *entry = &g_array_index(tracker->standing, Standing, i);
    bool refuted = !entry->seen && first <= entry->first;
    entry->seen = false;
    if (refuted) {
      g_autoptr(JsonObject) record = next_record(tracker, entry->record, "retracted");
      report(reports, record);
      g_array_remove_index(tracker->standing, i);
    }
  }
  g_array_sort(tracker->standing, most_significant_first);
  return reports;
}

char *sino_tracker_lines(const SinoTracker *tracker) {
  GString *lines = g_string_new(NULL);
  for (guint i = 0; i < tracker->standing->len; i++) {
    g_autofree char *line =
        sino_json_print(g_array_index(tracker->standing, Standing, i).record, FALSE);
    g_string_append_printf(lines, "%s\n", line);
  }
  return g_string_free(lines, FALSE);
}

size_t sino_tracker_count(const SinoTracker *tracker) {
  return tracker->standing->len;
}

GBytes *sino_tracker_near_misses(const SinoTracker *tracker, uint64_t first, size_t samples,
                                 const SinoCandidate *candidates, size_t count) {
  const SinoObservation *observation = tracker->observation;
  double tsamp_s = observation->plan.pulsar.ladder->tsamp_s, start_s = (double)first * tsamp_s;
  GString *lines = g_string_new(NULL);
  for (const SinoCandidate *candidate = candidates; candidate < candidates + count; candidate++) {
    g_autoptr(JsonObject) record = json_object_new();
    sino_json_number(record, "expected", exp(candidate->log_expected));
    sino_json_number(record, "f0_hz", candidate->orbit.f0_hz);
    sino_json_number(record, "pb_s", candidate->orbit.pb_s);
    sino_json_number(record, "a1_lts", candidate->orbit.a1_lts);
    sino_json_number(record, "tasc_mjd",
                     sino_mjd_after(start_of(observation), start_s + candidate->orbit.tasc_s));
    sino_json_number(record, "dm",
                     g_array_index(observation->plan.pulsar.dms, double, candidate->dm_index));
    sino_json_number(record, "folded_snr", sqrt(2 * candidate->excess));
    sino_json_count(record, "harmonics", (uint64_t)candidate->harmonics);
    sino_json_number(record, "window_start_s", start_s);
    sino_json_number(record, "window_end_s", start_s + (double)samples * tsamp_s);
    g_autofree char *line = sino_json_print(record, FALSE);
    g_string_append_printf(lines, "%s\n", line);
  }
  return g_string_free_to_bytes(lines);
}
