#include "formats/pictures.h"

#include <math.h>

enum { WIDTH = 1000, HEIGHT = 620, DM_PANEL_HEIGHT = 170, SHOWN_PHASES = 2 * SINO_FOLD_PHASES };

static const SinoBox DPS = {70, 120, 500, 440};
static const SinoBox PROFILE = {630, 120, 340, 120}, SUBINTS = {630, 275, 340, 285};

static const SinoBox DMS = {70, 625, 900, 105};

static double number(JsonObject *record, const char *name) {
  return json_object_get_null_member(record, name) ? NAN
                                                   : json_object_get_double_member(record, name);
}

static float largest(const float *values, size_t count, float least) {
  for (size_t i = 0; i < count; i++)
    least = fmaxf(least, values[i]);
  return least;
}

/* A value and its error, to the error's second digit. The caller frees the text. */
static char *with_error(JsonObject *record, const char *name, const char *error_name) {
  double error = number(record, error_name);
  int decimals = (int)fmin(fmax(1 - floor(log10(error)), 0), 12);
  return g_strdup_printf("%.*f ± %.*f", decimals, number(record, name), decimals, error);
}

static void draw_heading(cairo_t *canvas, JsonObject *record) {
  g_autofree char *f0 = with_error(record, "f0_hz", "f0_err_hz");
  g_autofree char *pb = with_error(record, "pb_s", "pb_err_s");
  g_autofree char *a1 = with_error(record, "a1_lts", "a1_err_lts");
  const char *orbit = json_object_get_string_member(record, "orbit");
  const char *target = json_object_get_string_member(record, "target");
  sino_canvas_text(canvas, DPS.x, 38, 22, 0, "%s Hz", f0);
  sino_canvas_text(canvas, WIDTH - 30, 38, 22, 1, "%.1f σ, folded S/N %.1f",
                   number(record, "sigma"), number(record, "folded_snr"));
  if (g_str_equal(orbit, "none"))
    sino_canvas_text(canvas, DPS.x, 66, 15, 0, "No orbit seen");
  else
    sino_canvas_text(canvas, DPS.x, 66, 15, 0, "PB %s s, A1 %s lt-s (%s)", pb, a1, orbit);
  g_autofree char *dm = isnan(number(record, "dm")) ? g_strdup("unknown")
                                                    : g_strdup_printf("%.2f", number(record, "dm"));
  sino_canvas_text(canvas, WIDTH - 30, 66, 15, 1, "%.24s%sDM %s, %s", target ? target : "",
                   target ? ", " : "", dm, json_object_get_string_member(record, "time_frame"));
  const char *known = json_object_get_string_member(record, "known");
  if (known)
    sino_canvas_text(canvas, WIDTH - 30, 88, 15, 1, "Known: %.24s, harmonic %s", known,
                     json_object_get_string_member(record, "known_harmonic"));
  const char *suspect = json_object_get_string_member(record, "suspect");
  if (suspect)
    sino_canvas_text(canvas, WIDTH - 30, 88, 15, 1, "May be %s", suspect);
}

/* Time runs down both images. */
static void draw_time_axis(cairo_t *canvas, SinoBox box, double start_s, double end_s) {
  for (int tick = 0; tick <= 4; tick++)
    sino_canvas_text(canvas, box.x - 6, box.y + 9 + (box.height - 9) * tick / 4, 11, 1, "%.*f s",
                     end_s - start_s < 40, start_s + (end_s - start_s) * tick / 4);
}

static void draw_frequency_axis(cairo_t *canvas, SinoBox box, double low_hz, double width_hz) {
  int decimals = (int)fmin(fmax(2 - floor(log10(width_hz)), 0), 12);
  for (int tick = 0; tick <= 2; tick++)
    sino_canvas_text(canvas, box.x + box.width * tick / 2, box.y + box.height + 18, 11, 0.5 * tick,
                     "%.*f Hz", decimals, low_hz + width_hz * tick / 2);
}

