/* The right answer is the centre from which the exact projections were made. */
#include "ct/center.h"
#include "simulate/phantom.h"
#include "support/check.h"

#define DEGREE (SINO_PI / 180)

enum { COLUMNS = 200 };

/* Zero is the usual value of each. */
typedef struct {
  const char *name;
  int views;
  double arc_deg;
  double fan_deg; /* from the middle of the detector to its edge */
  double rows, pitch, tilt_deg, center_row_offset;
  double center;  /* as a share of the width */
  double size;    /* of the phantom, as a share of what is seen */
  double aside;   /* how far it is off the axis, in that unit */
  double noise;   /* of a line integral */
  bool is_closed; /* the last view is at the end of the arc */
  bool is_untidy; /* shuffled, uneven and with 5% lost */
  bool is_plain;  /* a cylinder on the axis */
  bool is_blank;
  bool is_binned;      /* and cropped */
  bool is_hollow;      /* the middle rows are empty */
  double rings, drift; /* each as a line integral */
  double column_rings; /* that run down all the rows */
  double offsets;      /* rings that the caller knows */
} Scan;

static double or_else(double value, double otherwise) {
  return value != 0 ? value : otherwise;
}

static SinoScanner scanner_of(const Scan *scan, double middle_rad) {
  int rows = (int)or_else(scan->rows, 1);
  double distance = 0.5 * COLUMNS / tan(or_else(scan->fan_deg, 1) * DEGREE);
  SinoScanner scanner = {.kind = scan->pitch != 0     ? SINO_BEAM_HELICAL
                                 : scan->fan_deg != 0 ? SINO_BEAM_CONE
                                                      : SINO_BEAM_PARALLEL,
                         .rows = rows,
                         .columns = COLUMNS,
                         .pixel = 0.3,
                         .source_axis = 0.2 * distance,
                         .source_detector = 0.3 * distance,
                         .center = COLUMNS * or_else(scan->center, draw_uniform(0.44, 0.56)) -
                                   draw_uniform(0, 1),
                         .center_row = 0.5 * (rows - 1) + scan->center_row_offset,
                         .tilt_rad = scan->tilt_deg * DEGREE,
                         .level_angle_rad = middle_rad};
  scanner.feed_per_rad = scan->pitch * rows * sino_axis_pixel(&scanner) / (2 * SINO_PI);
  return scanner;
}

static SinoPhantom phantom_of(const Scan *scan, const SinoScanner *scanner) {
  double narrow = 0, wide = 0, pixel = sino_axis_pixel(scanner);
  sino_reach(scanner, sino_sampling_whole(scanner), &narrow, &wide);
  double seen = fabs(scan->arc_deg) >= 360 ? wide : narrow, radius = or_else(scan->size, 1) * seen;
  double half_height =
      0.5 * (scanner->rows * pixel + fabs(scanner->feed_per_rad * scan->arc_deg * DEGREE));
  SinoPhantom phantom = sino_phantom_features(radius, half_height);
  if (scan->is_plain)
    phantom = (SinoPhantom){1, {{{0, 0, 0}, {0.7 * radius, 0.7 * radius, 1e6}, 0, 1 / radius}}};
  for (size_t i = 0; i < phantom.count; i++) {
    SinoEllipsoid *part = &phantom.parts[i];
    part->middle.y += scan->aside * seen;
    part->middle.z -= scan->center_row_offset * pixel;
    if (scan->is_hollow)
      part->middle.z = 0.6 * half_height, part->half_axes.z = 0.4 * half_height;
  }
  phantom.count *= !scan->is_blank;
  return phantom;
}

static size_t list_shots(const Scan *scan, double first_rad, SinoShot *shots) {
  size_t count = 0;
  for (int i = 0; i < scan->views; i++) {
    double place = i + (scan->is_untidy ? draw_uniform(-0.4, 0.4) : 0);
    if (scan->is_untidy && draw_uniform(0, 1) < 0.05)
      continue;
    size_t slot = scan->is_untidy ? draw_count(0, count) : count;
    shots[count++] = shots[slot];
    shots[slot].angle_rad =
        first_rad + place * scan->arc_deg * DEGREE / (scan->views - scan->is_closed);
  }
  return count;
}

