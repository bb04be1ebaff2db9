#include "pulsar/ladder.h"
#include "pulsar/significance.h"
#include "support/check.h"

static const SinoSearchBounds NARROW = {50, 500, {3600, 11400, 0.05, INFINITY}, 2, 0.01, 1};

static void chances_match_tables(void **state) {
  assert_near(sino_log_chance(800, 1), -800, 1e-9);
  assert_near(sino_log_chance(3, 2), log(4) - 3, 1e-12);
  assert_near(sino_log_chance(1, 2), log(2) - 1, 1e-12);
  assert_near(exp(sino_log_chance(135.807 / 2, 50)), 0.01, 1e-6); /* χ² of 100 degrees */
  assert_near(sino_sum_for_chance(log(0.01), 50), 135.807 / 2, 1e-3);
  assert_near(sino_sigma(log(2.8665157e-7)), 5, 1e-5);
  assert_near(sino_sigma(-5005.524), 100, 1e-3);
  assert_near(sino_sigma(log(50)), 0, 0);
}

static void vote_chances_are_binomial(void **state) {
  assert_near(exp(sino_log_vote_chance(8, 10, 0.5)), 56.0 / 1024, 1e-12);
  assert_near(exp(sino_log_vote_chance(1, 10, 0.5)), 1023.0 / 1024, 1e-12);
  assert_near(sino_log_vote_chance(0, 30000, 0.2), 0, 1e-9);
  assert_near(sino_log_vote_chance(4000, 4000, 0.1), 4000 * log(0.1), 1e-6);
  assert_true(sino_log_vote_chance(11, 10, 0.5) == -INFINITY);
  assert_near(sino_votes_for_chance(log(0.06), 10, 0.5), 8, 0);
  assert_near(sino_votes_for_chance(log(0.05), 10, 0.5), 9, 0);
  assert_near(sino_share_for_chance(log(56.0 / 1024), 8, 10, 0.9), 0.5, 1e-9);
  assert_near(sino_share_for_chance(log(56.0 / 1024), 8, 10, 0.3), 0.3, 1e-9);
  assert_near(log(sino_share_for_chance(-90, 1, 1, 0.3)), -90, 1e-6);
}

static void the_phase_model_takes_emission_time(void **state) {
  SinoOrbit orbit = {44.054069, 8834.5, 1.415032, 1000};
  for (int i = 0; i < 20; i++) {
    double emitted_s = draw_uniform(0, 9000);
    double arrived_s =
        emitted_s + orbit.a1_lts * sin(2 * SINO_PI * (emitted_s - 1000) / orbit.pb_s);
    assert_near(sino_orbit_phase(&orbit, arrived_s), orbit.f0_hz * emitted_s, 1e-4);
  }
  double low_hz = 0, high_hz = 0;
  sino_orbit_band(&orbit, 2000, &low_hz, &high_hz);
  assert_near(low_hz, orbit.f0_hz - 0.0443, 1e-4);
  assert_near(high_hz, sino_orbit_frequency_hz(&orbit, 0), 1e-9);
}

/* The least root-mean-square distance, in bins, from an orbit to a template of this pass. */
static double miss_bins(const SinoRung *rung, const SinoPass *pass, const SinoOrbit *orbit) {
  const SinoDpsShape *shape = &rung->shape;
  double *track = host_array(shape->rows, sizeof *track), rows = (double)shape->rows, mean = 0;
  for (size_t row = 0; row < shape->rows; row++) {
    double hz = sino_orbit_frequency_hz(orbit, ((double)row + 0.5) * shape->row_s);
    track[row] = pass->harmonics * hz / shape->bin_hz;
    mean += track[row] / rows;
  }
  double least = INFINITY;
  size_t bin = (size_t)lround(mean);
  for (size_t i = 0; i < rung->bank.count && bin >= pass->first_bin && bin < pass->end_bin; i++) {
    if (rung->bank.templates[i].first_bin > bin)
      continue;
    SinoOrbit drawn = sino_template_orbit(&rung->bank.templates[i], shape, bin, pass->harmonics);
    double squares = 0;
    for (size_t row = 0; row < shape->rows && squares < least; row++) {
      double hz = sino_orbit_frequency_hz(&drawn, ((double)row + 0.5) * shape->row_s);
      squares +=
          pow(pass->harmonics * hz / shape->bin_hz - (double)bin - track[row] + mean, 2) / rows;
    }
    least = fmin(least, squares);
  }
  return sqrt(least);
}