static void draw_track(cairo_t *canvas, SinoBox box, const SinoOrbit *orbit, double span_s,
                       double low_hz, double width_hz) {
  cairo_save(canvas);
  cairo_rectangle(canvas, box.x, box.y, box.width, box.height);
  cairo_clip(canvas);
  for (int step = 0; step <= 400; step++) {
    double across = (sino_orbit_frequency_hz(orbit, span_s * step / 400) - low_hz) / width_hz;
    cairo_line_to(canvas, box.x + box.width * fmin(fmax(across, -1), 2),
                  box.y + box.height * step / 400);
  }
  cairo_set_source_rgb(canvas, 0.3, 0.9, 1);
  cairo_set_line_width(canvas, 1.2);
  cairo_stroke(canvas);
  cairo_restore(canvas);
}

static void draw_dps(cairo_t *canvas, const SinoPulsar *pulsar, double span_s) {
  const SinoFold *fold = &pulsar->fold;
  float high = largest(fold->dps[0], fold->rows * SINO_FOLD_COLUMNS, 8);
  sino_canvas_raster(
      canvas, DPS, &(SinoRaster){fold->dps[0], (int)fold->rows, SINO_FOLD_COLUMNS, -1, high, true});
  double width_hz = fold->high_hz - fold->low_hz;
  draw_track(canvas, DPS, &pulsar->fit.orbit, span_s, fold->low_hz, width_hz);
  draw_frequency_axis(canvas, DPS, fold->low_hz, width_hz);
  sino_canvas_text(canvas, DPS.x, DPS.y - 9, 13, 0,
                   "Dynamic power spectrum and fitted track, in the input's frame");
}

static void draw_fold(cairo_t *canvas, const SinoFold *fold) {
  float peak = largest(fold->profile, SINO_FOLD_PHASES, 1), floor = peak;
  for (int phase = 0; phase < SINO_FOLD_PHASES; phase++)
    floor = fminf(floor, fold->profile[phase]);
  float subints[SINO_FOLD_SUBINTS][SHOWN_PHASES];
  for (int phase = 0; phase < SHOWN_PHASES; phase++) {
    double level = (fold->profile[phase % SINO_FOLD_PHASES] - floor) / (peak - floor);
    cairo_line_to(canvas, PROFILE.x + PROFILE.width * (phase + 0.5) / SHOWN_PHASES,
                  PROFILE.y + PROFILE.height * (1 - level));
    for (int i = 0; i < SINO_FOLD_SUBINTS; i++)
      subints[i][phase] = fold->subints[i][phase % SINO_FOLD_PHASES];
  }
  cairo_set_source_rgb(canvas, 0.98, 0.7, 0.3);
  cairo_set_line_width(canvas, 1.6);
  cairo_stroke(canvas);
  float high = largest(fold->subints[0], sizeof fold->subints / sizeof(float), 4);
  sino_canvas_raster(canvas, SUBINTS,
                     &(SinoRaster){subints[0], SINO_FOLD_SUBINTS, SHOWN_PHASES, -2, high, true});

  sino_canvas_text(canvas, PROFILE.x, PROFILE.y - 9, 13, 0, "Profile, twice");
  sino_canvas_text(canvas, SUBINTS.x, SUBINTS.y - 9, 13, 0, "Phase against time");
  for (int tick = 0; tick <= 2; tick++)
    sino_canvas_text(canvas, SUBINTS.x + SUBINTS.width * tick / 2, SUBINTS.y + SUBINTS.height + 18,
                     11, 0.5 * tick, "%d%s", tick, tick == 2 ? " turns" : "");
}

