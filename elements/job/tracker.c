#include "job/tracker.h"
#include "formats/catalogue.h"
#include "formats/par.h"
#include "pulsar/significance.h"

#include <math.h>

typedef struct {
  JsonObject *record;
  uint64_t first; /* of the last window that found it */
  double middle_hz, span_s;
  SinoZap extent;
  bool seen; /* in the window at hand */
} Standing;

struct SinoTracker {
  const SinoObservation *observation;
  SinoSite site;
  char *site_name; /* NULL if the geocentre stands for it */
  GArray *known;   /* may be NULL */
  GArray *standing;
};

static void clear_standing(gpointer data) {
  json_object_unref(((Standing *)data)->record);
}

SinoTracker *sino_tracker_new(const SinoObservation *observation, const char *site,
                              const char *known, GPtrArray *warnings, SinoError *error) {
  SinoSite place = {{0}};
  if (site && !sino_parse_site(site, &place, error))
    return NULL;
  GArray *pulsars = known ? sino_catalogue_load(known, warnings, error) : NULL;
  if (known && !pulsars)
    return NULL;
  SinoTracker *tracker = g_new(SinoTracker, 1);
  *tracker = (SinoTracker){observation, place, g_strdup(site), pulsars,
                           g_array_new(FALSE, TRUE, sizeof(Standing))};
  g_array_set_clear_func(tracker->standing, clear_standing);
  return tracker;
}

void sino_tracker_free(SinoTracker *tracker) {
  g_array_unref(tracker->standing);
  g_clear_pointer(&tracker->known, g_array_unref);
  g_free(tracker->site_name);
  g_free(tracker);
}

static double dm_of(const GArray *dms, const SinoPulsar *pulsar) {
  return pulsar->has_dm ? pulsar->dm.dm : g_array_index(dms, double, pulsar->candidate.dm_index);
}

/* Two trials are too few for a fit, and tell only which is nearer. */
static double dm_error(const GArray *dms, const SinoPulsar *pulsar) {
  if (pulsar->has_dm)
    return pulsar->dm.error;
  return dms->len < 2 ? NAN : 0.5 * (g_array_index(dms, double, 1) - g_array_index(dms, double, 0));
}

static SinoMjd start_of(const SinoObservation *observation) {
  SinoMjd start = observation->stream.radio.start;
  return isnan(start.fraction) ? (SinoMjd){0} : start;
}

/* A pulsar in one frame. Times count from the window's start, and what is not known is NaN. */
typedef struct {
  SinoOrbit orbit, error;
  double epoch_s;
} Solution;

static Solution as_seen(const SinoPulsar *pulsar, double span_s) {
  const SinoFit *fit = &pulsar->fit;
  if (pulsar->kind != SINO_ORBIT_NONE)
    return (Solution){fit->orbit, fit->error, 0.5 * span_s};
  return (Solution){{sino_orbit_frequency_hz(&fit->orbit, 0.5 * span_s), NAN, NAN, NAN},
                    {fit->middle_error_hz, NAN, NAN, NAN},
                    0.5 * span_s};
}

static Solution at_barycentre(const SinoTracker *tracker, const SinoPulsar *pulsar, double dm,
                              double start_s, double span_s) {
  SinoSightline line =
      sino_sightline(&tracker->observation->stream.radio, tracker->site, dm, start_s);
  Solution solution = as_seen(pulsar, span_s);
  SinoOrbit orbit = sino_barycentric_orbit(&line, &pulsar->fit.orbit, pulsar->kind, span_s);
  if (pulsar->kind == SINO_ORBIT_NONE)
    solution.orbit.f0_hz = orbit.f0_hz;
  else
    solution.orbit = orbit;
  if (!tracker->site_name)
    sino_widen_for_any_site(&line, &pulsar->fit.orbit, pulsar->kind, span_s, &solution.error);
  solution.epoch_s += sino_barycentric_delay_s(&line, solution.epoch_s);
  return solution;
}

static void describe_solution(const Solution *solution, const char *prefix, SinoMjd start,
                              double start_s, JsonObject *record) {
  const SinoOrbit *orbit = &solution->orbit, *error = &solution->error;
  const struct {
    const char *name;
    double value;
  } fields[] = {{"f0_hz", orbit->f0_hz},
                {"f0_err_hz", error->f0_hz},
                {"epoch_mjd", sino_mjd_after(start, start_s + solution->epoch_s)},
                {"pb_s", orbit->pb_s},
                {"pb_err_s", error->pb_s},
                {"a1_lts", orbit->a1_lts},
                {"a1_err_lts", error->a1_lts},
                {"tasc_mjd", sino_mjd_after(start, start_s + orbit->tasc_s)},
                {"tasc_err_s", error->tasc_s}};
  for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
    g_autofree char *name = g_strconcat(prefix, fields[i].name, NULL);
    sino_json_number(record, name, fields[i].value);
  }
}