/* The first rung on which the orbit drifts less than two bins a row must have its track. */
static void check_coverage(const SinoSearchBounds *bounds, size_t samples, double tsamp_s) {
  SinoLadder ladder;
  assert_ok(sino_ladder_make(&ladder, bounds, samples, tsamp_s, &error));
  for (int draw = 0; draw < 40; draw++) {
    SinoOrbit orbit = {draw_uniform(bounds->spin_low_hz * 1.01, bounds->spin_high_hz * 0.99),
                       1 / draw_uniform(1 / bounds->orbit.pb_high_s, 1 / bounds->orbit.pb_low_s)};
    orbit.a1_lts =
        sino_orbit_a1_limit_lts(&bounds->orbit, orbit.pb_s) * fmin(draw_uniform(0, 1.5), 1);
    orbit.tasc_s = draw_uniform(0, orbit.pb_s);
    double step_s = (double)samples * tsamp_s / 100, squares = 0;
    for (int i = 0; i < 100; i++)
      squares += pow(sino_orbit_frequency_hz(&orbit, (i + 1) * step_s) -
                         sino_orbit_frequency_hz(&orbit, i * step_s),
                     2) /
                 100;
    const SinoRung *rung = ladder.rungs;
    while (bounds->harmonics * sqrt(squares) / step_s * pow(rung->shape.row_s, 2) > 1.8)
      assert_true(++rung < ladder.rungs + ladder.rung_count);
    assert_near(miss_bins(rung, &rung->passes[rung->pass_count - 1], &orbit), 0, 0.72);
  }
  sino_ladder_clear(&ladder);
}

static void every_orbit_within_bounds_has_a_template(void **state) {
  check_coverage(&NARROW, 1 << 24, 5722.4 / (1 << 24));
  check_coverage(&NARROW, 1 << 22, 5722.4 / (1 << 24));
  check_coverage(&(SinoSearchBounds){10, 100, {6000, 18000, INFINITY, 0.3}, 1, 0.01, 1}, 1 << 23,
                 1e-3);
  check_coverage(&(SinoSearchBounds){100, 400, {1000, 3000, 0.005, INFINITY}, 1, 0.01, 1}, 1 << 23,
                 5e-4);
}

static double expected_false_alarms(SinoStatistic statistic) {
  SinoSearchBounds bounds = NARROW;
  bounds.dm_count = 7;
  bounds.statistic = statistic;
  SinoLadder ladder;
  assert_ok(sino_ladder_make(&ladder, &bounds, 1 << 24, 3.4e-4, &error));
  double expected = 0;
  for (const SinoRung *rung = ladder.rungs; rung < ladder.rungs + ladder.rung_count; rung++)
    for (const SinoPass *pass = rung->passes; pass < rung->passes + rung->pass_count; pass++) {
      double terms = (double)rung->shape.rows * pass->harmonics;
      expected += 7 * pass->voxels *
                  exp(statistic == SINO_STATISTIC_VOTES
                          ? sino_log_vote_chance(ceilf(pass->threshold), terms, pass->bright_share)
                          : sino_log_chance(pass->threshold + terms, terms));
    }
  sino_ladder_clear(&ladder);
  return expected;
}

static void thresholds_spend_the_false_alarms_asked_for(void **state) {
  assert_near(expected_false_alarms(SINO_STATISTIC_POWER), 0.01, 1e-5);
  assert_near(expected_false_alarms(SINO_STATISTIC_VOTES), 0.01, 1e-5);
}

static void isolated_pulsars_take_one_flat_track(void **state) {
  SinoLadder ladder;
  SinoSearchBounds bounds = {1, 800, {3600, 7200, 0, INFINITY}, 6, 0.01, 1};
  assert_ok(sino_ladder_make(&ladder, &bounds, 1 << 20, 1e-4, &error));
  assert_int_equal(ladder.rung_count, 1);
  assert_int_equal(ladder.rungs[0].bank.count, 1);
  assert_int_equal(ladder.rungs[0].pass_count, 4);
  assert_int_equal(ladder.rungs[0].passes[3].harmonics, 6);
  sino_ladder_clear(&ladder);
}

static void impossible_bounds_are_refused(void **state) {
  SinoLadder ladder;
  SinoSearchBounds bounds = {1, 800, {600, 7200, 5, INFINITY}, 1, 0.01, 1};
  assert_refused(sino_ladder_make(&ladder, &bounds, 1 << 25, 3e-4, &error), "Narrow --spin");
}

CHECK_MAIN(cmocka_unit_test(chances_match_tables), cmocka_unit_test(vote_chances_are_binomial),
           cmocka_unit_test(the_phase_model_takes_emission_time),
           cmocka_unit_test(every_orbit_within_bounds_has_a_template),
           cmocka_unit_test(thresholds_spend_the_false_alarms_asked_for),
           cmocka_unit_test(isolated_pulsars_take_one_flat_track),
           cmocka_unit_test(impossible_bounds_are_refused))
