#include "baselines/prefix.h"
#include "support/check.h"

/* Differences of a table give back its image, and no other table's do. */
static void check_method(SinoPrefixMethod method, size_t rows, size_t columns) {
  size_t count = rows * columns;
  uint32_t *image = host_array(count, sizeof *image);
  for (size_t i = 0; i < count; i++)
    image[i] = (uint32_t)draw_uniform(0, 0x1p32);
  SinoPrefix task = {to_device(image, count, sizeof *image), device_array(count, sizeof *image),
                     rows, columns};
  assert_ok(sino_prefix_run(queue, method, &task, &error));
  const uint32_t *table = to_host(task.table, count, sizeof *table);
  for (size_t i = 0; i < count; i++) {
    bool has_above = i >= columns, has_left = i % columns;
    uint32_t pixel = table[i] - (has_above ? table[i - columns] : 0) -
                     (has_left ? table[i - 1] : 0) +
                     (has_above && has_left ? table[i - columns - 1] : 0);
    assert_int_equal(pixel, image[i]);
  }
}

static void every_method_sums_any_shape(void **state) {
  static const size_t shapes[][2] = {{1, 1},   {1, 70},   {70, 1},  {32, 64},
                                     {67, 97}, {3, 1100}, {1100, 3}};
  for (SinoPrefixMethod method = 0; method < SINO_PREFIX_METHODS; method++)
    for (size_t i = 0; i < SINO_COUNT(shapes) && sino_prefix_offered(queue, method); i++)
      check_method(method, shapes[i][0], shapes[i][1]);
}

static void only_the_overlapped_method_needs_a_gpu(void **state) {
  assert_true(sino_prefix_offered(queue, SINO_PREFIX_NAIVE));
  assert_true(sino_prefix_offered(queue, SINO_PREFIX_TWO_SCANS));
  assert_int_equal(sino_prefix_offered(queue, SINO_PREFIX_OVERLAPPED), on_gpu());
  assert_refused(sino_prefix_run(queue, SINO_PREFIX_OVERLAPPED, &(SinoPrefix){0}, &error),
                 on_gpu() ? "entries a side" : "CUDA");
}

CHECK_MAIN(cmocka_unit_test(every_method_sums_any_shape),
           cmocka_unit_test(only_the_overlapped_method_needs_a_gpu))
