/* Bands, and the fold that is made of them. */
#include "pulsar/fold.h"
#include "reference/folding.h"
#include "support/check.h"

enum { SAMPLES = 60000, HARMONICS = 3 };
#define SPAN_S 300.0
#define TSAMP_S (SPAN_S / SAMPLES)

static const SinoOrbit NARROW = {17.3, 550, 0.08, 123}, WIDE = {23.1, 400, 0.5, 40};

static SinoReferenceOrbit plain(SinoOrbit orbit) {
  return (SinoReferenceOrbit){orbit.f0_hz, orbit.pb_s, orbit.a1_lts, orbit.tasc_s};
}

static float *noise(float deviation) {
  float *series = host_array(SAMPLES, sizeof *series);
  for (size_t i = 0; i < SAMPLES; i++)
    series[i] = deviation * draw_gaussian();
  return series;
}

static float *add_harmonic(float *series, SinoOrbit orbit, int harmonic, double amplitude) {
  for (size_t i = 0; i < SAMPLES; i++) {
    double phase = sino_reference_pulse_phase(plain(orbit), (double)i * TSAMP_S) - 0.3;
    series[i] += (float)(amplitude * cos(2 * SINO_PI * harmonic * phase));
  }
  return series;
}

/* Harmonic h has 1 / h of `amplitude`, and all peak together. */
static float *add_pulsar(float *series, SinoOrbit orbit, double amplitude) {
  for (int h = 1; h <= HARMONICS; h++)
    add_harmonic(series, orbit, h, amplitude / h);
  return series;
}

static SinoBands *load(const float *series, bool (*transform)(SinoBands *, SinoError *)) {
  SinoBands *bands = sino_bands_create(queue, SAMPLES, TSAMP_S, &error);
  assert_ok(bands);
  sino_queue_upload(queue, sino_bands_input(bands), series, SAMPLES * sizeof *series);
  assert_ok(transform(bands, &error));
  return bands;
}

static const SinoComplex *trace(SinoBands *bands, SinoOrbit orbit, int harmonic,
                                const SinoZapList *zaps, size_t points) {
  SinoComplex *values = device_array(points, sizeof *values);
  assert_ok(sino_bands_trace(bands, &orbit, harmonic, zaps, values, points, &error));
  return to_host(values, points, sizeof *values);
}

static double distance(SinoComplex value, SinoReferenceComplex wanted) {
  return hypot(value.re - wanted.re, value.im - wanted.im);
}

static double amplitude_along(SinoBands *bands, SinoOrbit orbit, int harmonic,
                              const SinoZapList *zaps) {
  return sqrt(sino_segment_power(trace(bands, orbit, harmonic, zaps, 16), 16, 1)) * 2 / SAMPLES;
}

/* A band ends some 32 bins or more beyond its track, which blurs the window's ends. */
static void each_point_is_the_sum_of_its_samples_along_the_orbit(void **state) {
  const size_t counts[] = {1, 16, 75, 400};
  for (size_t i = 0; i < 2 * SINO_COUNT(counts); i++) {
    SinoOrbit orbit = i % 2 ? WIDE : NARROW;
    size_t points = counts[i / 2], each = SAMPLES / points;
    int harmonic = 1 + (int)i % HARMONICS;
    const float *series = add_harmonic(noise(0), orbit, harmonic, 1);
    SinoBands *bands = load(series, sino_bands_transform_raw);
    orbit.f0_hz += 0.3 / SPAN_S; /* so that the points differ */
    const SinoComplex *values = trace(bands, orbit, harmonic, NULL, points);
    double size = 0.5 * (double)each;
    for (size_t point = 0; point < points; point++) {
      bool is_end = points > 1 && (point < 3 || point + 3 >= points);
      SinoReferenceComplex wanted = sino_reference_fold(series, point * each, (point + 1) * each,
                                                        TSAMP_S, plain(orbit), harmonic);
      assert_near(distance(values[point], wanted), 0, (is_end ? 0.2 : 0.04) * size);
    }
    SinoReferenceComplex whole =
        sino_reference_fold(series, 0, SAMPLES, TSAMP_S, plain(orbit), harmonic);
    assert_near(distance(sino_complex_sum(values, 0, points), whole), 0,
                0.005 * size * (double)points);

    SinoComplex *followed = host_array(points, sizeof *followed);
    assert_ok(sino_bands_follow(bands, &orbit, harmonic, NULL, followed, points, &error));
    assert_memory_equal(followed, values, points * sizeof *values);
    sino_bands_destroy(bands);
  }
}

static void zapped_bins_and_those_past_nyquist_give_nothing(void **state) {
  SinoBands *bands = load(add_pulsar(noise(0), NARROW, 1), sino_bands_transform_raw);
  SinoZap ranges[] = {{5, 6}, {17, 17.6}, {34.9, 40}};
  const SinoZapList zaps = {ranges, SINO_COUNT(ranges)};
  assert_near(amplitude_along(bands, NARROW, 1, &zaps), 0, 0);
  assert_near(amplitude_along(bands, NARROW, 2, &zaps), 0.5, 0.003);
  assert_near(amplitude_along(bands, NARROW, 6, NULL), 0, 0);
  sino_bands_destroy(bands);
}

