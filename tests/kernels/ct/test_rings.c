#include "ct/rings.h"
#include "reference/correction.h"
#include "reference/reference.h"
#include "support/check.h"

enum { ROWS = 2, COLUMNS = 300, PIXELS = ROWS * COLUMNS };

typedef struct {
  double x, y, radius, value;
} Disc;

typedef struct {
  size_t views;
  double arc_deg, noise;
  Disc discs[4];
  double stripes[PIXELS];
  size_t stride;    /* from one view's angle to the next's, in steps */
  double *sinogram; /* of the first row, once measured */
} Scan;

static const Disc CYLINDER = {0, 0, 110.3, 0.01};

static double line_integral(const Scan *scan, double angle_rad, size_t column) {
  double sum = 0;
  for (const Disc *disc = scan->discs; disc < scan->discs + SINO_COUNT(scan->discs); disc++) {
    double s = (double)column - 149.2 - disc->x * cos(angle_rad) - disc->y * sin(angle_rad);
    sum += 2 * disc->value * sqrt(fmax(disc->radius * disc->radius - s * s, 0));
  }
  return sum;
}

static float *measure(Scan *scan) {
  SinoShot *shots = host_array(scan->views, sizeof *shots);
  SinoHalf *halves = host_array(scan->views * PIXELS, sizeof *halves);
  scan->sinogram = host_array(scan->views * COLUMNS, sizeof(double));
  for (size_t view = 0; view < scan->views; view++) {
    double share = (double)(view * SINO_MAX(scan->stride, 1) % scan->views) / (double)scan->views;
    shots[view].angle_rad = share * scan->arc_deg * M_PI / 180 - 1;
    for (size_t i = 0; i < PIXELS; i++)
      halves[view * PIXELS + i] =
          sino_half_from_float((float)(line_integral(scan, shots[view].angle_rad, i % COLUMNS) +
                                       scan->stripes[i] + scan->noise * draw_gaussian()));
    for (size_t i = 0; i < COLUMNS; i++)
      scan->sinogram[view * COLUMNS + i] = sino_reference_half(halves[view * PIXELS + i]);
  }
  halves = to_device(halves, scan->views * PIXELS, sizeof *halves);
  const SinoHalf **frames = host_array(scan->views, sizeof *frames);
  for (size_t view = 0; view < scan->views; view++)
    frames[view] = halves + view * PIXELS;
  SinoViews views = {.sampling = {0, 0, ROWS, COLUMNS, 1, 1},
                     .count = scan->views,
                     .shots = shots,
                     .frames = frames};
  float *offsets = device_array(PIXELS, sizeof *offsets);
  assert_ok(sino_rings_measure(queue, &views, offsets, &error));
  return to_host(offsets, PIXELS, sizeof *offsets);
}

/* Of one to four pixels and either sign. */
static void add_stripes(Scan *scan) {
  for (size_t n = 0, first = 12; first < PIXELS - 12; n++, first += 25)
    for (size_t i = 0; i <= n % 4; i++)
      scan->stripes[first + i] = n % 3 ? 0.05 : -0.03;
}

static void check_stripes(Scan *scan, double tolerance) {
  const float *offsets = measure(scan);
  for (size_t i = 0; i < PIXELS; i++)
    assert_near(offsets[i], scan->stripes[i], tolerance);
}

static void stripes_in_noise_match_the_reference(void **state) {
  Scan scan = {.views = 211, .arc_deg = 180, .noise = 0.002};
  add_stripes(&scan);
  const float *offsets = measure(&scan);
  for (int i = 0; i < COLUMNS; i++)
    assert_near(offsets[i], sino_reference_stripe(scan.sinogram, scan.views, COLUMNS, i), 5e-4);
}

static void a_centred_cylinder_or_tube_and_a_dense_grain_are_left_alone(void **state) {
  check_stripes(&(Scan){.views = 90, .arc_deg = 180, .discs = {CYLINDER}}, 0.003);
  check_stripes(&(Scan){.views = 90, .arc_deg = 360, .discs = {CYLINDER, {0, 0, 90, -0.01}}},
                0.003);
  check_stripes(&(Scan){.views = 360, .arc_deg = 360, .discs = {CYLINDER, {40, 30, 1.5, 0.2}}},
                0.004);
}

static double share_left(Scan *scan) {
  const float *offsets = measure(scan);
  double before = 0, after = 0;
  for (size_t i = 0; i < PIXELS; i++)
    before += pow(scan->stripes[i], 2), after += pow(scan->stripes[i] - offsets[i], 2);
  print_message("%.3f of the stripes are left\n", sqrt(after / before));
  return sqrt(after / before);
}

static void stripes_across_a_sample_are_found(void **state) {
  Scan scan = {
      .views = 180, .arc_deg = 180, .noise = 0.01, .discs = {CYLINDER, {40, 30, 20, 0.01}}};
  add_stripes(&scan);
  for (size_t i = 0; i < PIXELS; i++) /* on the cylinder's edge, none can be told from it */
    scan.stripes[i] *= fabs(fabs((double)(i % COLUMNS) - 149.2) - CYLINDER.radius) > 5;
  assert_true(share_left(&scan) < 0.25);
  for (size_t i = 0; i < PIXELS; i++)
    scan.stripes[i] = 0.02 * draw_gaussian();
  assert_true(share_left(&scan) < 0.55);
}

static void the_order_of_views_does_not_matter(void **state) {
  Scan scan = {.views = 101, .arc_deg = 200, .discs = {{40, 30, 20, 0.01}}};
  add_stripes(&scan);
  const float *sorted = measure(&scan);
  scan.stride = 39;
  assert_memory_equal(measure(&scan), sorted, PIXELS * sizeof *sorted);
}

static void few_views_or_a_short_arc_change_nothing(void **state) {
  const Disc grain = {40, 30, 1.5, 0.2};
  check_stripes(&(Scan){.views = 1, .arc_deg = 180, .discs = {grain}}, 0);
  check_stripes(&(Scan){.views = 16, .arc_deg = 180, .discs = {grain}}, 0);
  check_stripes(&(Scan){.views = 200, .arc_deg = 40, .discs = {grain}}, 0);
  check_stripes(&(Scan){.views = 40, .arc_deg = 90, .discs = {grain}}, 0.01);
}

CHECK_MAIN(cmocka_unit_test(stripes_in_noise_match_the_reference),
           cmocka_unit_test(a_centred_cylinder_or_tube_and_a_dense_grain_are_left_alone),
           cmocka_unit_test(stripes_across_a_sample_are_found),
           cmocka_unit_test(the_order_of_views_does_not_matter),
           cmocka_unit_test(few_views_or_a_short_arc_change_nothing))
