#include "formats/greys.h"
#include "support/check.h"

static int grey_at(cairo_t *canvas, int x, int y) {
  const uint32_t *pixels = (uint32_t *)cairo_image_surface_get_data(cairo_get_target(canvas));
  uint32_t pixel = pixels[y * cairo_image_surface_get_width(cairo_get_target(canvas)) + x];
  return (pixel & 0xffffff) == (pixel & 255) * 0x010101 ? (int)(pixel & 255) : -1;
}

/* Each plane is bright at the voxel where all three cross. */
static void check_clicks(SinoGrid grid, int slice, int row, int column) {
  SinoPreview preview = {.grid = grid, .at = {slice, row, column}};
  for (int i = 0; i < 3; i++) {
    int rows = i ? grid.slices : grid.size;
    float *values = host_array((size_t)rows * (size_t)grid.size, sizeof *values);
    values[(i ? slice : row) * grid.size + (i < 2 ? column : row)] = 1;
    preview.planes[i] = (SinoPlane){values, rows, grid.size};
  }
  static const SinoObservation observation;
  g_autoptr(cairo_t) canvas = sino_draw_preview(&observation, &preview);
  int brightest[3] = {0}, clicked[3][3] = {0};
  for (int y = 0; y < SINO_PREVIEW_HEIGHT; y++)
    for (int x = 0; x < SINO_PREVIEW_WIDTH; x++) {
      int at[3] = {-1, -1, -1}, grey = grey_at(canvas, x, y);
      if (grey <= 0 || !sino_preview_point(&grid, x + 0.5, y + 0.5, at))
        continue;
      for (int i = 0; i < 3; i++)
        if (at[i] == -1 && grey > brightest[i]) {
          brightest[i] = grey;
          at[i] = preview.at[i];
          memcpy(clicked[i], at, sizeof at);
        }
    }
  for (int i = 0; i < 3; i++)
    assert_memory_equal(clicked[i], preview.at, sizeof preview.at);
  assert_false(sino_preview_point(&grid, 3, 3, preview.at));
}

static void a_click_finds_the_voxel_that_is_drawn_there(void **state) {
  check_clicks((SinoGrid){60, 50, 1, 0}, 7, 41, 13);
  check_clicks((SinoGrid){60, 1, 1, 0}, 0, 0, 59);
  check_clicks((SinoGrid){20, 160, 1, 0}, 159, 3, 11);
}

static void greys_suit_the_object_despite_air_metal_and_noise(void **state) {
  enum { SIZE = 512 };
  float *values = host_array((size_t)SIZE * SIZE, sizeof *values);
  for (int radius = 20; radius < SIZE; radius *= 3) {
    for (int row = 0; row < SIZE; row++)
      for (int column = 0; column < SIZE; column++) {
        double r = hypot(row - 256, column - 256) / radius;
        values[row * SIZE + column] = (r < 0.06 ? 50.f : r < 1 ? 1.f : 0) + 0.05f * draw_gaussian();
      }
    for (size_t i = 0; i < SIZE; i++)
      values[i * SIZE + i] = i % 2 ? NAN : -20;
    SinoGreys greys =
        sino_greys_choose(&(SinoPlane){values, SIZE, SIZE}, &(SinoBox){0, 0, 1, 1}, 1);
    assert_near(greys.white, 1.25, 0.15);
    if (radius < SIZE / 2)
      assert_near(greys.black, -0.1, 0.1);
  }
}

static void shrinking_averages_and_does_not_alias(void **state) {
  enum { SIZE = 600 };
  float *values = host_array((size_t)SIZE * SIZE, sizeof *values);
  for (int i = 0; i < SIZE * SIZE; i++)
    values[i] = i % 3 == 0 && i / SIZE % 2 == 0 ? 1 : 0;
  g_autoptr(cairo_t) canvas = sino_canvas_new(100, 100);
  sino_greys_paint(canvas, (SinoBox){0, 0, 100, 100}, &(SinoPlane){values, SIZE, SIZE},
                   (SinoGreys){0, 1});
  for (int i = 0; i < 100 * 100; i++)
    assert_near(grey_at(canvas, i % 100, i / 100), 255.0 / 6, 0.6);
}

static void places_are_the_middle_or_within_the_grid(void **state) {
  SinoJob *job = sino_job_new();
  int at[3];
  sino_job_set_live(job, SINO_SET_SLICE_ROW, 1e6);
  sino_job_set_live(job, SINO_SET_SLICE_COLUMN, 3);
  sino_preview_places(job, &(SinoGrid){40, 11, 1, 0}, at);
  assert_memory_equal(at, ((int[]){5, 39, 3}), sizeof at);
  sino_job_unref(job);
}

CHECK_MAIN(cmocka_unit_test(a_click_finds_the_voxel_that_is_drawn_there),
           cmocka_unit_test(greys_suit_the_object_despite_air_metal_and_noise),
           cmocka_unit_test(shrinking_averages_and_does_not_alias),
           cmocka_unit_test(places_are_the_middle_or_within_the_grid))
