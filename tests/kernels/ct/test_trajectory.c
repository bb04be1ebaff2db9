#include "ct/geometry.h"
#include "support/check.h"

enum { VIEWS = 90 };

static const SinoScanner CONE = {.kind = SINO_BEAM_CONE,
                                 .rows = 40,
                                 .columns = 64,
                                 .pixel = 0.2,
                                 .source_axis = 100,
                                 .source_detector = 250,
                                 .center = 30.25,
                                 .center_row = 12};

static SinoShot *shots_of(const SinoScanner *scanner, double step_rad) {
  SinoShot *shots = host_array(VIEWS, sizeof *shots);
  for (size_t i = 0; i < VIEWS; i++)
    shots[i].pose =
        sino_pose(scanner, sino_sampling_whole(scanner), &(SinoShot){0.3 + (double)i * step_rad});
  return shots;
}

static SinoScanner recognise(SinoBeamKind kind, SinoShot *shots) {
  SinoScanner found = {.kind = kind, .rows = CONE.rows, .columns = CONE.columns};
  assert_int_equal(sino_scanner_from_poses(&found, shots, VIEWS), VIEWS);
  return found;
}

static void a_circle_gives_back_its_scanner(void **state) {
  (void)state;
  SinoShot *shots = shots_of(&CONE, -0.1);
  SinoScanner found = recognise(SINO_BEAM_CONE, shots);
  assert_true(found.kind == SINO_BEAM_CONE && found.has_poses && !found.is_irregular);
  assert_near(found.source_axis, 100, 1e-9);
  assert_near(found.source_detector, 250, 1e-9);
  assert_near(found.center, 30.25, 1e-9);
  assert_near(found.center_row, 12, 1e-9);
  assert_near(shots[VIEWS - 1].angle_rad, 0.3 - 0.1 * (VIEWS - 1), 1e-9);
}

static void a_shuffled_helix_runs_on(void **state) {
  (void)state;
  SinoScanner helix = CONE;
  helix.feed_per_rad = -0.5, helix.level_angle_rad = 9;
  SinoShot *shots = shots_of(&helix, 0.2), *shuffled = host_array(VIEWS, sizeof *shuffled);
  for (size_t i = 0; i < VIEWS; i++)
    shuffled[i] = shots[i * 37 % VIEWS];
  SinoScanner found = recognise(SINO_BEAM_CONE, shuffled);
  assert_true(found.kind == SINO_BEAM_HELICAL && !found.is_irregular);
  assert_near(found.feed_per_rad, -0.5, 1e-9);
  for (size_t i = 0; i < VIEWS; i++)
    assert_near(shuffled[i].angle_rad - found.level_angle_rad,
                0.3 + 0.2 * (double)(i * 37 % VIEWS) - 9, 1e-9);
}

static void parallel_rays_may_point_either_way(void **state) {
  (void)state;
  SinoScanner parallel = CONE;
  parallel.kind = SINO_BEAM_PARALLEL;
  SinoShot *shots = shots_of(&parallel, 0.03);
  for (size_t i = 0; i < VIEWS; i += 2)
    shots[i].pose.source = sino_scaled(-1, shots[i].pose.source);
  assert_near(recognise(SINO_BEAM_PARALLEL, shots).center, 30.25, 1e-9);
  for (size_t i = 0; i < VIEWS; i++)
    assert_near(shots[i].angle_rad, 0.3 + 0.03 * (double)i, 1e-9);
}

static void two_sources_are_irregular_and_nonsense_is_named(void **state) {
  (void)state;
  SinoShot *raised = shots_of(&CONE, 0.1), *further = shots_of(&CONE, 0.1);
  for (size_t i = 1; i < VIEWS; i += 2) {
    raised[i].pose.source.z += 3;
    further[i].pose.source = sino_scaled(1.3, further[i].pose.source);
  }
  assert_true(recognise(SINO_BEAM_CONE, raised).is_irregular);
  assert_near(raised[VIEWS - 1].angle_rad, 0.3 + 0.1 * (VIEWS - 1), 1e-9);
  SinoScanner found = recognise(SINO_BEAM_CONE, further);
  assert_true(found.is_irregular);
  further[7].pose.down = further[7].pose.across;
  assert_int_equal(sino_scanner_from_poses(&found, further, VIEWS), 7);
}

CHECK_MAIN(cmocka_unit_test(a_circle_gives_back_its_scanner),
           cmocka_unit_test(a_shuffled_helix_runs_on),
           cmocka_unit_test(parallel_rays_may_point_either_way),
           cmocka_unit_test(two_sources_are_irregular_and_nonsense_is_named))
