#include "pulsar/coherence.h"
#include "reference/folding.h"
#include "support/check.h"

enum { MOTIONS = 5 };

/* As motion.h defines it, less the base's frequency. */
static double phase_of(const SinoMotion *motion, const SinoMotion *base, double tau_s) {
  long double rate = sqrtl(motion->at[SINO_RATE_SQUARED]), angle = rate * tau_s;
  return (double)((motion->at[SINO_FREQUENCY] - base->at[SINO_FREQUENCY]) * tau_s +
                  motion->at[SINO_ACCELERATION] * (1 - cosl(angle)) / (rate * rate) +
                  motion->at[SINO_JERK] * (angle - sinl(angle)) / (rate * rate * rate));
}

static void compare(SinoOrbit orbit, size_t points, int harmonics, size_t segments) {
  const double span_s = 5000;
  size_t count = 2 * points * (size_t)harmonics;
  float *values = host_array(count, sizeof *values), powers[MOTIONS];
  for (size_t i = 0; i < count; i++) /* a steady signal in noise */
    values[i] = 0.3f + draw_gaussian();
  SinoTraced traced = {to_device(values, count, sizeof *values), points, harmonics,
                       sino_motion_of(&orbit, span_s), span_s};
  SinoMotion motions[MOTIONS];
  for (int i = 0; i < MOTIONS; i++) { /* each ten times further than the last */
    double turns = i ? pow(10, i - 3) : 0, size = orbit.f0_hz * orbit.a1_lts + 1;
    SinoOrbit near = {orbit.f0_hz + turns / span_s, orbit.pb_s * (1 + 0.1 * turns / size),
                      orbit.a1_lts + turns / orbit.f0_hz, orbit.tasc_s};
    motions[i] = sino_motion_of(&near, span_s);
  }
  assert_ok(sino_coherence(queue, &traced, motions, MOTIONS, segments, powers, &error));

  double *turns = host_array(points, sizeof *turns);
  for (int i = 0; i < MOTIONS; i++) {
    for (size_t point = 0; point < points; point++) {
      double tau_s = (((double)point + 0.5) / (double)points - 0.5) * span_s;
      turns[point] =
          phase_of(&motions[i], &traced.base, tau_s) - phase_of(&traced.base, &traced.base, tau_s);
    }
    double wanted = sino_reference_coherence(values, harmonics, turns, points, segments);
    assert_near(powers[i], wanted, 1e-4 * wanted);
  }
}

static void powers_match_the_reference_at_random_sizes(void **state) {
  for (int draw = 0; draw < 20; draw++) {
    SinoOrbit orbit = {draw_uniform(1, 700), draw_uniform(2000, 20000), draw_uniform(0, 2),
                       draw_uniform(0, 5000)};
    size_t points = draw_count(128, 1000);
    compare(orbit, points, (int)draw_count(1, SINO_COHERENCE_MAX_HARMONICS),
            draw_count(1, draw % 2 ? 12 : points / 4));
  }
}

static void segments_may_be_fewer_or_more_than_a_team(void **state) {
  const size_t segments[] = {1, 2, 3, 16, 17, 31, 32, 33, 64, 65, 128};
  for (size_t i = 0; i < SINO_COUNT(segments); i++)
    compare((SinoOrbit){287, 5722, 0.033, 100}, 128, 3, segments[i]);
  compare((SinoOrbit){287, 5722, 0.033, 100}, 20, 3, 1);
}

static void a_wide_or_a_slow_orbit_loses_no_precision(void **state) {
  compare((SinoOrbit){700, 4000, 20, 100}, 4096, SINO_COHERENCE_MAX_HARMONICS, 1);
  compare((SinoOrbit){700, 1e6, 50, 1e5}, 4096, SINO_COHERENCE_MAX_HARMONICS, 1);
  compare((SinoOrbit){700, 86164, 0, 0}, 128, 1, 8);
}

CHECK_MAIN(cmocka_unit_test(powers_match_the_reference_at_random_sizes),
           cmocka_unit_test(segments_may_be_fewer_or_more_than_a_team),
           cmocka_unit_test(a_wide_or_a_slow_orbit_loses_no_precision))