/* A partial orbit's F0 is only a guide, so the frequency that was seen stands for it. */
static SinoKnownMatch find_known(const SinoTracker *tracker, const SinoPulsar *pulsar,
                                 const Solution *solution, double span_s) {
  const SinoRadioStream *radio = &tracker->observation->stream.radio;
  const GArray *dms = tracker->observation->plan.pulsar.dms;
  SinoSignal signal = {.hz = solution->orbit.f0_hz,
                       .error_hz = solution->error.f0_hz,
                       .mjd = radio->start.day ? sino_mjd_after(radio->start, 0) : NAN,
                       .is_barycentric = radio->barycentric || sino_has_sightline(radio),
                       .is_orbit_removed = pulsar->kind == SINO_ORBIT_MEASURED,
                       .dm = dm_of(dms, pulsar),
                       .dm_error = dm_error(dms, pulsar),
                       .ra_deg = radio->ra_deg,
                       .dec_deg = radio->dec_deg};
  if (pulsar->kind == SINO_ORBIT_PARTIAL) {
    signal.hz = sino_orbit_frequency_hz(&pulsar->fit.orbit, 0.5 * span_s);
    signal.error_hz = pulsar->fit.middle_error_hz;
    signal.is_barycentric = radio->barycentric;
    signal.swing = 2 * SINO_PI * solution->orbit.a1_lts / solution->orbit.pb_s;
  }
  return tracker->known ? sino_known_match(tracker->known, &signal) : (SinoKnownMatch){0};
}

static void describe_known(SinoKnownMatch match, JsonObject *record) {
  g_autofree char *ratio = match.below == 1 ? g_strdup_printf("%d", match.above)
                                            : g_strdup_printf("%d/%d", match.above, match.below);
  sino_json_text(record, "known", match.pulsar ? match.pulsar->name : NULL);
  sino_json_text(record, "known_harmonic", match.pulsar ? ratio : NULL);
}

