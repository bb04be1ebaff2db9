#include "pulsar/barycentre.h"
#include "support/check.h"

enum { POINTS = 200 };

static SinoSightline draw_line(void) {
  return (SinoSightline){sino_site_at(draw_uniform(-50, 50), draw_uniform(-180, 180), 500),
                         draw_uniform(0, 360), draw_uniform(-60, 60),
                         floor(draw_uniform(50000, 62000)), draw_uniform(0, 1)};
}

/* The root mean square of the turns by which the two models part. */
static double drift(const SinoSightline *line, const SinoOrbit *seen, const SinoOrbit *moved,
                    double span_s) {
  double turns[POINTS], mean = 0, variance = 0;
  for (int i = 0; i < POINTS; i++) {
    double t_s = span_s * (i + 0.5) / POINTS;
    turns[i] = sino_orbit_phase(seen, t_s) -
               sino_orbit_phase(moved, t_s + sino_barycentric_delay_s(line, t_s));
    mean += turns[i] / POINTS;
  }
  for (int i = 0; i < POINTS; i++)
    variance += pow(turns[i] - mean, 2) / POINTS;
  return sqrt(variance);
}

/* At the ecliptic's pole only the clocks differ: by 32.184 s and the leap seconds. */
static void the_clock_counts_leap_seconds(void **state) {
  SinoSightline pole = {.ra_deg = 270, .dec_deg = 66.560708, .mjd_day = 57753};
  assert_near(sino_barycentric_delay_s(&pole, 0), 68.184, 0.15);
  double before_s = sino_barycentric_delay_s(&pole, 86400);
  pole.mjd_day++;
  assert_near(sino_barycentric_delay_s(&pole, 0) - before_s, 1, 1e-3);
}

static void the_moved_orbit_keeps_phase(void **state) {
  static const struct {
    SinoOrbitKind kind;
    double span_s;
  } cases[] = {{SINO_ORBIT_MEASURED, 5700},
               {SINO_ORBIT_PARTIAL, 2500},
               {SINO_ORBIT_PARTIAL, 300},
               {SINO_ORBIT_PARTIAL, 20}};
  for (size_t i = 0; i < 5 * SINO_COUNT(cases); i++) {
    SinoSightline line = draw_line();
    SinoOrbit seen = {287.3, 5722.4, draw_uniform(0.03, 1), draw_uniform(0, 5722)};
    double span_s = cases[i / 5].span_s;
    SinoOrbit moved = sino_barycentric_orbit(&line, &seen, cases[i / 5].kind, span_s);
    assert_near(drift(&line, &seen, &moved, span_s), 0, 0.01);
    assert_near(moved.f0_hz, seen.f0_hz, 1.05e-4 * seen.f0_hz);
    assert_near(moved.a1_lts, seen.a1_lts, 1e-3);
  }
}

static void widened_errors_cover_every_site(void **state) {
  for (int draw = 0; draw < 10; draw++) {
    SinoSightline line = draw_line(), central = line;
    central.site = (SinoSite){{0}};
    SinoOrbit seen = {287.3, 5722.4, 0.03, draw_uniform(0, 5722)}, widened = {0};
    sino_widen_for_any_site(&central, &seen, SINO_ORBIT_MEASURED, 5700, &widened);
    SinoOrbit truth = sino_barycentric_orbit(&line, &seen, SINO_ORBIT_MEASURED, 5700);
    SinoOrbit guess = sino_barycentric_orbit(&central, &seen, SINO_ORBIT_MEASURED, 5700);
    assert_near(guess.f0_hz, truth.f0_hz, 1.02 * widened.f0_hz);
    assert_near(guess.pb_s, truth.pb_s, 1.02 * widened.pb_s);
    assert_near(guess.a1_lts, truth.a1_lts, 1.02 * widened.a1_lts);
    assert_near(widened.f0_hz, 0, 2e-6 * seen.f0_hz);
  }
}

CHECK_MAIN(cmocka_unit_test(the_clock_counts_leap_seconds),
           cmocka_unit_test(the_moved_orbit_keeps_phase),
           cmocka_unit_test(widened_errors_cover_every_site))
