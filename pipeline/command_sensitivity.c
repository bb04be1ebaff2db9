/* Runs the search's own graph on injected pulsars, and counts what it finds. */
#include "arguments.h"
#include "commands.h"
#include "graph.h"
#include "gst/meta.h"
#include "job/draws.h"
#include "job/tracker.h"
#include "runner.h"

typedef struct {
  double snr;
  unsigned draws, found, false_alarms;
} Point;

typedef struct {
  const SinoOptions *settings;
  GArray *points;
  size_t windows;
} Tally;

/* Whether the detection's frequency, at the window's middle, is the pulsar's. */
static bool is_injected(JsonObject *record, const SinoPulsarScene *scene) {
  double span_s = (double)scene->spectra * scene->band.tsamp_s, middle_s = 0.5 * span_s, low_hz = 0,
         high_hz = 0;
  SinoOrbit orbit = {json_object_get_double_member(record, "f0_hz"), 1, 0, 0};
  if (!json_object_get_null_member(record, "pb_s"))
    orbit = (SinoOrbit){orbit.f0_hz, json_object_get_double_member(record, "pb_s"),
                        json_object_get_double_member(record, "a1_lts"),
                        middle_s + 86400 * (json_object_get_double_member(record, "tasc_mjd") -
                                            json_object_get_double_member(record, "epoch_mjd"))};
  sino_orbit_band(&scene->orbit, span_s, &low_hz, &high_hz);
  double hz = sino_orbit_frequency_hz(&orbit, middle_s),
         margin_hz = (0.1 + scene->eccentricity) * (high_hz - low_hz) + 3 / span_s;
  return scene->snr > 0 && hz > low_hz - margin_hz && hz < high_hz + margin_hz;
}

static void on_window(GstElement *sink, GstBuffer *buffer, GstPad *pad, gpointer data) {
  (void)sink, (void)pad;
  Tally *tally = data;
  const SinoTag *tag = sino_buffer_tag(buffer);
  if (tag->first + tag->count != (tally->windows + 1) * sino_draw(tally->settings, 0).spectra)
    return; /* an interrupted draw */
  SinoPulsarScene scene = sino_draw(tally->settings, tally->windows++);
  if (!tally->points->len ||
      g_array_index(tally->points, Point, tally->points->len - 1).snr != scene.snr)
    g_array_append_vals(tally->points, &(Point){scene.snr}, 1);
  Point *point = &g_array_index(tally->points, Point, tally->points->len - 1);
  bool found = false;
  for (guint i = 0; i < tag->reports->len; i++) {
    const SinoReport *report = tag->reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    if (g_str_equal(json_object_get_string_member(record, "state"), "retracted"))
      continue;
    bool injected = !found && is_injected(record, &scene);
    found |= injected;
    point->false_alarms += !injected;
  }
  point->draws++;
  point->found += found;
}

/* Where the share that is found last rises through a half, or NaN. */
static double half_found_snr(const GArray *points) {
  for (guint i = points->len; i-- > 1;) {
    const Point *low = &g_array_index(points, Point, i - 1), *high = low + 1;
    double below = (double)low->found / low->draws, above = (double)high->found / high->draws;
    if (below < 0.5 && above >= 0.5)
      return low->snr + (0.5 - below) / (above - below) * (high->snr - low->snr);
  }
  return NAN;
}

static void print_json(const GArray *points) {
  g_autoptr(JsonObject) result = json_object_new();
  JsonArray *list = sino_json_array(result, "points");
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index(points, Point, i);
    JsonObject *entry = json_object_new();
    sino_json_number(entry, "snr", point->snr);
    sino_json_count(entry, "draws", point->draws);
    sino_json_count(entry, "found", point->found);
    sino_json_count(entry, "false_alarms", point->false_alarms);
    json_array_add_object_element(list, entry);
  }
  sino_json_number(result, "half_found_snr", half_found_snr(points));
  g_autofree char *line = sino_json_print(result, FALSE);
  g_print("%s\n", line);
}

static void print_table(const GArray *points) {
  g_print("%8s%8s%8s%14s\n", "S/N", "draws", "found", "false alarms");
  for (guint i = 0; i < points->len; i++) {
    const Point *point = &g_array_index(points, Point, i);
    g_print("%8g%8u%8u%14u\n", point->snr, point->draws, point->found, point->false_alarms);
  }
  if (!isnan(half_found_snr(points)))
    g_print("Half are found at S/N %.1f\n", half_found_snr(points));
}

bool sino_command_sensitivity(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  SinoUsage usage = {
      "sensitivity", NULL,
      "Searches windows of white noise, each with one injected pulsar, and counts those found.\n"
      "Give the bounds of the search to be measured. The window defaults to one orbit.",
      SINO_OF_DRAW_SOURCE | SINO_OF_DPS | SINO_OF_HOUGH | SINO_OF_SENSITIVITY_COMMAND};
  if (!sino_parse_arguments(argv, &usage, settings, NULL, error))
    return false;
  g_autoptr(GstElement) graph = sino_graph_new_draws(settings, error);
  if (!graph)
    return false;
  g_autoptr(GArray) points = g_array_new(FALSE, FALSE, sizeof(Point));
  g_autoptr(GstElement) sink = gst_bin_get_by_name(GST_BIN(graph), "results");
  Tally tally = {settings, points};
  g_signal_connect(sink, "handoff", G_CALLBACK(on_window), &tally);
  if (!sino_run(&(SinoRun){.graph = graph}, error))
    return false;
  (settings->at[SINO_SET_JSON].given ? print_json : print_table)(points);
  return true;
}
