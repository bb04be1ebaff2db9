#include "formats/pictures.h"

#include <math.h>

enum { GREY_SAMPLES = 20011 };

static int ascending(const void *a, const void *b) {
  float left = *(const float *)a, right = *(const float *)b;
  return (left > right) - (left < right);
}

/* From a sample of the voxels, so that a few streaks do not set it. */
static void choose_greys(SinoRaster *raster) {
  size_t voxels = (size_t)raster->rows * (size_t)raster->columns, count = MIN(voxels, GREY_SAMPLES);
  g_autofree float *sample = g_new(float, count);
  for (size_t i = 0; i < count; i++)
    sample[i] = raster->values[i * voxels / count];
  qsort(sample, count, sizeof *sample, ascending);
  raster->low = sample[count / 100];
  raster->high = sample[count - 1 - count / 1000];
}

cairo_t *sino_draw_preview(const SinoObservation *observation, const float *slice,
                           uint64_t first_view, size_t views) {
  const SinoCtPlan *plan = &observation->plan.ct;
  const double side = SINO_PREVIEW_WIDTH, top = (SINO_PREVIEW_HEIGHT - side) / 2;
  SinoRaster raster = {slice, plan->fbp.grid.size, plan->fbp.grid.size, .smooth = true};
  choose_greys(&raster);
  cairo_t *canvas = sino_canvas_new(SINO_PREVIEW_WIDTH, SINO_PREVIEW_HEIGHT);
  sino_canvas_raster(canvas, (SinoBox){0, top, side, side}, &raster);

  g_autofree char *name = g_path_get_basename(observation->stream.name);
  sino_canvas_text(canvas, 8, top - 7, 13, 0, "%.48s, slice %zu", name,
                   sino_preview_row(observation));
  sino_canvas_text(canvas, side - 8, top - 7, 13, 1,
                   "views %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT, first_view,
                   first_view + views - 1);
  sino_canvas_text(canvas, 8, top + side + 17, 13, 0, "black %.3g, white %.3g per %s", raster.low,
                   raster.high, !observation->stream.ct.has_size ? "pixel" : "mm");
  sino_canvas_text(canvas, side - 8, top + side + 17, 13, 1, "centre %g", plan->fbp.grid.center);
  cairo_surface_flush(cairo_get_target(canvas));
  return canvas;
}
