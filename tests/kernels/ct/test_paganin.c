#include "ct/paganin.h"
#include "reference/correction.h"
#include "support/check.h"

static void check_against_reference(SinoSampling sampling, double length) {
  enum { FRAMES = 3 };
  const size_t pixels = sino_sampling_pixels(sampling);
  float *frames = host_array(FRAMES * pixels, sizeof *frames);
  double *wanted = host_array(FRAMES * pixels, sizeof *wanted);
  for (size_t i = 0; i < FRAMES * pixels; i++)
    wanted[i] = frames[i] =
        (float)(draw_uniform(0.2, 0.6) + 0.4 * (double)(i % pixels) / (double)pixels);

  SinoPaganin *paganin =
      sino_paganin_create(queue, &(SinoPaganinShape){sampling, length, 2}, &error);
  assert_ok(paganin);
  frames = to_device(frames, FRAMES * pixels, sizeof *frames);
  assert_ok(sino_paganin_run(paganin, frames, FRAMES, &error));
  frames = to_host(frames, FRAMES * pixels, sizeof *frames);
  sino_paganin_destroy(paganin);

  for (size_t frame = 0; frame < FRAMES; frame++)
    sino_reference_paganin(wanted + frame * pixels, sampling.rows, sampling.columns,
                           length * sampling.bin_columns / sampling.bin_rows, length);
  for (size_t i = 0; i < FRAMES * pixels; i++)
    assert_near(frames[i], wanted[i], 3e-4);
}

static void frames_of_any_shape_match_the_reference(void **state) {
  check_against_reference((SinoSampling){0, 0, 1, 31, 1, 1}, 4);
  check_against_reference((SinoSampling){0, 0, 2, 20, 1, 1}, 0.6);
  check_against_reference((SinoSampling){0, 0, 7, 13, 2, 1}, 3);
}

/* 12.4 keV is a wavelength of 0.1 nm. */
static void the_length_follows_from_the_beam(void **state) {
  assert_near(sino_paganin_length(400 * M_PI, 12.398, 10, 0.001), 10, 1e-3);
  assert_int_equal(sino_paganin_margin(0), 0);
  assert_true(exp(-sino_paganin_margin(10) / 10.0) / 2 <= 1e-3);
}

CHECK_MAIN(cmocka_unit_test(frames_of_any_shape_match_the_reference),
           cmocka_unit_test(the_length_follows_from_the_beam))
