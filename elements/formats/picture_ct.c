#include "formats/picture_ct.h"
#include "formats/greys.h"

#include <math.h>

/* In the picture's pixels. */
enum {
  MARGIN = 28,
  TOP = 80,
  SIDE = 668,
  GAP = 48,
  BESIDE = MARGIN + SIDE + GAP,
  RIGHT = SINO_PREVIEW_WIDTH - MARGIN,
  TITLE_LINE = 32,
  FOOT_LINE = SINO_PREVIEW_HEIGHT - 16,
  TICK = 10,
  THINNEST = 2,
  LONGEST_BAR = 160,
  TEXT = 15,
};

/* Which of slice, row and column runs down each plane and across it. */
static const struct {
  const char *name;
  int down, across;
  double colour[3];
} PLANES[3] = {{"slice", 1, 2, {0.35, 0.7, 1}},
               {"row", 0, 2, {1, 0.7, 0.2}},
               {"column", 0, 1, {0.95, 0.5, 0.75}}};

static int extent(const SinoGrid *grid, int axis) {
  return axis == 0 ? grid->slices : grid->size;
}

/* The two planes through all slices go one above the other, or side by side if that shows them
 * larger. Returns their pixels to a voxel. */
static double lay_out(const SinoGrid *grid, SinoBox boxes[3]) {
  const double room = RIGHT - BESIDE;
  double stacked = fmin(room / grid->size, 0.5 * (SIDE - GAP) / grid->slices),
         abreast = fmin(0.5 * (room - GAP) / grid->size, (double)SIDE / grid->slices),
         zoom = fmax(stacked, abreast);
  boxes[0] = (SinoBox){MARGIN, TOP, SIDE, SIDE};
  boxes[1] = boxes[2] = (SinoBox){BESIDE, TOP, fmax(round(zoom * grid->size), THINNEST),
                                  fmax(round(zoom * grid->slices), THINNEST)};
  if (stacked >= abreast)
    boxes[2].y += (SIDE + GAP) / 2.0;
  else
    boxes[2].x += (room + GAP) / 2;
  return zoom;
}

static void use_colour(cairo_t *canvas, int plane) {
  const double *colour = PLANES[plane].colour;
  cairo_set_source_rgb(canvas, colour[0], colour[1], colour[2]);
}

static void fill(cairo_t *canvas, double x, double y, double width, double height) {
  cairo_rectangle(canvas, round(x), round(y), round(width), round(height));
  cairo_fill(canvas);
}

/* A plane's colour marks its label, and the ticks outside the others where it cuts them. */
static void draw_marks(cairo_t *canvas, const SinoPreview *preview, int plane, SinoBox box) {
  int down = PLANES[plane].down, across = PLANES[plane].across;
  double x = box.x + box.width * (preview->at[across] + 0.5) / extent(&preview->grid, across),
         y = box.y + box.height * (preview->at[down] + 0.5) / extent(&preview->grid, down);
  use_colour(canvas, across);
  fill(canvas, x - 1, box.y - TICK - 1, 2, TICK);
  fill(canvas, x - 1, box.y + box.height + 1, 2, TICK);
  use_colour(canvas, down);
  fill(canvas, box.x - TICK - 1, y - 1, TICK, 2);
  fill(canvas, box.x + box.width + 1, y - 1, TICK, 2);
  use_colour(canvas, plane);
  fill(canvas, box.x, box.y - 26, 11, 11);
  sino_canvas_text(canvas, box.x + 18, box.y - 15, TEXT, 0, "%s %d", PLANES[plane].name,
                   preview->at[plane]);
}

/* `each` is the length that one of the picture's pixels shows. */
static void draw_scale_bar(cairo_t *canvas, double x, double each, bool is_mm) {
  double most = LONGEST_BAR * each, decade = pow(10, floor(log10(most)));
  double length = decade * (most >= 5 * decade ? 5 : most >= 2 * decade ? 2 : 1);
  bool is_small = is_mm && length < 0.9;
  const char *pixels = length == 1 ? "pixel" : "pixels", *metric = is_small ? "µm" : "mm";
  sino_canvas_text(canvas, x + length / each + 10, FOOT_LINE, TEXT, 0, "%g %s",
                   is_small ? 1000 * length : length, is_mm ? metric : pixels);
  fill(canvas, x, FOOT_LINE - 8, length / each, 5); /* in the text's colour */
}

static void draw_grey_bar(cairo_t *canvas, SinoGreys greys, bool is_mm) {
  enum { WIDTH = 128, END = MARGIN + SIDE - 150 };
  float ramp[WIDTH];
  for (int i = 0; i < WIDTH; i++)
    ramp[i] = (float)i / (WIDTH - 1);
  sino_greys_paint(canvas, (SinoBox){END - WIDTH, FOOT_LINE - 12, WIDTH, 13},
                   &(SinoPlane){ramp, 1, WIDTH}, (SinoGreys){0, 1});
  sino_canvas_text(canvas, END - WIDTH - 8, FOOT_LINE, TEXT, 1, "%.2g", greys.black);
  sino_canvas_text(canvas, END + 8, FOOT_LINE, TEXT, 0, "%.3g per %s", greys.white,
                   is_mm ? "mm" : "pixel");
}

