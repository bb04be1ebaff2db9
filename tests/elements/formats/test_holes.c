#include "formats/holes.h"
#include "support/check.h"

enum { ROWS = 3, COLUMNS = 200, PIXELS = ROWS * COLUMNS, FLAG = 65535 };

/* Filling gives a slope back exactly. */
static uint16_t slope(size_t at) {
  return (uint16_t)(1000 + 3 * (at % COLUMNS) + 7 * (at / COLUMNS));
}

static void check_hole(SinoPixelType type, bool is_masked, size_t first, size_t length) {
  uint16_t counts[PIXELS];
  float values[PIXELS];
  uint8_t mask[PIXELS] = {0};
  for (size_t at = 0; at < PIXELS; at++) {
    mask[at] = at >= first && at < first + length;
    counts[at] = !mask[at] ? slope(at) : is_masked ? 0 : FLAG;
    values[at] = counts[at];
  }
  void *pixels = type == SINO_PIXEL_U16 ? (void *)counts : values;
  SinoHoled frame = {pixels, type, ROWS, COLUMNS, is_masked ? mask : NULL, FLAG};
  assert_int_equal(sino_fill_holes(&frame), length);
  for (size_t at = 0; at < PIXELS; at++)
    assert_near(type == SINO_PIXEL_U16 ? (float)counts[at] : values[at], slope(at), 1e-3);
}

static void a_hole_is_filled_wherever_it_lies(void **state) {
  for (SinoPixelType type = SINO_PIXEL_U16; type <= SINO_PIXEL_F32; type++)
    for (int is_masked = 0; is_masked < 2; is_masked++) {
      check_hole(type, is_masked, COLUMNS, COLUMNS);
      for (size_t column = 1; column < COLUMNS - 1; column++) {
        check_hole(type, is_masked, COLUMNS + column, 1);
        check_hole(type, is_masked, COLUMNS + column, draw_count(1, COLUMNS - 1 - column));
      }
    }
}

CHECK_MAIN(cmocka_unit_test(a_hole_is_filled_wherever_it_lies))
