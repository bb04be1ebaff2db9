#include "job/tracker.h"
#include "support/check.h"

#include <math.h>

enum { WINDOW = 100000 };

/* Reports a window with isolated pulsars at these frequencies, and returns its changes in brief. */
static char *update(SinoTracker *tracker, uint64_t first, size_t samples, const double *hz,
                    size_t count) {
  SinoPulsar *pulsars = host_array(count, sizeof *pulsars);
  for (size_t i = 0; i < count; i++) {
    pulsars[i].fit.orbit = (SinoOrbit){hz[i], 1000, 0, 0};
    pulsars[i].candidate.log_expected = -hz[i];
  }
  g_autoptr(GPtrArray) reports = sino_tracker_update(tracker, first, samples, pulsars, count);
  char *brief = host_array(1000, 1);
  for (guint i = 0; i < reports->len; i++) {
    const SinoReport *report = reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    g_snprintf(brief + strlen(brief), 100, "%s %.0f r%d; ",
               json_object_get_string_member(record, "state"),
               json_object_get_double_member(record, "f0_hz"),
               (int)json_object_get_int_member(record, "revision"));
  }
  return brief;
}

static void detections_are_updated_retracted_or_left_standing(void **state) {
  SinoJob *job = sino_job_new();
  SinoStream stream = {
      .kind = SINO_JOB_PULSAR,
      .radio = {.samples = {1, 32, false, 1, 1}, .band = {1, 1400, 0, 1e-3}, .spectra = WINDOW}};
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  SinoObservation *observation = sino_job_begin(job, &stream, warnings, &error);
  assert_ok(observation);
  SinoTracker *tracker = sino_tracker_new(observation, NULL, NULL, NULL, &error);
  assert_ok(tracker);

  assert_string_equal(update(tracker, 0, WINDOW / 2, (double[]){30, 77}, 2),
                      "new 30 r1; new 77 r1; ");
  assert_string_equal(update(tracker, 0, WINDOW, (double[]){30.01}, 1),
                      "updated 30 r2; retracted 77 r2; ");
  /* This window lacks some of the data that showed the first, so it cannot refute it. */
  assert_string_equal(update(tracker, WINDOW / 2, WINDOW, (double[]){200}, 1), "new 200 r1; ");

  g_autofree char *text = sino_tracker_lines(tracker);
  g_auto(GStrv) lines = g_strsplit(text, "\n", 0);
  assert_int_equal(g_strv_length(lines), 3);
  assert_non_null(strstr(lines[0], "\"f0_hz\":200"));
  assert_non_null(strstr(lines[1], "\"f0_hz\":30.01"));
  for (uint64_t window = 1; window <= SINO_MAX_STANDING_PULSARS; window++)
    update(tracker, window * WINDOW, WINDOW, (double[]){300 * pow(1.01, (double)window)}, 1);
  g_autofree char *newest = sino_tracker_lines(tracker);
  assert_int_equal(sino_tracker_count(tracker), SINO_MAX_STANDING_PULSARS);
  assert_null(strstr(newest, "\"f0_hz\":30.01"));
  sino_tracker_free(tracker);
  sino_observation_unref(observation);
  sino_job_unref(job);
}

CHECK_MAIN(cmocka_unit_test(detections_are_updated_retracted_or_left_standing))