static void draw_title(cairo_t *canvas, const SinoStream *stream, const SinoPreview *preview) {
  g_autofree char *name = g_path_get_basename(stream->name);
  g_autoptr(GString) facts = g_string_new(NULL);
  if (preview->views)
    g_string_printf(facts, "views %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT, preview->first_view,
                    preview->first_view + preview->views - 1);
  if (preview->views < preview->window)
    g_string_append_printf(facts, " (%zu of %zu)", preview->views, preview->window);
  if (!isnan(preview->center))
    g_string_append_printf(facts, "  ·  centre %.2f", preview->center);
  sino_canvas_text(canvas, RIGHT, TITLE_LINE, TEXT + 1, 1, "%s", facts->str);
  if (preview->note)
    sino_canvas_text(canvas, RIGHT, FOOT_LINE, TEXT, 1, "%s", preview->note);
  cairo_save(canvas);
  cairo_rectangle(canvas, MARGIN, 0, SIDE, TOP);
  cairo_clip(canvas);
  sino_canvas_text(canvas, MARGIN, TITLE_LINE, TEXT + 5, 0, "%s", name);
  cairo_restore(canvas);
  if (stream->ct.is_uncorrected) {
    cairo_set_source_rgb(canvas, 0.85, 0.15, 0.15);
    fill(canvas, MARGIN + SIDE - 250, TOP - 34, 250, 24);
    sino_canvas_text(canvas, MARGIN + SIDE - 125, TOP - 17, TEXT, 0.5,
                     "UNCORRECTED: there is no flat");
  }
}

/* An end that was asked for stays. White then keeps its distance, if it would not be the greater.
 */
static SinoGreys greys_of(const SinoPreview *preview, const SinoBox boxes[3]) {
  SinoGreys chosen = sino_greys_choose(preview->planes, boxes, 3);
  SinoGreys greys = {preview->has_black ? preview->black : chosen.black,
                     preview->has_white ? preview->white : chosen.white};
  float span = fmaxf(chosen.white - chosen.black, 1e-4f * fabsf(greys.black));
  if (greys.white > greys.black)
    return greys;
  return preview->has_black
             ? (SinoGreys){greys.black, greys.black + span}
             : (SinoGreys){greys.white - fmaxf(span, 1e-4f * fabsf(greys.white)), greys.white};
}

cairo_t *sino_draw_preview(const SinoObservation *observation, const SinoPreview *preview) {
  const SinoGrid *grid = &preview->grid;
  bool is_mm = observation->stream.ct.has_size;
  SinoBox boxes[3];
  double zoom = lay_out(grid, boxes);
  SinoGreys greys = greys_of(preview, boxes);
  cairo_t *canvas = sino_canvas_new(SINO_PREVIEW_WIDTH, SINO_PREVIEW_HEIGHT);
  for (int plane = 0; plane < 3; plane++) {
    sino_greys_paint(canvas, boxes[plane], &preview->planes[plane], greys);
    draw_marks(canvas, preview, plane, boxes[plane]);
  }
  draw_title(canvas, &observation->stream, preview);
  draw_scale_bar(canvas, MARGIN, grid->voxel * grid->size / SIDE, is_mm);
  draw_scale_bar(canvas, BESIDE, grid->voxel / zoom, is_mm);
  draw_grey_bar(canvas, greys, is_mm);
  cairo_surface_flush(cairo_get_target(canvas));
  return canvas;
}

static int within(double place, int count) {
  return (int)fmin(fmax(place, 0), count - 1);
}

void sino_preview_places(SinoJob *job, const SinoGrid *grid, int at[3]) {
  static const SinoSetting settings[] = {SINO_SET_SLICE, SINO_SET_SLICE_ROW, SINO_SET_SLICE_COLUMN};
  for (int axis = 0; axis < 3; axis++) {
    double asked = sino_job_live(job, settings[axis]);
    at[axis] = isnan(asked) ? extent(grid, axis) / 2 : within(round(asked), extent(grid, axis));
  }
}

void sino_preview_greys(SinoJob *job, SinoPreview *preview) {
  preview->black = (float)sino_job_live(job, SINO_SET_BLACK);
  preview->white = (float)sino_job_live(job, SINO_SET_WHITE);
  preview->has_black = !isnan(preview->black), preview->has_white = !isnan(preview->white);
}

bool sino_preview_point(const SinoGrid *grid, double x, double y, int at[3]) {
  SinoBox boxes[3];
  lay_out(grid, boxes);
  for (int plane = 0; plane < 3; plane++) {
    SinoBox box = boxes[plane];
    bool is_on = x >= box.x - TICK && x < box.x + box.width + TICK && y >= box.y - TICK &&
                 y < box.y + box.height + TICK; /* a thin plane would be hard to hit */
    if (!is_on)
      continue;
    int rows = extent(grid, PLANES[plane].down), columns = extent(grid, PLANES[plane].across);
    at[PLANES[plane].down] = within(rows * (y - box.y) / box.height, rows);
    at[PLANES[plane].across] = within(columns * (x - box.x) / box.width, columns);
    return true;
  }
  return false;
}

bool sino_preview_click(SinoJob *job, double x, double y) {
  SinoObservation *observation = sino_job_observation(job);
  if (!observation)
    return false;
  int at[3];
  sino_preview_places(job, &observation->plan.ct.fine_grid, at);
  bool is_on = sino_preview_point(&observation->plan.ct.fine_grid, x, y, at);
  for (int i = 0; is_on && i < 3; i++)
    sino_job_set_live(job, (SinoSetting)(SINO_SET_SLICE + i), at[i]);
  sino_observation_unref(observation);
  return is_on;
}
