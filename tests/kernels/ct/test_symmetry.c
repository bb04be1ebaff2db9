#include "ct/symmetry.h"
#include "support/check.h"

static const SinoGrid GRID = {200, 120, 1, -59.5};
static const SinoScanner LEVEL = {SINO_BEAM_CONE,   .rows = 160,        .columns = 300,
                                  .pixel = 2,       .source_axis = 500, .source_detector = 1000,
                                  .center = 143.27, .center_row = 79.5};

/* The angle of view `odd` is off by `stray_deg`. */
static SinoSights views_of(SinoScanner scanner, size_t count, double step_deg, size_t odd,
                           double stray_deg) {
  SinoSight *sights = host_array(count, sizeof *sights);
  for (size_t view = 0; view < count; view++) {
    SinoShot shot = {(step_deg * (double)view + (view == odd ? stray_deg : 0)) * SINO_PI / 180};
    SinoPose pose = sino_pose(&scanner, sino_sampling_whole(&scanner), &shot);
    SinoProjection projection = sino_projection(&pose, scanner.kind == SINO_BEAM_PARALLEL);
    sights[view] = sino_sight(&projection, &GRID);
  }
  return (SinoSights){sights, count, scanner.rows, scanner.columns, &GRID};
}

/* Also checks that each view counts once, and that each set turns by quarters. */
static size_t places_of(SinoSights views, size_t most_places) {
  SinoQuarters quarters;
  assert_ok(sino_quarters_make(&quarters, &views, most_places, &error));
  size_t places = quarters.places;
  double *weights = host_array(views.count, sizeof *weights);
  for (size_t place = 0; place < places; place++) {
    const SinoSight *own = &quarters.sights[place];
    const SinoSight *next = &quarters.sights[place / 4 * 4 + (place + 1) % 4];
    weights[quarters.views[place]] += own->weight;
    assert_near(next->column[0], -own->column[1], 1e-4);
    assert_near(next->column[1], own->column[0], 1e-4);
    if (own->weight > 0)
      assert_near(own->column[0], views.sights[quarters.views[place]].column[0], 0);
  }
  for (size_t view = 0; places && view < views.count; view++)
    assert_near(weights[view], 1, 0);
  sino_quarters_clear(&quarters);
  return places;
}

static void even_turns_fall_into_sets(void **state) {
  assert_int_equal(places_of(views_of(LEVEL, 720, 0.5, 0, 0), 720), 720);
  assert_int_equal(places_of(views_of(LEVEL, 360, -1, 0, 0), 360), 360);
  assert_int_equal(places_of(views_of(LEVEL, 1080, 1, 0, 0), 1080), 1080); /* three turns */
  assert_int_equal(places_of(views_of(LEVEL, 360, 1, 7, 5e-5), 360), 360); /* as typed */
  assert_int_equal(places_of(views_of(LEVEL, 361, 1, 0, 0), 500), 364);    /* both ends */
  assert_int_equal(places_of(views_of(LEVEL, 300, 1, 0, 0), 500), 360);    /* a short scan */
  assert_int_equal(places_of(views_of(LEVEL, 360, 1, 7, 0.02), 500), 364); /* one astray */
}

static void other_views_do_not(void **state) {
  SinoScanner tilted = LEVEL, helix = LEVEL;
  tilted.tilt_rad = 1e-3;
  helix.kind = SINO_BEAM_HELICAL, helix.feed_per_rad = 0.05;
  assert_int_equal(places_of(views_of(LEVEL, 361, 360.0 / 361, 0, 0), 541), 0);
  assert_int_equal(places_of(views_of(LEVEL, 361, 1, 0, 0), 361), 0);
  assert_int_equal(places_of(views_of(tilted, 360, 1, 0, 0), 540), 0);
  assert_int_equal(places_of(views_of(helix, 360, 1, 0, 0), 540), 0);
}

static SinoSymmetry mirror_of(SinoScanner scanner, int first_slice, int slices) {
  SinoSights views = views_of(scanner, 7, 41, 0, 0);
  return sino_find_mirror(&views, first_slice, slices);
}

static void a_mirror_needs_rows_and_slices_that_pair_up(void **state) {
  SinoScanner lower = LEVEL, between = LEVEL, tilted = LEVEL, near = LEVEL, parallel = LEVEL;
  lower.center_row = 75, between.center_row = 79.45, tilted.tilt_rad = 1e-3;
  near.source_axis = 120, near.source_detector = 240;
  parallel.kind = SINO_BEAM_PARALLEL, parallel.pixel = 1;
  const SinoSymmetry level = {SINO_SYMMETRY_MIRROR, 159, 119};
  assert_true(sino_same_symmetry(mirror_of(LEVEL, 0, 120), level));
  assert_true(sino_same_symmetry(mirror_of(LEVEL, 30, 65), level));
  assert_true(sino_same_symmetry(mirror_of(parallel, 0, 120), level));
  assert_true(
      sino_same_symmetry(mirror_of(lower, 0, 120), (SinoSymmetry){SINO_SYMMETRY_MIRROR, 150, 119}));
  assert_int_equal(mirror_of(LEVEL, 0, 60).kind, SINO_SYMMETRY_NONE);
  assert_int_equal(mirror_of(between, 0, 120).kind, SINO_SYMMETRY_NONE);
  assert_int_equal(mirror_of(tilted, 0, 120).kind, SINO_SYMMETRY_NONE);
  assert_int_equal(mirror_of(near, 0, 120).kind, SINO_SYMMETRY_NONE); /* a corner is behind it */
}

CHECK_MAIN(cmocka_unit_test(even_turns_fall_into_sets), cmocka_unit_test(other_views_do_not),
           cmocka_unit_test(a_mirror_needs_rows_and_slices_that_pair_up))
