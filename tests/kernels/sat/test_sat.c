#include "reference/reference.h"
#include "sat/sat.h"
#include "support/check.h"

static SinoSat table_of(const float *image, size_t rows, size_t columns, float step) {
  SinoSat sat = {rows, columns, step, device_array(sino_sat_bytes(rows, columns, false), 1)};
  sino_sat_build(queue, &sat, to_device(image, rows * columns, sizeof(float)));
  return sat;
}

static void check_boxes(const SinoSat *sat, const float *image, size_t largest) {
  enum { BOXES = 300 };
  SinoBox boxes[BOXES];
  for (size_t i = 0; i < BOXES; i++)
    boxes[i] =
        (SinoBox){(int)draw_count(0, sat->rows + 4) - 3, (int)draw_count(0, sat->columns + 4) - 3,
                  (int)draw_count(0, largest), (int)draw_count(0, largest)};
  SinoBoxStatistics *found = device_array(BOXES, sizeof *found);
  sino_sat_measure(queue, sat, to_device(boxes, BOXES, sizeof *boxes), BOXES, found);
  found = to_host(found, BOXES, sizeof *found);
  for (size_t i = 0; i < BOXES; i++) {
    SinoReferenceBox wanted =
        sino_reference_box(image, (int)sat->rows, (int)sat->columns, boxes[i].row, boxes[i].column,
                           boxes[i].rows, boxes[i].columns);
    assert_near(found[i].count, wanted.count, 0);
    assert_near(found[i].mean, wanted.mean, sat->step);
    assert_near(found[i].variance, wanted.variance, sat->step * (1 + 2 * fabs(wanted.mean)));
  }
}

static void boxes_match_the_reference_around_missing_values(void **state) {
  const size_t shapes[][2] = {{1, 1}, {1, 200}, {200, 1}, {31, 32}, {32, 31}, {131, 77}};
  for (size_t n = 0; n < SINO_COUNT(shapes); n++) {
    size_t rows = shapes[n][0], columns = shapes[n][1];
    float *image = host_array(rows * columns, sizeof(float));
    for (size_t i = 0; i < rows * columns; i++)
      image[i] = i % 37 == 5 ? NAN : i % 91 == 7 ? -INFINITY : 2 * draw_gaussian() - 1;
    SinoSat sat = table_of(image, rows, columns, 1 / 4096.0f);
    check_boxes(&sat, image, 150);
  }
}

static void a_table_that_wraps_is_exact_to_the_bit(void **state) {
  enum { ROWS = 300, COLUMNS = 411, STEPS = 16384 };
  float *image = host_array((size_t)ROWS * COLUMNS, sizeof(float));
  for (size_t i = 0; i < (size_t)ROWS * COLUMNS; i++)
    image[i] = 10 + draw_gaussian();
  SinoSat sat = table_of(image, ROWS, COLUMNS, 1.0f / STEPS);
  check_boxes(&sat, image, 30);

  sat.entries = to_host(sat.entries, sino_sat_bytes(ROWS, COLUMNS, false), 1);
  uint64_t sum = 0, squares = 0;
  for (size_t row = 0; row < ROWS; row++) {
    for (size_t column = 0; column < COLUMNS; column++) {
      double value = image[row * COLUMNS + column];
      sum += (uint64_t)llrint(value * STEPS);
      squares += (uint64_t)llrintf((float)(value * value * STEPS));
    }
    assert_int_equal(sino_sat_row(&sat, SINO_MOMENT_SUM, row)[COLUMNS - 1], (uint32_t)sum);
    assert_int_equal(sino_sat_row(&sat, SINO_MOMENT_SQUARES, row)[COLUMNS - 1], (uint32_t)squares);
  }
  assert_true(sum > UINT32_MAX);
}

static void every_entry_is_right_over_many_tiles(void **state) {
  const size_t shapes[][2] = {{900, 260}, {130, 1501}, {640, 1024}, {3, 2000}, {1100, 5}};
  for (size_t n = 0; n < SINO_COUNT(shapes); n++) {
    size_t rows = shapes[n][0], columns = shapes[n][1], bytes = sino_sat_bytes(rows, columns, true);
    float *image = host_array(rows * columns, sizeof(float));
    for (size_t i = 0; i < rows * columns; i++)
      image[i] = (float)draw_count(0, 2000) - 1000;
    SinoSat sat = {rows, columns, 1, device_array(bytes, 1), true};
    for (int again = 0; again < 2; again++)
      sino_sat_build(queue, &sat, to_device(image, rows * columns, sizeof(float)));
    sat.entries = to_host(sat.entries, bytes, 1);
    for (size_t i = 0; i < rows * columns; i++) {
      SinoBox pixel = {(int)(i / columns), (int)(i % columns), 1, 1};
      assert_int_equal(sino_sat_total(&sat, SINO_MOMENT_SUM, pixel), (uint32_t)(int32_t)image[i]);
    }
  }
}

CHECK_MAIN(cmocka_unit_test(every_entry_is_right_over_many_tiles),
           cmocka_unit_test(boxes_match_the_reference_around_missing_values),
           cmocka_unit_test(a_table_that_wraps_is_exact_to_the_bit))