static const SinoHalf *const *record(const Scan *scan, SinoViews *views) {
  const SinoSampling sampling = views->sampling;
  const SinoPhantom phantom = phantom_of(scan, &views->scanner);
  size_t pixels = sino_sampling_pixels(sampling), columns = (size_t)sampling.columns;
  float *frame = host_array(pixels, sizeof *frame), *rings = host_array(pixels, sizeof *rings),
        *offsets = host_array(pixels, sizeof *offsets),
        *stripes = host_array(pixels, sizeof *stripes);
  for (size_t i = 0; i < pixels; i++) {
    offsets[i] = (float)scan->offsets * draw_gaussian() / views->unit;
    stripes[i] = (float)scan->column_rings * draw_gaussian();
    rings[i] = (float)scan->rings * draw_gaussian() + stripes[i % columns];
  }
  views->offsets = scan->offsets != 0 ? to_device(offsets, pixels, sizeof *offsets) : NULL;

  SinoHalf *stored = host_array(views->count * pixels, sizeof *stored);
  for (size_t view = 0; view < views->count; view++) {
    SinoPose pose = sino_pose(&views->scanner, sampling, &views->shots[view]);
    sino_phantom_project(&phantom, &pose, views->scanner.kind == SINO_BEAM_PARALLEL, sampling.rows,
                         sampling.columns, frame);
    double drift = scan->drift * (views->shots[view].angle_rad + draw_uniform(-0.3, 0.3));
    for (size_t i = 0; i < pixels; i++) {
      double value = frame[i] + rings[i] + drift + scan->noise * draw_gaussian();
      stored[view * pixels + i] = sino_half_from_float((float)(value / views->unit) + offsets[i]);
    }
  }
  const SinoHalf *first = to_device(stored, views->count * pixels, sizeof *stored),
                 **frames = host_array(views->count, sizeof *frames);
  for (size_t view = 0; view < views->count; view++)
    frames[view] = first + view * pixels;
  return frames;
}

/* The column that comes back is how far it is from the truth. */
static SinoCenter miss(const Scan *scan) {
  double first_rad = draw_uniform(-7, 7);
  SinoShot *shots = host_array((size_t)scan->views + 1, sizeof *shots);
  SinoViews views = {.scanner = scanner_of(scan, first_rad + scan->arc_deg * DEGREE / 2),
                     .count = list_shots(scan, first_rad, shots),
                     .shots = shots,
                     .unit = 1.0f / 64};
  views.sampling = scan->is_binned ? (SinoSampling){3, 11, (views.scanner.rows - 3) / 3, 92, 3, 2}
                                   : sino_sampling_whole(&views.scanner);
  views.frames = record(scan, &views);
  double truth = views.scanner.center;
  views.scanner.center = NAN;
  SinoCenter found;
  assert_ok(sino_center_find(queue, &views, &found, &error));
  if (!found.is_found)
    assert_near(found.column, 0.5 * (COLUMNS - 1), 0);
  found.column -= truth;
  return found;
}

static void check_found(const Scan *scans, size_t count) {
  for (const Scan *scan = scans; scan < scans + count; scan++) {
    SinoCenter found = miss(scan);
    if (!(found.is_found && fabs(found.column) < fmin(0.25, 5 * found.error)))
      fail_msg("%s: off by %g, with an error of %g", scan->name, found.column, found.error);
  }
}

