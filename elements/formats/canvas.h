/* What the pictures share: a dark canvas, text, and arrays of numbers as images. */
#pragma once

#include <cairo.h>
#include <glib.h>
#include <stdbool.h>

typedef struct {
  double x, y, width, height;
} SinoBox;

typedef struct {
  const float *values; /* [row][column], with row 0 at the top */
  int rows, columns;
  float low, high; /* the values at the ends of the colour scale */
  bool coloured, smooth;
} SinoRaster;

/* The canvas owns its surface, whose format is CAIRO_FORMAT_RGB24. */
cairo_t *sino_canvas_new(int width, int height);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(cairo_t, cairo_destroy)

/* `align` is 0 for text that starts at x, and 1 for text that ends there. */
void sino_canvas_text(cairo_t *canvas, double x, double y, double size, double align,
                      const char *format, ...) G_GNUC_PRINTF(6, 7);

void sino_canvas_raster(cairo_t *canvas, SinoBox box, const SinoRaster *raster);

/* For an image of 32-bit pixels whose rows have no padding. */
GBytes *sino_surface_png(cairo_surface_t *surface);
