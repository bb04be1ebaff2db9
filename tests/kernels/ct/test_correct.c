#include "ct/correct.h"
#include "reference/reference.h"
#include "support/check.h"

static double *run(SinoCorrect *correct, const void *frames, size_t count, size_t pixels,
                   size_t pixel_bytes) {
  SinoHalf *halves = device_array(count * pixels, sizeof *halves);
  assert_ok(sino_correct_run(correct, to_device(frames, count * pixels, pixel_bytes), count, halves,
                             &error));
  halves = to_host(halves, count * pixels, sizeof *halves);
  double *values = host_array(count * pixels, sizeof *values);
  for (size_t i = 0; i < count * pixels; i++)
    values[i] = sino_reference_half(halves[i]);
  return values;
}

static uint16_t *frames_between(size_t count, size_t low, size_t high) {
  uint16_t *frames = host_array(count, sizeof *frames);
  for (size_t i = 0; i < count; i++)
    frames[i] = (uint16_t)draw_count(low, high);
  return frames;
}

/* Adds three frames in two calls, and returns their mean. */
static double *add_reference(SinoCorrect *correct, SinoFrameKind kind, size_t pixels, size_t low,
                             size_t high) {
  uint16_t *frames = frames_between(3 * pixels, low, high);
  uint16_t *on_device = to_device(frames, 3 * pixels, sizeof *frames);
  assert_ok(sino_correct_add(correct, kind, on_device, 1, &error));
  assert_ok(sino_correct_add(correct, kind, on_device + pixels, 2, &error));
  double *mean = host_array(pixels, sizeof *mean);
  for (size_t i = 0; i < 3 * pixels; i++)
    mean[i % pixels] += frames[i] / 3.0;
  return mean;
}

static void counts_up_to_65535_match_the_reference_as_flats_are_renewed(void **state) {
  size_t pixels = draw_count(500, 900);
  SinoCorrect *correct = sino_correct_create(
      queue, &(SinoCorrectSettings){pixels, SINO_PIXEL_U16, false, 1, 0}, &error);
  assert_ok(correct);
  double *dark = add_reference(correct, SINO_FRAME_DARK, pixels, 90, 110);
  for (size_t brightest = UINT16_MAX; brightest > 20000; brightest /= 2) {
    double *flat = add_reference(correct, SINO_FRAME_FLAT, pixels, brightest - 2000, brightest);
    uint16_t *views = frames_between(5 * pixels, 200, UINT16_MAX);
    double *values = run(correct, views, 5, pixels, sizeof *views);
    for (size_t i = 0; i < 5 * pixels; i++) {
      double exact = sino_reference_attenuation(views[i], flat[i % pixels], dark[i % pixels]);
      assert_near(values[i], exact, 2e-6 + 5e-4 * fabs(exact));
    }
  }
  sino_correct_destroy(correct);
}

static void check_floats(SinoCorrectSettings settings, const float *frame, const double *wanted,
                         uint64_t wanted_clamps) {
  uint64_t clamped = 0;
  SinoCorrect *correct = sino_correct_create(queue, &settings, &error);
  assert_ok(correct);
  double *values = run(correct, frame, 1, settings.pixels, sizeof *frame);
  for (size_t i = 0; i < settings.pixels; i++)
    assert_near(values[i], wanted[i], 0.005);
  assert_ok(sino_correct_clamped(correct, &clamped, &error));
  assert_int_equal(clamped, wanted_clamps);
  sino_correct_destroy(correct);
}

static void bad_pixels_are_clamped_and_counted(void **state) {
  const float frame[] = {50, 0, -3, NAN, INFINITY, 1e6f};
  double most = -logf(SINO_MIN_TRANSMISSION);
  check_floats((SinoCorrectSettings){6, SINO_PIXEL_F32, false, 1, 100}, frame,
               (double[]){M_LN2, most, most, 0, 0, -log(1e4)}, 4);
  check_floats((SinoCorrectSettings){6, SINO_PIXEL_F32, false, 1, 0}, frame, (double[6]){0}, 6);
  check_floats((SinoCorrectSettings){6, SINO_PIXEL_F32, true, 0.5f, 0}, frame,
               (double[]){25, 0, -1.5, 0, 0, SINO_HALF_MAX}, 3);
}

CHECK_MAIN(cmocka_unit_test(counts_up_to_65535_match_the_reference_as_flats_are_renewed),
           cmocka_unit_test(bad_pixels_are_clamped_and_counted))
