#include "pulsar/spectrum.h"
#include "reference/reference.h"
#include "support/check.h"

#define TSAMP_S 1e-3

static float *noise(size_t samples) {
  float *series = host_array(samples, sizeof(float));
  for (size_t i = 0; i < samples; i++)
    series[i] = draw_gaussian();
  return series;
}

static double *dps_of(const float *series, const SinoDpsShape *shape) {
  size_t count = shape->rows * shape->bins;
  SinoSpectrum *spectrum = sino_spectrum_create(queue, shape, &error);
  assert_ok(spectrum);
  SinoHalf *power = device_array(count, sizeof *power);
  assert_ok(sino_spectrum_power(spectrum, to_device(series, shape->samples, sizeof(float)), power,
                                &error));
  power = to_host(power, count, sizeof *power);
  sino_spectrum_destroy(spectrum);
  double *values = host_array(count, sizeof *values);
  for (size_t i = 0; i < count; i++) {
    values[i] = sino_reference_half(power[i]);
    assert_true(values[i] >= -1 && values[i] <= SINO_DPS_MAX);
  }
  return values;
}

/* The whitened power is the true power times a gain that is smooth, and near 1 / noise. */
static void amplitudes_are_the_fourier_sums_over_the_noise(void **state) {
  for (size_t rows = 1; rows <= 7; rows += 3) {
    SinoDpsShape shape = sino_dps_shape(rows * draw_count(4000, 6000) + 3, TSAMP_S, rows, 450);
    float *series = noise(shape.samples);
    SinoSpectrum *spectrum = sino_spectrum_create(queue, &shape, &error);
    assert_ok(spectrum);
    float *amplitudes = device_array(2 * rows * shape.bins, sizeof(float));
    assert_ok(sino_spectrum_amplitudes(spectrum, to_device(series, shape.samples, sizeof(float)),
                                       amplitudes, &error));
    amplitudes = to_host(amplitudes, 2 * rows * shape.bins, sizeof(float));
    sino_spectrum_destroy(spectrum);
    double *dps = dps_of(series, &shape);

    for (size_t row = 0; row < rows; row++) {
      size_t first = row * shape.row_samples, start = draw_count(2000, shape.bins - 20);
      size_t length = SINO_MIN(shape.row_samples, shape.samples - first);
      double gain = 0;
      for (size_t bin = start; bin < start + 20; bin++) {
        const float *value = amplitudes + 2 * (row * shape.bins + bin);
        double power = pow(hypotf(value[0], value[1]), 2);
        double exact =
            sino_reference_power(series + first, length, (double)bin * shape.bin_hz * TSAMP_S);
        gain = bin == start ? power / exact : gain;
        assert_near(power / exact / gain, 1, 0.005);
        assert_near(dps[row * shape.bins + bin] + 1, power, 0.001 + 0.002 * power * (1 + power));
      }
      assert_near(gain * (double)length, 1, 0.25);
    }
  }
}

/* Also in red noise, and at low frequencies, where few bins measure it. */
static void noise_is_exponential_or_a_little_weaker(void **state) {
  SinoDpsShape shape = sino_dps_shape(1 << 20, TSAMP_S, 512, 500);
  float *series = noise(shape.samples), slow = 0;
  for (size_t i = 0; i < shape.samples; i++) {
    slow = 0.98f * slow + 0.3f * draw_gaussian();
    series[i] += slow;
  }
  double *dps = dps_of(series, &shape);
  const size_t edges[] = {8, 300, shape.bins};
  const double lowest_mean[] = {-0.1, -0.01}, least_tail[] = {0.3, 0.8};
  for (size_t part = 0; part < 2; part++) {
    double count = 0, sum = 0, above = 0;
    for (size_t row = 0; row < shape.rows; row++)
      for (size_t bin = edges[part]; bin < edges[part + 1]; bin++) {
        count++;
        sum += dps[row * shape.bins + bin];
        above += dps[row * shape.bins + bin] + 1 > 6;
      }
    assert_true(sum / count < 0 && sum / count > lowest_mean[part]);
    assert_true(above / count < exp(-6) && above / count > least_tail[part] * exp(-6));
  }
}

static void a_dead_row_has_no_weight_and_a_bright_line_stays_finite(void **state) {
  SinoDpsShape shape = sino_dps_shape(3 * (size_t)4096, TSAMP_S, 3, INFINITY);
  float *series = noise(shape.samples);
  for (size_t i = 0; i < 4096; i++) {
    series[i] = 0;
    series[4096 + i] += 1e4f * sinf((float)(i % 8) * (float)(SINO_PI / 4));
  }
  double *dps = dps_of(series, &shape);
  for (size_t bin = 0; bin < shape.bins; bin++)
    assert_near(dps[bin], 0, 0);
  assert_true(dps[shape.bins + 1024] > 100);
}

static void very_short_rows_work(void **state) {
  for (size_t samples = 1; samples < 200; samples += draw_count(1, 20)) {
    SinoDpsShape shape = sino_dps_shape(samples, TSAMP_S, 1, samples % 2 ? 20 : INFINITY);
    assert_true(dps_of(noise(samples), &shape)[shape.bins - 1] < 20);
  }
}

CHECK_MAIN(cmocka_unit_test(amplitudes_are_the_fourier_sums_over_the_noise),
           cmocka_unit_test(noise_is_exponential_or_a_little_weaker),
           cmocka_unit_test(a_dead_row_has_no_weight_and_a_bright_line_stays_finite),
           cmocka_unit_test(very_short_rows_work))
