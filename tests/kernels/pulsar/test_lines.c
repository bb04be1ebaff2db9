#include "pulsar/lines.h"
#include "reference/reference.h"
#include "support/check.h"

static void add_line(float *series, size_t samples, SinoReferenceLine line) {
  for (size_t i = 0; i < samples; i++)
    series[i] += (float)(line.amplitude * cos(2 * M_PI * line.cycles * (double)i + line.phase_rad));
}

static SinoLine *find(const SinoLinesShape *shape, const float *series, size_t samples,
                      float least) {
  size_t count = shape->series * shape->lines;
  size_t before = sino_device_usage(sino_queue_device(queue)).held_bytes;
  SinoLines *plan = sino_lines_create(queue, shape, &error);
  assert_ok(plan);
  assert_in_range(sino_device_usage(sino_queue_device(queue)).held_bytes - before, 1,
                  sino_lines_bytes(shape));
  SinoLine *lines = device_array(count, sizeof *lines);
  float *on_device = to_device(series, shape->series * samples, sizeof(float));
  assert_refused(sino_lines_run(plan, on_device, shape->max_samples + 1, 0, lines, &error), "not");
  assert_ok(sino_lines_run(plan, on_device, samples, least, lines, &error));
  sino_lines_destroy(plan);
  return to_host(lines, count, sizeof *lines);
}

static void check_line(const SinoLine *found, SinoReferenceLine wanted, size_t samples,
                       double tolerance) {
  assert_near((sino_line_cycles(found) - wanted.cycles) * (double)samples, 0, tolerance);
  assert_near(found->amplitude / wanted.amplitude, 1, tolerance);
  assert_near(remainder(found->phase_rad - wanted.phase_rad, 2 * M_PI), 0, 4 * tolerance);
}

static void lines_of_very_different_strengths_are_found_in_order(void **state) {
  enum { SERIES = 3, LINES = 3 };
  const size_t lengths[] = {1000, 4096, 50001};
  for (size_t n = 0; n < SINO_COUNT(lengths); n++) {
    size_t samples = lengths[n];
    float *series = host_array(SERIES * samples, sizeof(float));
    SinoReferenceLine truth[SERIES * LINES];
    for (size_t i = 0; i < SINO_COUNT(truth); i++) {
      truth[i] = (SinoReferenceLine){0.4 - 0.15 * (double)(i % LINES) + draw_uniform(0, 0.05),
                                     pow(0.1, (double)(i % LINES)), draw_uniform(-3, 3)};
      add_line(series + i / LINES * samples, samples, truth[i]);
    }
    SinoLine *found =
        find(&(SinoLinesShape){SERIES, samples + 900 * n, LINES, 0}, series, samples, 0);
    for (size_t i = 0; i < SINO_COUNT(truth); i++)
      check_line(found + i, truth[i], samples, 2e-4);
  }
}

static void a_line_in_noise_is_the_references_and_the_search_then_ends(void **state) {
  enum { SAMPLES = 3000 };
  float *series = host_array((size_t)2 * SAMPLES, sizeof(float)); /* the second stays empty */
  for (size_t i = 0; i < SAMPLES; i++)
    series[i] = draw_gaussian();
  add_line(series, SAMPLES, (SinoReferenceLine){0.21234, 0.7, 1});
  add_line(series, SAMPLES, (SinoReferenceLine){0.01, 5, 0}); /* too slow to count */
  SinoLine *found = find(&(SinoLinesShape){2, SAMPLES, 3, 0.05f}, series, SAMPLES, 0.25f);
  check_line(found, sino_reference_line(series, SAMPLES, 0.21234), SAMPLES, 1e-4);
  for (size_t i = 1; i < 6; i++)
    assert_near(found[i].amplitude, 0, 0);
}

CHECK_MAIN(cmocka_unit_test(lines_of_very_different_strengths_are_found_in_order),
           cmocka_unit_test(a_line_in_noise_is_the_references_and_the_search_then_ends))