static void describe_pulsar(const SinoTracker *tracker, const SinoPulsar *pulsar, double start_s,
                            double span_s, JsonObject *record) {
  static const char *const kinds[] = {"none", "partial", "measured"};
  static const Solution unknown = {{NAN, NAN, NAN, NAN}, {NAN, NAN, NAN, NAN}, NAN};
  const SinoRadioStream *radio = &tracker->observation->stream.radio;
  const GArray *dms = tracker->observation->plan.pulsar.dms;
  double dm = dm_of(dms, pulsar);
  bool converts = sino_has_sightline(radio);
  SinoMjd start = start_of(tracker->observation);
  Solution seen = as_seen(pulsar, span_s);
  Solution best = converts ? at_barycentre(tracker, pulsar, dm, start_s, span_s) : seen;
  sino_json_number(record, "window_start_s", start_s);
  sino_json_number(record, "window_end_s", start_s + span_s);
  sino_json_number(record, "window_start_mjd", sino_mjd_after(start, start_s));
  sino_json_number(record, "window_end_mjd", sino_mjd_after(start, start_s + span_s));
  sino_json_number(record, "sigma", sino_sigma(pulsar->candidate.log_expected));
  sino_json_text(record, "orbit", kinds[pulsar->kind]);
  describe_solution(&best, "", start, start_s, record);
  sino_json_number(record, "misfit", pulsar->fit.misfit);
  sino_json_number(record, "dm", dm);
  sino_json_number(record, "dm_err", dm_error(dms, pulsar));
  sino_json_number(record, "folded_snr", pulsar->fold.snr);
  sino_json_count(record, "harmonics", (uint64_t)pulsar->fold.harmonics);
  SinoKnownMatch known = find_known(tracker, pulsar, &best, span_s);
  describe_known(known, record);
  sino_json_text(record, "suspect", known.pulsar ? NULL : sino_doubt_name(pulsar->doubt));
  sino_json_text(record, "time_frame",
                 radio->barycentric || converts ? "barycentric" : "topocentric");
  const char *site = tracker->site_name ? tracker->site_name : "geocentre";
  sino_json_text(record, "site", converts ? site : NULL);
  describe_solution(radio->barycentric ? &unknown : &seen, "topo_", start, start_s, record);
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

/* Where the fit lost a track, its frequency may be anywhere that its power was seen. */
static SinoZap extent_of(const SinoPulsar *pulsar, double middle_hz) {
  return pulsar->is_lost ? pulsar->extent : (SinoZap){middle_hz, middle_hz};
}

/* The nearest in frequency that an orbit within bounds could have moved here, or a new one. */
static Standing *match(SinoTracker *tracker, double middle_hz, SinoZap extent, double span_s) {
  const SinoOrbitBounds *bounds = &tracker->observation->plan.pulsar.ladder->bounds.orbit;
  double swing = sino_orbit_swing_limit(bounds, bounds->pb_low_s);
  Standing *nearest = NULL;
  for (guint i = 0; i < tracker->standing->len; i++) {
    Standing *old = &g_array_index(tracker->standing, Standing, i);
    double distance_hz = fabs(old->middle_hz - middle_hz);
    double gap_hz = fmax(old->extent.low_hz - extent.high_hz, extent.low_hz - old->extent.high_hz);
    bool near = gap_hz < 2.5 * swing * middle_hz + 2 / fmin(span_s, old->span_s);
    if (near && !old->seen && (!nearest || distance_hz < fabs(nearest->middle_hz - middle_hz)))
      nearest = old;
  }
  if (nearest)
    return nearest;
  g_array_set_size(tracker->standing, tracker->standing->len + 1);
  return &g_array_index(tracker->standing, Standing, tracker->standing->len - 1);
}

static void report(GPtrArray *reports, JsonObject *record, bool stands) {
  SinoReport *entry = g_new0(SinoReport, 1);
  entry->id = g_strdup(json_object_get_string_member(record, "id"));
  entry->json = sino_json_print(record, FALSE);
  entry->par = stands ? sino_par_of(record) : NULL;
  g_ptr_array_add(reports, entry);
}

static int by_rank(gconstpointer a, gconstpointer b) {
  return sino_detection_compare(((const Standing *)a)->record, ((const Standing *)b)->record);
}

static int newest_first(gconstpointer a, gconstpointer b) {
  uint64_t left = ((const Standing *)a)->first, right = ((const Standing *)b)->first;
  return (left < right) - (left > right);
}

GPtrArray *sino_tracker_update(SinoTracker *tracker, uint64_t first, size_t samples,
                               const SinoPulsar *pulsars, size_t count) {
  GPtrArray *reports = sino_reports_new();
  double tsamp_s = tracker->observation->plan.pulsar.ladder->tsamp_s,
         span_s = (double)samples * tsamp_s;
  for (const SinoPulsar *pulsar = pulsars; pulsar < pulsars + count; pulsar++) {
    double middle_hz = sino_orbit_frequency_hz(&pulsar->fit.orbit, 0.5 * span_s);
    SinoZap extent = extent_of(pulsar, middle_hz);
    Standing *entry = match(tracker, middle_hz, extent, span_s);
    JsonObject *record = next_record(tracker, entry->record, entry->record ? "updated" : "new");
    describe_pulsar(tracker, pulsar, (double)first * tsamp_s, span_s, record);
    g_clear_pointer(&entry->record, json_object_unref);
    *entry = (Standing){record, first, middle_hz, span_s, extent, true};
    report(reports, record, true);
  }
  for (guint i = tracker->standing->len; i--;) {
    Standing *entry = &g_array_index(tracker->standing, Standing, i);
    bool refuted = !entry->seen && first <= entry->first;
    entry->seen = false;
    if (refuted) {
      g_autoptr(JsonObject) record = next_record(tracker, entry->record, "retracted");
      report(reports, record, false);
      g_array_remove_index(tracker->standing, i);
    }
  }
  if (tracker->standing->len > SINO_MAX_STANDING_PULSARS) {
    g_array_sort(tracker->standing, newest_first);
    g_array_set_size(tracker->standing, SINO_MAX_STANDING_PULSARS);
  }
  g_array_sort(tracker->standing, by_rank);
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
                                 const SinoMiss *misses, size_t count) {
  const SinoObservation *observation = tracker->observation;
  double tsamp_s = observation->plan.pulsar.ladder->tsamp_s, start_s = (double)first * tsamp_s;
  GString *lines = g_string_new(NULL);
  for (const SinoMiss *miss = misses; miss < misses + count; miss++) {
    const SinoCandidate *candidate = &miss->candidate;
    double trial_dm = g_array_index(observation->plan.pulsar.dms, double, candidate->dm_index);
    g_autoptr(JsonObject) record = json_object_new();
    sino_json_text(record, "observation", observation->id);
    sino_json_text(record, "reason", sino_doubt_name(miss->reason));
    sino_json_number(record, "expected", exp(candidate->log_expected));
    sino_json_number(record, "f0_hz", candidate->orbit.f0_hz);
    sino_json_number(record, "pb_s", candidate->orbit.pb_s);
    sino_json_number(record, "a1_lts", candidate->orbit.a1_lts);
    sino_json_number(record, "tasc_mjd",
                     sino_mjd_after(start_of(observation), start_s + candidate->orbit.tasc_s));
    sino_json_number(record, "dm", isnan(miss->dm) ? trial_dm : miss->dm);
    sino_json_number(record, "folded_snr", sqrt(2 * candidate->excess));
    sino_json_count(record, "harmonics", (uint64_t)candidate->harmonics);
    sino_json_text(record, "time_frame",
                   observation->stream.radio.barycentric ? "barycentric" : "topocentric");
    sino_json_number(record, "window_start_s", start_s);
    sino_json_number(record, "window_end_s", start_s + (double)samples * tsamp_s);
    g_autofree char *line = sino_json_print(record, FALSE);
    g_string_append_printf(lines, "%s\n", line);
  }
  return g_string_free_to_bytes(lines);
}