static void draw_dms(cairo_t *canvas, const SinoPulsar *pulsar, const GArray *dms) {
  size_t points = MIN(dms->len, SINO_DM_POINTS);
  float peak = largest(pulsar->dm_sigmas, points, 1);
  double low = g_array_index(dms, double, 0),
         width = g_array_index(dms, double, dms->len - 1) - low;
  for (size_t i = 0; i < points; i++) {
    double dm = g_array_index(dms, double, (2 * i + 1) * dms->len / (2 * points));
    cairo_line_to(canvas, DMS.x + DMS.width * (dm - low) / width,
                  DMS.y + DMS.height * (1 - pulsar->dm_sigmas[i] / peak));
  }
  cairo_set_source_rgb(canvas, 0.98, 0.7, 0.3);
  cairo_set_line_width(canvas, 1.6);
  cairo_stroke(canvas);
  sino_canvas_text(canvas, DMS.x, DMS.y - 12, 13, 0, "Significance of its tracks against DM");
  sino_canvas_text(canvas, DMS.x - 6, DMS.y + 9, 11, 1, "%.0f σ", peak);
  sino_canvas_text(canvas, DMS.x - 6, DMS.y + DMS.height, 11, 1, "0");
  for (int tick = 0; tick <= 4; tick++)
    sino_canvas_text(canvas, DMS.x + DMS.width * tick / 4, DMS.y + DMS.height + 18, 11, 0.25 * tick,
                     "%.4g", low + width * tick / 4);
}

GBytes *sino_draw_pulsar(const SinoPulsar *pulsar, JsonObject *record, const GArray *dms) {
  int height = HEIGHT + (dms->len > 1 ? DM_PANEL_HEIGHT : 0);
  double start_s = number(record, "window_start_s"), end_s = number(record, "window_end_s");
  g_autoptr(cairo_t) canvas = sino_canvas_new(WIDTH, height);
  if (dms->len > 1)
    draw_dms(canvas, pulsar, dms);
  draw_heading(canvas, record);
  draw_dps(canvas, pulsar, end_s - start_s);
  draw_fold(canvas, &pulsar->fold);
  draw_time_axis(canvas, DPS, start_s, end_s);
  draw_time_axis(canvas, SUBINTS, start_s, end_s);
  sino_canvas_text(canvas, DPS.x, height - 14, 11, 0, "MJD %.6f, detection %s, revision %d",
                   number(record, "epoch_mjd"), json_object_get_string_member(record, "id"),
                   (int)json_object_get_int_member(record, "revision"));
  return sino_surface_png(cairo_get_target(canvas));
}

GBytes *sino_draw_excerpt(const SinoExcerpt *excerpt, GBytes *tracks, JsonObject *record) {
  const SinoBox box = {70, 30, 768, 384};
  g_autoptr(cairo_t) canvas =
      sino_canvas_new((int)(box.x + box.width) + 20, (int)(box.y + box.height) + 30);
  float high = largest(excerpt->power, excerpt->rows * excerpt->bins, 8);
  sino_canvas_raster(
      canvas, box,
      &(SinoRaster){excerpt->power, (int)excerpt->rows, (int)excerpt->bins, -1, high, true});
  double start_s = number(record, "window_start_s"), end_s = number(record, "window_end_s");
  const SinoOrbit *orbits = g_bytes_get_data(tracks, NULL);
  for (size_t i = 0; i < g_bytes_get_size(tracks) / sizeof *orbits; i++)
    draw_track(canvas, box, orbits + i, end_s - start_s, excerpt->low_hz,
               excerpt->high_hz - excerpt->low_hz);
  draw_time_axis(canvas, box, start_s, end_s);
  draw_frequency_axis(canvas, box, excerpt->low_hz, excerpt->high_hz - excerpt->low_hz);
  sino_canvas_text(canvas, box.x, box.y - 9, 13, 0, "Dynamic power spectrum");
  if (!isnan(number(record, "dm")))
    sino_canvas_text(canvas, box.x + box.width, box.y - 9, 13, 1, "DM %.2f", number(record, "dm"));
  return sino_surface_png(cairo_get_target(canvas));
}
