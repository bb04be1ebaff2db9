#include "formats/canvas.h"
#include "job/json.h"

#include <math.h>
#include <png.h>

cairo_t *sino_canvas_new(int width, int height) {
  cairo_surface_t *surface = cairo_image_surface_create(CAIRO_FORMAT_RGB24, width, height);
  cairo_t *canvas = cairo_create(surface);
  cairo_surface_destroy(surface);
  cairo_set_source_rgb(canvas, 0.07, 0.08, 0.1);
  cairo_paint(canvas);
  cairo_select_font_face(canvas, "sans-serif", CAIRO_FONT_SLANT_NORMAL, CAIRO_FONT_WEIGHT_NORMAL);
  cairo_font_options_t *options = cairo_font_options_create();
  cairo_font_options_set_antialias(options, CAIRO_ANTIALIAS_GRAY);
  cairo_set_font_options(canvas, options);
  cairo_font_options_destroy(options);
  return canvas;
}

void sino_canvas_text(cairo_t *canvas, double x, double y, double size, double align,
                      const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *raw = g_strdup_vprintf(format, arguments), *text = sino_printable(raw);
  va_end(arguments);
  cairo_text_extents_t extents;
  cairo_set_font_size(canvas, size);
  cairo_text_extents(canvas, text, &extents);
  cairo_set_source_rgb(canvas, 0.88, 0.9, 0.92);
  cairo_move_to(canvas, x - align * extents.x_advance, y);
  cairo_show_text(canvas, text);
  cairo_new_path(canvas);
}

/* `level` is from 0 to 1. Colours rise steadily in lightness, from navy through red to cream. */
static uint32_t colour_of(float level, bool coloured) {
  static const float stops[][3] = {
      {8, 10, 30}, {70, 30, 110}, {180, 55, 95}, {245, 135, 45}, {252, 245, 190}};
  if (!coloured)
    return (uint32_t)lroundf(255 * level) * 0x010101u;
  int stop = MIN((int)(4 * level), 3);
  float along = 4 * level - (float)stop;
  uint32_t colour = 0;
  for (int i = 0; i < 3; i++)
    colour =
        colour << 8 | (uint32_t)(stops[stop][i] + along * (stops[stop + 1][i] - stops[stop][i]));
  return colour;
}

void sino_canvas_raster(cairo_t *canvas, SinoBox box, const SinoRaster *raster) {
  cairo_surface_t *image =
      cairo_image_surface_create(CAIRO_FORMAT_RGB24, raster->columns, raster->rows);
  uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(image); /* rows have no padding */
  for (size_t i = 0; pixels && i < (size_t)raster->rows * (size_t)raster->columns; i++) {
    float level = (raster->values[i] - raster->low) / (raster->high - raster->low);
    pixels[i] = colour_of(fminf(fmaxf(level, 0), 1), raster->coloured);
  }
  cairo_surface_mark_dirty(image);
  cairo_save(canvas);
  cairo_translate(canvas, box.x, box.y);
  cairo_scale(canvas, box.width / raster->columns, box.height / raster->rows);
  cairo_set_source_surface(canvas, image, 0, 0);
  cairo_pattern_set_filter(cairo_get_source(canvas),
                           raster->smooth ? CAIRO_FILTER_GOOD : CAIRO_FILTER_NEAREST);
  cairo_pattern_set_extend(cairo_get_source(canvas), CAIRO_EXTEND_PAD);
  cairo_rectangle(canvas, 0, 0, raster->columns, raster->rows);
  cairo_fill(canvas);
  cairo_restore(canvas);
  cairo_surface_destroy(image);
}

/* Cairo's own writer takes several times as long, which a live preview cannot afford. */
GBytes *sino_surface_png(cairo_surface_t *surface) {
  cairo_surface_flush(surface);
  png_image image = {.version = PNG_IMAGE_VERSION,
                     .width = (png_uint_32)cairo_image_surface_get_width(surface),
                     .height = (png_uint_32)cairo_image_surface_get_height(surface),
                     .format = PNG_FORMAT_RGB,
                     .flags = PNG_IMAGE_FLAG_FAST};
  const uint32_t *pixels = (const uint32_t *)cairo_image_surface_get_data(surface);
  size_t count = (size_t)image.width * image.height;
  g_autofree uint8_t *rgb = g_malloc_n(count, 3);
  for (size_t i = 0; i < count; i++)
    for (size_t channel = 0; channel < 3; channel++)
      rgb[3 * i + channel] = (uint8_t)(pixels[i] >> (16 - 8 * channel));
  png_alloc_size_t bytes = 4 * count + 4096; /* more than the worst case */
  void *png = g_malloc(bytes);
  if (!png_image_write_to_memory(&image, png, &bytes, 0, rgb, 0, NULL))
    bytes = 0;
  return g_bytes_new_take(g_realloc(png, bytes), bytes);
}
