#include "formats/tiff_stack.h"
#include "support/check.h"

#include <glib/gstdio.h>
#include <tiffio.h>

enum { PAGES = 3, ROWS = 41, COLUMNS = 37, SIDE = 16 };

static uint16_t pixel_at(size_t page, size_t row, size_t column) {
  return (uint16_t)(10000 * page + 100 * row + column);
}

static void write_page(TIFF *tiff, size_t page, bool tiled) {
  uint32_t width = tiled ? SIDE : COLUMNS, piece = 0;
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, ROWS);
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, COLUMNS);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 16);
  TIFFSetField(tiff, TIFFTAG_COMPRESSION, COMPRESSION_LZW);
  TIFFSetField(tiff, tiled ? TIFFTAG_TILELENGTH : TIFFTAG_ROWSPERSTRIP, SIDE);
  if (tiled)
    TIFFSetField(tiff, TIFFTAG_TILEWIDTH, SIDE);
  for (size_t top = 0; top < ROWS; top += SIDE)
    for (size_t left = 0; left < COLUMNS; left += width) {
      uint16_t pixels[SIDE * COLUMNS];
      size_t count = width * (size_t)(tiled ? SIDE : MIN(SIDE, ROWS - top));
      for (size_t i = 0; i < count; i++)
        pixels[i] = pixel_at(page, top + i / width, left + i % width);
      (tiled ? TIFFWriteEncodedTile : TIFFWriteEncodedStrip)(tiff, piece++, pixels,
                                                             (tmsize_t)(count * sizeof *pixels));
    }
  TIFFWriteDirectory(tiff);
}

static void any_rows_of_any_page_are_read(void **state) {
  (void)state;
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  TIFF *tiff = TIFFOpen(path, "wb");
  for (size_t page = 0; page < PAGES; page++)
    write_page(tiff, page, page == 1);
  TIFFClose(tiff);
  bool is_cut = true;
  g_autoptr(SinoStack) stack = sino_tiff_open(path, &is_cut, &error);
  assert_ok(stack && !is_cut && stack->frames == PAGES);
  float *pixels = host_array((size_t)ROWS * COLUMNS, sizeof *pixels);
  for (int trial = 0; trial < 40; trial++) {
    size_t page = draw_count(0, PAGES - 1), top = draw_count(0, ROWS - 1),
           rows = draw_count(1, ROWS - top);
    assert_ok(
        stack->read(stack, (SinoStackPart){page, 1, top, rows, SINO_PIXEL_F32}, pixels, &error));
    for (size_t i = 0; i < rows * COLUMNS; i++)
      assert_near(pixels[i], pixel_at(page, top + i / COLUMNS, i % COLUMNS), 0);
  }
  g_unlink(path);
}

CHECK_MAIN(cmocka_unit_test(any_rows_of_any_page_are_read))