static const Scan PARALLEL[] = {
    {"half turn", 180, 180, .noise = 0.02},
    {"no noise", 180, 180},
    {"closed", 181, -180, .noise = 0.02, .is_closed = true},
    {"few views", 20, 180, .rows = 4, .noise = 0.01},
    {"few, off the axis", 20, 180, .rows = 4, .size = 0.5, .aside = 0.5, .noise = 0.01},
    {"few, longer, off the axis", 24, 197, .rows = 4, .size = 0.5, .aside = 0.5, .noise = 0.01},
    {"untidy, off the axis", 90, 180, .rows = 4, .size = 0.7, .aside = 0.5, .noise = 0.01,
     .is_untidy = true},
    {"overfilled", 300, 180, .rows = 8, .size = 2, .noise = 0.02},
    {"small, near the edge", 180, 180, .center = 0.15, .noise = 0.02},
    {"untidy", 180, 180, .rows = 4, .noise = 0.02, .is_untidy = true},
    {"rings and drift", 180, 180, .rows = 8, .noise = 0.02, .rings = 0.03, .drift = 0.05},
    {"stripes", 180, 180, .rows = 4, .noise = 0.01, .column_rings = 0.01},
    {"known rings", 180, 180, .noise = 0.01, .offsets = 0.5},
    {"tilted", 120, 180, .rows = 40, .tilt_deg = 4, .center_row_offset = 30, .noise = 0.02},
    {"hollow", 120, 180, .rows = 40, .noise = 0.02, .is_hollow = true},
    {"binned", 120, 180, .rows = 30, .tilt_deg = -3, .noise = 0.01, .is_binned = true},
    {"plain", 90, 180, .noise = 0.02, .is_plain = true},
    {"longer", 100, 200, .noise = 0.02},
    {"three quarters", 135, -270, .noise = 0.02, .is_untidy = true},
    {"full turn", 360, 360, .noise = 0.1, .rings = 0.03, .drift = 0.05},
    {"sparse turn", 15, 360, .noise = 0.01},
    {"plain turn", 90, 360, .noise = 0.02, .is_plain = true},
    {"three turns", 270, -1080, .noise = 0.02},
    {"three closed turns", 301, 1080, .size = 1.5, .noise = 0.02, .is_untidy = true},
};

static const Scan CONE[] = {
    {"fan", 200, 360, 25, .noise = 0.02},
    {"short fan", 200, 230, 25, .center = 0.4, .noise = 0.02},
    {"short fan, backwards", 200, -210, 15, .noise = 0.02, .is_untidy = true, .drift = 0.05},
    {"sparse short fan", 30, 215, 15, .size = 0.5, .aside = 0.5, .noise = 0.01},
    {"half-turn fan", 180, 180, 15, .rows = 4, .noise = 0.01},
    {"narrow half-turn cone", 180, 180, 0.5, .rows = 4, .noise = 0.02},
    {"overfilled", 150, 200, 10, .rows = 8, .size = 1.7, .noise = 0.02, .rings = 0.01},
    {"low row", 100, 210, 15, .rows = 70, .center_row_offset = -30, .noise = 0.02},
    {"row off the frame", 100, 360, 15, .rows = 16, .center_row_offset = 30, .noise = 0.02},
    {"tilted", 100, 210, 15, .rows = 40, .tilt_deg = -5, .center_row_offset = 9, .noise = 0.02},
    {"hollow", 100, 360, 15, .rows = 60, .noise = 0.02, .is_hollow = true},
    {"hollow and short", 100, 210, 15, .rows = 60, .noise = 0.02, .is_hollow = true},
    {"binned", 100, 210, 15, .rows = 30, .tilt_deg = 2, .noise = 0.01, .is_binned = true},
    {"helix", 240, 1080, 15, .rows = 24, .pitch = 1, .noise = 0.02, .rings = 0.02},
    {"helix, backwards", 200, -720, 20, .rows = 24, .pitch = 0.5, .noise = 0.02, .is_untidy = true},
    {"falling helix", 120, 400, 20, .rows = 32, .pitch = -1, .tilt_deg = 2, .noise = 0.02},
    {"short helix", 120, 250, 20, .rows = 32, .pitch = 1, .center_row_offset = 8, .noise = 0.02},
};

