#include "device/quick.h"
#include "reference/reference.h"
#include "support/check.h"

static void every_finite_half_converts_exactly(void **state) {
  for (uint32_t bits = 0; bits <= UINT16_MAX; bits++)
    if (isfinite(sino_reference_half((uint16_t)bits))) {
      float value = sino_half_to_float((SinoHalf)bits);
      assert_near(value, sino_reference_half((uint16_t)bits), 0);
      assert_int_equal(sino_half_from_float(value), bits);
    }
}

static void floats_round_to_the_nearest_even_half(void **state) {
  for (uint16_t low = 0; low < 0x7bff; low++) {
    float tie = (float)(0.5 * (sino_reference_half(low) + sino_reference_half(low + 1)));
    assert_int_equal(sino_half_from_float(nextafterf(tie, 0)), low);
    assert_int_equal(sino_half_from_float(tie), low + low % 2);
    assert_int_equal(sino_half_from_float(nextafterf(tie, INFINITY)), low + 1);
  }
  assert_near(sino_half_to_float(sino_half_from_float(-1e9f)), -SINO_HALF_MAX, 0);
}

static void quick_functions_agree_with_libm(void **state) {
  for (int i = 0; i < 10000; i++) {
    float power = (float)draw_uniform(-20, 20), value = expf(power);
    assert_near(sino_quick_log(value), log((double)value), 3e-6);
    assert_near(sino_quick_exp(power) / exp((double)power), 1, 6e-6);
  }
}

static void an_event_orders_two_queues(void **state) {
  enum { ROWS = 300, PITCH = 1000, TAKEN = 700 };
  SinoDevice *device = sino_queue_device(queue);
  SinoQueue *other = sino_queue_create(device, &error);
  SinoEvent *copied = sino_event_create(device, &error);
  assert_ok(other && copied);
  uint8_t *bytes = host_array(ROWS, PITCH), *packed = device_array(ROWS, TAKEN);
  for (size_t i = 0; i < (size_t)ROWS * PITCH; i++)
    bytes[i] = (uint8_t)draw_count(0, 255);

  sino_queue_copy(queue, packed, TAKEN, to_device(bytes, ROWS, PITCH), PITCH, TAKEN, ROWS);
  sino_event_record(copied, queue);
  sino_event_wait(copied, other);
  uint8_t *result = host_array(ROWS, TAKEN);
  uint64_t before = sino_device_usage(device).downloaded_bytes;
  assert_ok(sino_queue_download(other, result, packed, (size_t)ROWS * TAKEN, &error));
  for (size_t row = 0; row < ROWS; row++)
    assert_memory_equal(result + row * TAKEN, bytes + row * PITCH, TAKEN);
  assert_int_equal(sino_device_usage(device).downloaded_bytes - before, ROWS * TAKEN);
  sino_event_destroy(copied);
  sino_queue_destroy(other);
}

static void an_error_is_always_one_line(void **state) {
  assert_refused(SINO_REFUSE(&error, "key %s", "a\nb"), "key a?b");
  assert_refused(SINO_REFUSE(&error, "file: %s", error.message), "file: key a?b");
}

CHECK_MAIN(cmocka_unit_test(every_finite_half_converts_exactly),
           cmocka_unit_test(floats_round_to_the_nearest_even_half),
           cmocka_unit_test(quick_functions_agree_with_libm),
           cmocka_unit_test(an_event_orders_two_queues),
           cmocka_unit_test(an_error_is_always_one_line))