static void subtracting_a_harmonic_leaves_its_neighbour(void **state) {
  const SinoOrbit faint = {2 * 17.3 + 0.1017, 1000, 0, 0};
  SinoBands *bands =
      load(add_pulsar(add_pulsar(noise(0), NARROW, 2000), faint, 1), sino_bands_transform_raw);
  assert_true(fabs(amplitude_along(bands, faint, 1, NULL) - 1) > 0.5);
  assert_ok(sino_bands_subtract(bands, &NARROW, 2, 8, &error));
  assert_near(amplitude_along(bands, NARROW, 2, NULL), 0, 0.1);
  assert_near(amplitude_along(bands, faint, 1, NULL), 1, 0.15);
  assert_near(amplitude_along(bands, NARROW, 1, NULL), 2000, 10);
  sino_bands_destroy(bands);
}

static void a_line_beside_the_track_shows_at_its_offset(void **state) {
  enum { POINTS = 64, CYCLES = 9 };
  SinoOrbit below = {17.3 - CYCLES / SPAN_S, 1000, 0, 0}, track = {17.3, 1000, 0, 0};
  SinoBands *bands = load(add_pulsar(noise(0), below, 1), sino_bands_transform_raw);
  SinoComplex values[2 * POINTS];
  assert_ok(sino_bands_beside(bands, &track, 1, values, POINTS, &error));
  for (int i = 0; i < 2 * POINTS; i += 2)
    assert_near(sqrtf(sino_power_of(values[i])) * 2 / SAMPLES, i == 2 * CYCLES, 0.06);
  sino_bands_destroy(bands);
}

static const SinoFold *fold_of(const float *series, SinoOrbit orbit) {
  SinoBands *bands = load(series, sino_bands_transform);
  SinoFold *fold = memset(host_array(1, sizeof *fold), 0xff, sizeof *fold);
  assert_ok(sino_fold(bands, &orbit, NULL, fold, &error));
  sino_bands_destroy(bands);
  return fold;
}

static void a_fold_has_the_powers_and_the_profile_of_its_pulse(void **state) {
  const float *series = add_pulsar(noise(1), NARROW, 0.25);
  const SinoFold *fold = fold_of(series, NARROW);
  assert_int_equal(fold->harmonics, HARMONICS);
  assert_int_equal(fold->strongest, 1);
  for (int h = 1; h <= HARMONICS; h++) {
    SinoReferenceComplex sum = sino_reference_fold(series, 0, SAMPLES, TSAMP_S, plain(NARROW), h);
    double power = (sum.re * sum.re + sum.im * sum.im) / SAMPLES;
    assert_near(fold->powers[h - 1], power, 0.25 * power); /* the noise is measured */
  }

  const double count = 2 * HARMONICS + 4;
  for (int phase = 0; phase < SINO_FOLD_PHASES; phase++) {
    double wanted = 0, sum = 0, turns = (double)phase / SINO_FOLD_PHASES - 0.5;
    for (int h = 1; h <= HARMONICS; h++)
      wanted += sqrt(2 * fold->powers[h - 1] / count) * cos(2 * SINO_PI * h * turns);
    for (int i = 0; i < SINO_FOLD_SUBINTS; i++)
      sum += fold->subints[i][phase];
    assert_near(fold->profile[phase], wanted, 2.5);
    assert_near(fold->profile[phase], sum / sqrt(SINO_FOLD_SUBINTS), 1e-3);
  }
}

static void a_folds_spectrum_is_brightest_along_the_track(void **state) {
  const SinoFold *fold = fold_of(add_pulsar(noise(1), WIDE, 0.25), WIDE);
  double row_s = SPAN_S / (double)fold->rows,
         column_hz = (fold->high_hz - fold->low_hz) / SINO_FOLD_COLUMNS;
  assert_in_range(fold->rows, 20, SINO_FOLD_MAX_ROWS);
  for (size_t row = 0; row < fold->rows; row++) {
    int best = 0;
    for (int column = 0; column < SINO_FOLD_COLUMNS; column++) {
      assert_true(isfinite(fold->dps[row][column]));
      best = fold->dps[row][column] > fold->dps[row][best] ? column : best;
    }
    double turns = sino_reference_pulse_phase(plain(WIDE), (double)(row + 1) * row_s) -
                   sino_reference_pulse_phase(plain(WIDE), (double)row * row_s);
    assert_near(fold->low_hz + (best + 0.5) * column_hz, turns / row_s, 0.25 / row_s);
  }
}

CHECK_MAIN(cmocka_unit_test(each_point_is_the_sum_of_its_samples_along_the_orbit),
           cmocka_unit_test(zapped_bins_and_those_past_nyquist_give_nothing),
           cmocka_unit_test(subtracting_a_harmonic_leaves_its_neighbour),
           cmocka_unit_test(a_line_beside_the_track_shows_at_its_offset),
           cmocka_unit_test(a_fold_has_the_powers_and_the_profile_of_its_pulse),
           cmocka_unit_test(a_folds_spectrum_is_brightest_along_the_track))
