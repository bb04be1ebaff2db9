#include "pulsar/sift.h"
#include "simulate/pulsar.h"
#include "support/check.h"

enum { SAMPLES = 1 << 17, ROWS = 16 };
#define SPAN_S 600.0
#define TSAMP_S (SPAN_S / SAMPLES)

static const SinoOrbit BINARY = {17.3, 550, 0.08, 123};
static const SinoSearchBounds BOUNDS = {1, 100, {300, 1200, 0.2, INFINITY}, 4, 0.01, 1};

static float *simulate(SinoOrbit orbit, double snr, uint64_t seed) {
  SinoPulsarScene scene = {{1, 1400, 0, TSAMP_S}, SAMPLES, orbit, 0, 0.2, snr, seed};
  float *series = host_array(SAMPLES, sizeof(float));
  assert_ok(sino_simulate_pulsar(NULL, &scene, 0, SAMPLES, series, &error));
  return series;
}

static bool load(void *user, size_t dm_index, float *series, SinoError *unused) {
  sino_queue_upload(queue, series, user, SAMPLES * sizeof(float));
  return true;
}

static size_t sift(float *series, SinoCandidate *candidates, size_t count, SinoPulsar *pulsars) {
  SinoSift task = {sino_bands_create(queue, SAMPLES, TSAMP_S, &error), NULL, load, NULL, &BOUNDS};
  SinoSifted *result = host_array(1, sizeof *result);
  task.user = series;
  assert_ok(task.bands && sino_sift(&task, candidates, count, result, &error));
  sino_bands_destroy(task.bands);
  memcpy(pulsars, result->pulsars, result->found * sizeof *pulsars);
  return result->found;
}

/* A candidate as rough as the Hough transform leaves it, at some ratio of the true frequency. */
static SinoCandidate rough(SinoOrbit orbit, double ratio, int harmonics, double excess) {
  orbit.f0_hz = (orbit.f0_hz + 0.002) * ratio;
  orbit.pb_s *= 1.08;
  orbit.a1_lts *= 1.15;
  orbit.tasc_s -= 15;
  return (SinoCandidate){orbit, 0, ROWS, harmonics, excess, -excess};
}

static void a_rough_track_becomes_the_orbit_within_its_errors(void **state) {
  SinoPulsar *pulsar = host_array(1, sizeof *pulsar);
  double squares = 0;
  for (uint64_t seed = 0; seed < 6; seed++) {
    SinoCandidate candidate = rough(BINARY, 1, 2, 150);
    assert_int_equal(sift(simulate(BINARY, 20, seed), &candidate, 1, pulsar), 1);
    const SinoFit *fit = &pulsar->fit;
    assert_int_equal(pulsar->kind, SINO_ORBIT_MEASURED);
    assert_near(pulsar->fold.snr, 20, 3.5);
    assert_true(fit->error.pb_s < 0.02 * BINARY.pb_s);
    squares +=
        pow((fit->orbit.f0_hz - BINARY.f0_hz) / fit->error.f0_hz, 2) +
        pow((fit->orbit.pb_s - BINARY.pb_s) / fit->error.pb_s, 2) +
        pow((fit->orbit.a1_lts - BINARY.a1_lts) / fit->error.a1_lts, 2) +
        pow(remainder(fit->orbit.tasc_s - BINARY.tasc_s, BINARY.pb_s) / fit->error.tasc_s, 2);
  }
  assert_near(log(sqrt(squares / 24)), 0, log(2));
}

static void the_fundamental_is_found_from_any_ratio(void **state) {
  SinoPulsar *pulsar = host_array(1, sizeof *pulsar);
  float *series = simulate(BINARY, 60, 1);
  SinoCandidate starts[] = {rough(BINARY, 2, 1, 400), rough(BINARY, 0.5, 4, 400),
                            rough(BINARY, 2.0 / 3, 4, 400), rough(BINARY, 3, 1, 100)};
  for (size_t i = 0; i < SINO_COUNT(starts); i++) {
    assert_int_equal(sift(series, &starts[i], 1, pulsar), 1);
    assert_near(pulsar->fit.orbit.f0_hz, BINARY.f0_hz, 1e-3);
  }
}

static void harmonics_are_merged_and_a_second_pulsar_is_kept(void **state) {
  const SinoOrbit isolated = {11.71, 1000, 0, 0};
  float *series = simulate(BINARY, 80, 1), *second = simulate(isolated, 30, 2);
  for (size_t i = 0; i < SAMPLES; i++)
    series[i] += second[i];
  SinoCandidate candidates[] = {rough(BINARY, 2, 1, 300), rough(BINARY, 1, 2, 900),
                                rough(BINARY, 0.25, 4, 500), rough(isolated, 1, 2, 150)};
  SinoPulsar *pulsars = host_array(SINO_COUNT(candidates), sizeof *pulsars);
  assert_int_equal(sift(series, candidates, SINO_COUNT(candidates), pulsars), 2);
  assert_near(pulsars[0].fit.orbit.f0_hz, BINARY.f0_hz, 1e-3);
  assert_near(pulsars[1].fit.orbit.f0_hz, isolated.f0_hz, 1e-3);
  assert_int_equal(pulsars[1].kind, SINO_ORBIT_NONE);
}

static void a_sliver_of_an_orbit_is_partial(void **state) {
  const SinoOrbit slow = {17.3, 1190, 0.02, 0};
  SinoPulsar *pulsar = host_array(1, sizeof *pulsar);
  SinoCandidate candidate = rough(slow, 1, 2, 150);
  assert_int_equal(sift(simulate(slow, 20, 3), &candidate, 1, pulsar), 1);
  assert_int_equal(pulsar->kind, SINO_ORBIT_PARTIAL);
}

CHECK_MAIN(cmocka_unit_test(a_rough_track_becomes_the_orbit_within_its_errors),
           cmocka_unit_test(the_fundamental_is_found_from_any_ratio),
           cmocka_unit_test(harmonics_are_merged_and_a_second_pulsar_is_kept),
           cmocka_unit_test(a_sliver_of_an_orbit_is_partial))
