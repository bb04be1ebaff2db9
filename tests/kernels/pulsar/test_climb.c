#include "pulsar/climb.h"
#include "pulsar/significance.h"
#include "reference/folding.h"
#include "simulate/pulsar.h"
#include "support/check.h"

enum { SAMPLES = 1 << 17 };
#define SPAN_S 600.0

static const SinoOrbitBounds BOUNDS = {300, 1200, 0.2, INFINITY};

static float *load(SinoBands *bands, SinoOrbit orbit, double snr, uint64_t seed) {
  SinoPulsarScene scene = {{1, 1400, 0, SPAN_S / SAMPLES}, SAMPLES, orbit, 0, 0.2, snr, seed};
  float *series = host_array(SAMPLES, sizeof(float));
  assert_ok(sino_simulate_pulsar(NULL, &scene, 0, SAMPLES, series, &error));
  sino_queue_upload(queue, sino_bands_input(bands), series, SAMPLES * sizeof(float));
  assert_ok(sino_bands_transform(bands, &error));
  return series;
}

/* The definition: the series' power along the orbit, in float64, for noise of unit variance. */
static double folded_power(const float *series, const SinoOrbit *orbit, int harmonic) {
  SinoReferenceOrbit plain = {orbit->f0_hz, orbit->pb_s, orbit->a1_lts, orbit->tasc_s};
  SinoReferenceComplex sum =
      sino_reference_fold(series, 0, SAMPLES, SPAN_S / SAMPLES, plain, harmonic);
  return (sum.re * sum.re + sum.im * sum.im) / SAMPLES;
}

static void faint_tracks_reach_the_power_of_their_true_orbits(void **state) {
  enum { DRAWS = 12 };
  SinoBands *bands = sino_bands_create(queue, SAMPLES, SPAN_S / SAMPLES, &error);
  SinoClimb *climb = sino_climb_create(queue, &BOUNDS, SPAN_S, &error);
  assert_ok(bands && climb);
  int locked = 0;
  for (uint64_t seed = 0; seed < DRAWS; seed++) {
    SinoOrbit truth = {draw_uniform(15, 25), draw_uniform(450, 700), 0.1, draw_uniform(0, 600)};
    const float *series = load(bands, truth, 12, seed);
    SinoClimber climber = {truth, 16, seed % 4 ? 2 : 4};
    climber.orbit.f0_hz += 0.002;
    climber.orbit.a1_lts *= 1.15;
    climber.orbit.tasc_s += 10;
    assert_ok(sino_climb_run(climb, bands, &climber, 1, &error));

    double found = 0, possible = 0;
    for (int h = 1; h <= 2; h++) {
      double power = folded_power(series, &climber.orbit, h);
      assert_near(climber.powers[h - 1], power, 1 + 0.25 * power); /* the noise is measured */
      found += power;
      possible += folded_power(series, &truth, h);
    }
    locked += found > 0.97 * possible;
  }
  assert_in_range(locked, DRAWS - 1, DRAWS);
  sino_climb_destroy(climb);
  sino_bands_destroy(bands);
}

static void a_wide_orbit_gains_no_power_from_the_rest_of_its_band(void **state) {
  enum { STARTS = 20 };
  SinoBands *bands = sino_bands_create(queue, SAMPLES, SPAN_S / SAMPLES, &error);
  SinoClimb *climb =
      sino_climb_create(queue, &(SinoOrbitBounds){300, 1200, 3, INFINITY}, SPAN_S, &error);
  assert_ok(bands && climb);
  const float *series = load(bands, (SinoOrbit){1, 1, 0, 0}, 0, 5);
  SinoClimber climbers[STARTS];
  for (int i = 0; i < STARTS; i++)
    climbers[i] = (SinoClimber){{draw_uniform(45, 50), 500, 0.4, draw_uniform(0, 500)}, 6, 2};
  assert_ok(sino_climb_run(climb, bands, climbers, STARTS, &error));
  double claimed = 0, real = 0;
  for (int i = 0; i < 2 * STARTS; i++) {
    claimed += climbers[i / 2].powers[i % 2];
    real += folded_power(series, &climbers[i / 2].orbit, i % 2 + 1);
  }
  assert_near(claimed / real, 1, 0.06);
  sino_climb_destroy(climb);
  sino_bands_destroy(bands);
}

/* So many starts that the search is complete: the bound should then be nearly reached. */
static void the_trial_count_bounds_the_peaks_of_noise(void **state) {
  enum { STARTS = 3000, LEVEL = 9 };
  const SinoOrbitBounds bounds = {600, 2400, 0.01, INFINITY};
  const double low_hz = 30, high_hz = 35;
  SinoBands *bands = sino_bands_create(queue, SAMPLES, SPAN_S / SAMPLES, &error);
  SinoClimb *climb = sino_climb_create(queue, &bounds, SPAN_S, &error);
  assert_ok(bands && climb);
  load(bands, (SinoOrbit){1, 1, 0, 0}, 0, 5);
  SinoClimber *climbers = host_array(STARTS, sizeof *climbers);
  for (int i = 0; i < STARTS; i++)
    climbers[i] = (SinoClimber){{low_hz + (high_hz - low_hz) * i / STARTS, 1000, 0, 0}, 1, 1};
  assert_ok(sino_climb_run(climb, bands, climbers, STARTS, &error));

  double peaks = 0;
  for (int i = 0, last = -STARTS; i < STARTS; i++) {
    assert_true(climbers[i].orbit.a1_lts <= 1.03 * bounds.a1_max_lts);
    if (climbers[i].powers[0] > LEVEL)
      peaks += i > last + 1, last = i;
  }
  double bound =
      exp(sino_climb_log_trials(climb, low_hz, high_hz, 1, LEVEL) + sino_log_chance(LEVEL, 1));
  assert_true(peaks < bound && peaks > bound / 10);
  sino_climb_destroy(climb);
  sino_bands_destroy(bands);
}

CHECK_MAIN(cmocka_unit_test(faint_tracks_reach_the_power_of_their_true_orbits),
           cmocka_unit_test(a_wide_orbit_gains_no_power_from_the_rest_of_its_band),
           cmocka_unit_test(the_trial_count_bounds_the_peaks_of_noise))