static const Scan OFFSET[] = {
    {"left", 360, 360, .rows = 4, .center = 0.055, .noise = 0.01},
    {"right", 361, -360, .rows = 4, .center = 0.95, .noise = 0.02, .rings = 0.02, .drift = 0.05},
    {"much air", 200, 360, .center = 0.055, .size = 0.4, .noise = 0.01},
    {"noiseless air", 200, 360, .center = 0.95, .size = 0.4},
    {"overfilled", 300, 360, .rows = 4, .center = 0.1, .size = 1.5, .noise = 0.02},
    {"plain", 100, 360, .rows = 4, .center = 0.25, .size = 0.4, .noise = 0.01, .is_plain = true},
    {"fan", 360, 360, 15, .center = 0.95, .noise = 0.01, .is_untidy = true},
    {"cone", 200, -360, 20, .rows = 32, .tilt_deg = 2, .center = 0.06, .noise = 0.02},
    {"helix", 300, 720, 15, .rows = 24, .pitch = 0.5, .center = 0.9, .noise = 0.02},
};

static const Scan EMPTY[] = {
    {"zeros", 90, 180, .is_blank = true},
    {"drift", 90, 360, .rows = 12, .tilt_deg = 3, .drift = 0.1, .is_blank = true},
    {"noise", 90, 180, .noise = 0.02, .is_blank = true},
    {"noise in a turn", 200, 360, .rows = 20, .noise = 0.02, .is_blank = true},
    {"noise in a fan", 100, 200, 10, .noise = 0.02, .is_blank = true},
    {"rings", 90, 360, .rows = 12, .noise = 0.002, .column_rings = 0.05, .is_blank = true},
    {"rings in a half turn", 90, 180, .rows = 12, .column_rings = 0.05, .is_blank = true},
    {"rings in a short scan", 90, 220, 10, .column_rings = 0.05, .is_blank = true},
    {"one view", 1, 180},
    {"one angle", 10, 0},
    {"a sixth of a turn", 120, 60, 6, .noise = 0.01},
};

static const Scan DOUBTFUL[] = {
    {"170 degrees", 170, 170, .noise = 0.01},
    {"162 degrees, overfilled", 162, 162, .size = 1.6, .noise = 0.01},
    {"fan of 165 degrees", 165, 165, 20, .noise = 0.01},
    {"fan of 172 degrees", 172, 172, 4, .noise = 0.01},
    {"168 degrees, off the axis", 168, 168, .size = 0.6, .aside = 0.4, .noise = 0.01},
    {"few, overfilled", 45, -180, .rows = 4, .size = 1.6, .noise = 0.01},
    {"ten views", 10, 180, .size = 1.5, .noise = 0.01},
    {"faint", 180, 180, .noise = 0.3},
    {"smooth overlap", 200, 360, .center = 0.06, .noise = 0.02, .is_plain = true},
};

static void finds_the_axis_of_a_parallel_beam(void **state) {
  check_found(PARALLEL, SINO_COUNT(PARALLEL));
}

static void finds_the_axis_of_a_cone_or_a_helix(void **state) {
  check_found(CONE, SINO_COUNT(CONE));
}

static void finds_an_axis_near_the_edge(void **state) {
  check_found(OFFSET, SINO_COUNT(OFFSET));
}

static void finds_nothing_where_nothing_shows_it(void **state) {
  for (const Scan *scan = EMPTY; scan < EMPTY + SINO_COUNT(EMPTY); scan++)
    if (miss(scan).is_found)
      fail_msg("%s: found a centre", scan->name);
}

static void a_poor_scan_gets_an_honest_error_or_no_centre(void **state) {
  for (const Scan *scan = DOUBTFUL; scan < DOUBTFUL + SINO_COUNT(DOUBTFUL); scan++) {
    SinoCenter found = miss(scan);
    if (found.is_found && !(fabs(found.column) < 4 * found.error))
      fail_msg("%s: off by %g, with an error of %g", scan->name, found.column, found.error);
  }
}

CHECK_MAIN(cmocka_unit_test(finds_the_axis_of_a_parallel_beam),
           cmocka_unit_test(finds_the_axis_of_a_cone_or_a_helix),
           cmocka_unit_test(finds_an_axis_near_the_edge),
           cmocka_unit_test(finds_nothing_where_nothing_shows_it),
           cmocka_unit_test(a_poor_scan_gets_an_honest_error_or_no_centre))
