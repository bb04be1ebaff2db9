#include "ct/correct.h"
#include "reference/reference.h"
#include "support/check.h"

enum { ROWS = 24, COLUMNS = 60, PIXELS = ROWS * COLUMNS, DARK = 100, BEAM = 20000 };

/* The plan under test, and what it had counted when it ended. */
static SinoCorrect *correct;
static SinoCorrectSettings settings;
static SinoCorrectCounts counts;

static SinoCorrectSettings usual(int rows, int columns) {
  return (SinoCorrectSettings){.columns = columns,
                               .sampling = {0, 0, rows, columns, 1, 1},
                               .type = SINO_PIXEL_F32,
                               .scale = 1,
                               .flat = BEAM,
                               .fills_dead = true,
                               .removes_zingers = true,
                               .block = 2};
}

static void start(SinoCorrectSettings chosen) {
  settings = chosen;
  correct = sino_correct_create(queue, &settings, &error);
  assert_ok(correct);
}

static void stop(void) {
  assert_ok(sino_correct_counts(correct, &counts, &error));
  sino_correct_destroy(correct);
}

static void *upload(const void *frames, size_t count) {
  int pixels = settings.sampling.rows * settings.sampling.bin_rows * settings.columns;
  return to_device(frames, count * (size_t)pixels, sino_pixel_bytes(settings.type));
}

static void add(SinoFrameKind kind, const void *frames, size_t count) {
  assert_ok(sino_correct_add(correct, kind, upload(frames, count), count, &error));
}

static double *run(const void *frames, size_t count) {
  size_t total = count * sino_sampling_pixels(settings.sampling);
  SinoHalf *halves = device_array(total, sizeof *halves);
  assert_ok(sino_correct_run(correct, upload(frames, count), count, halves, &error));
  halves = to_host(halves, total, sizeof *halves);
  double *values = host_array(total, sizeof *values);
  for (size_t i = 0; i < total; i++)
    values[i] = sino_reference_half(halves[i]);
  return values;
}

static double *run_once(SinoCorrectSettings chosen, const float *frames, size_t count) {
  start(chosen);
  double *values = run(frames, count);
  stop();
  return values;
}

static void check_counts(uint64_t clamped, uint64_t repaired, uint64_t zingers) {
  assert_int_equal(counts.clamped, clamped);
  assert_int_equal(counts.repaired, repaired);
  assert_int_equal(counts.zingers, zingers);
}

static float *filled(size_t count, float value) {
  float *values = host_array(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    values[i] = value;
  return values;
}

static uint16_t *frames_between(size_t count, size_t low, size_t high) {
  uint16_t *frames = host_array(count, sizeof *frames);
  for (size_t i = 0; i < count; i++)
    frames[i] = (uint16_t)draw_count(low, high);
  return frames;
}

/* Adds three frames in two calls, and returns their mean. */
static double *add_reference(SinoFrameKind kind, size_t pixels, size_t low, size_t high) {
  uint16_t *frames = frames_between(3 * pixels, low, high);
  add(kind, frames, 1);
  add(kind, frames + pixels, 2);
  double *mean = host_array(pixels, sizeof *mean);
  for (size_t i = 0; i < 3 * pixels; i++)
    mean[i % pixels] += frames[i] / 3.0;
  return mean;
}

static void check_sampling(SinoSampling sampling) {
  enum { WIDTH = 1101, VIEWS = 3 };
  const size_t pixels = (size_t)sampling.rows * (size_t)sampling.bin_rows * WIDTH;
  const int bin = sampling.bin_rows * sampling.bin_columns,
            binned = sampling.rows * sampling.columns;
  start((SinoCorrectSettings){WIDTH, sampling, SINO_PIXEL_U16, .scale = 1, .fills_dead = true});
  for (size_t brightest = UINT16_MAX; brightest > 20000; brightest /= 2) {
    double *dark = add_reference(SINO_FRAME_DARK, pixels, brightest / 700, brightest / 600);
    double *flat = add_reference(SINO_FRAME_FLAT, pixels, brightest - 2000, brightest);
    uint16_t *views = frames_between(VIEWS * pixels, 200, UINT16_MAX);
    views[sampling.left] = UINT16_MAX;
    double *values = run(views, VIEWS);
    for (int i = 0; i < VIEWS * binned; i++) {
      const uint16_t *view = views + (size_t)(i / binned) * pixels;
      double sum = 0;
      for (int j = 0; j < bin; j++) {
        int row = i % binned / sampling.columns * sampling.bin_rows + j / sampling.bin_columns;
        int at = row * WIDTH + sampling.left + i % sampling.columns * sampling.bin_columns +
                 j % sampling.bin_columns;
        sum += exp(-sino_reference_attenuation(view[at], flat[at], dark[at]));
      }
      assert_near(values[i], -log(sum / bin), 2e-6 + 5e-4 * fabs(values[i]));
    }
  }
  stop();
  check_counts(0, 0, 0);
}

static void counts_up_to_65535_match_the_reference_as_darks_and_flats_are_renewed(void **state) {
  check_sampling((SinoSampling){0, 0, 2, 1101, 1, 1});
  check_sampling((SinoSampling){9, 5, 3, 360, 2, 3});
  check_sampling((SinoSampling){0, 13, 1, 17, 4, 64});
}

static void check_six(SinoCorrectSettings chosen, const double *wanted) {
  double *values = run_once(chosen, (float[]){BEAM / 2.0f, 0, -3, NAN, INFINITY, 2 * BEAM}, 1);
  for (int i = 0; i < chosen.sampling.columns; i++)
    assert_near(values[i], wanted[i], 0.001 * fabs(wanted[i]));
}

static void what_is_not_repaired_is_clamped_and_counted(void **state) {
  const double most = -logf(SINO_MIN_TRANSMISSION);
  SinoCorrectSettings chosen = usual(1, 6);
  chosen.flat = 0;
  check_six(chosen, (double[6]){0});
  check_counts(6, 0, 0);
  chosen.flat = BEAM;
  chosen.fills_dead = chosen.removes_zingers = false;
  check_six(chosen, (double[]){M_LN2, most, most, 0, 0, -M_LN2});
  check_counts(4, 0, 0);
  chosen.is_attenuation = true;
  chosen.scale = 2;
  check_six(chosen, (double[]){BEAM, 0, -6, 0, 0, SINO_HALF_MAX});
  check_counts(3, 0, 0);
}

static void attenuation_is_filled_in_and_averaged_as_it_is(void **state) {
  SinoCorrectSettings chosen = usual(1, 6);
  chosen.is_attenuation = true;
  chosen.sampling = (SinoSampling){0, 0, 1, 3, 1, 2};
  check_six(chosen, (double[]){BEAM / 4.0, BEAM / 3.0, 5.0 * BEAM / 3});
  check_counts(0, 2, 0);
}

static double slope_at(int pixel) {
  int row = pixel / COLUMNS;
  return 0.2 + 0.005 * (pixel % COLUMNS) + 0.01 * row;
}

static float *sloping_view(float dark) {
  float *view = host_array(PIXELS, sizeof *view);
  for (int i = 0; i < PIXELS; i++)
    view[i] = dark + (float)(BEAM * slope_at(i));
  return view;
}

static void check_slope(const double *values, double tolerance) {
  for (int i = 0; i < settings.sampling.rows * COLUMNS; i++)
    assert_near(exp(-values[i]), slope_at(i), tolerance);
}

static void dead_pixels_columns_and_clusters_are_filled_in(void **state) {
  float *dark = filled(PIXELS, DARK), *flat = filled(PIXELS, DARK + BEAM),
        *view = sloping_view(DARK);
  for (int row = 0; row < ROWS; row++)
    for (int at = row * COLUMNS + 20; at < row * COLUMNS + 22; at++)
      flat[at] = view[at] = DARK + 3 * draw_gaussian();
  for (int i = 0; i < 9; i++)
    view[(5 + i / 3) * COLUMNS + 30 + i % 3] = (float[]){0, NAN, -INFINITY, -5}[i % 4];
  dark[70] = flat[70] = view[70] = UINT16_MAX;
  dark[650] = 9000, flat[650] = 30000, view[650] = 12000;
  flat[900 + 5] = view[900 + 5] = 4 * BEAM;
  flat[1000] = NAN;
  for (int rows = ROWS; rows > 0; rows -= ROWS - 1) {
    SinoCorrectSettings chosen = usual(rows, COLUMNS);
    chosen.removes_zingers = false;
    start(chosen);
    add(SINO_FRAME_DARK, dark, 1);
    add(SINO_FRAME_FLAT, flat, 1);
    check_slope(run(view, 1), 4e-4);
    stop();
    check_counts(0, rows == 1 ? 2 : 2 * ROWS + 9 + 4, 0);
  }
}

static void an_opaque_part_keeps_its_edge(void **state) {
  float *view = sloping_view(0);
  for (int i = 0; i < PIXELS; i++)
    view[i] *= i % COLUMNS < 20 ? 0.0f : 1.0f;
  run_once(usual(ROWS, COLUMNS), view, 1);
  check_counts((uint64_t)20 * ROWS, 0, 0);
}

static void zingers_are_replaced_in_views_and_left_out_of_flats(void **state) {
  for (size_t flats = 1; flats <= 4; flats++) {
    float *flat = filled(flats * PIXELS, BEAM), *view = sloping_view(0);
    flat[200] *= 1.5f, flat[flats * PIXELS - 500] = UINT16_MAX;
    view[0] = view[310] = view[311] = view[PIXELS - 30] = UINT16_MAX;
    view[690] += 0.25f * BEAM;
    start(usual(ROWS, COLUMNS));
    for (size_t i = 0; i < flats; i++)
      add(SINO_FRAME_FLAT, flat + i * PIXELS, 1);
    check_slope(run(view, 1), 0.011);
    stop();
    check_counts(0, flats == 1 ? 2 : 0, 7);
  }
  for (int rows = 1; rows <= 2; rows++) {
    float *view = sloping_view(0);
    view[33] = UINT16_MAX;
    check_slope(run_once(usual(rows, COLUMNS), view, 1), 4e-4);
    check_counts(0, 0, 1);
  }
}

/* Cracks of one pixel at every slant, which end in the frame, and then edges. */
static void fine_structure_is_left_alone(void **state) {
  enum { SLANTS = 40 };
  float *views = host_array((size_t)2 * SLANTS * PIXELS, sizeof *views);
  for (int i = 0; i < 2 * SLANTS * PIXELS; i++) {
    int view = i / PIXELS, y = i % PIXELS / COLUMNS - 1, x = i % COLUMNS - 30;
    double angle = M_PI * view / SLANTS, across = x * cos(angle) + y * sin(angle);
    double crack = hypot(x, y) < 15 ? fmax(1 - fabs(across), 0) : 0;
    views[i] = (float)(BEAM * (0.2 + 0.7 * (view < SLANTS ? crack : across > 0)));
  }
  for (int rows = 1; rows <= ROWS; rows = rows == 4 ? ROWS : rows + 1) {
    run_once(usual(rows, COLUMNS), views, (size_t)(2 * SLANTS * ROWS / rows));
    check_counts(0, 0, 0);
  }
}

static float *photons(size_t count, double mean, float gain) {
  float *values = host_array(count, sizeof *values);
  for (size_t i = 0; i < count; i++) {
    double time = -log(draw_uniform(0, 1));
    while (time < mean) {
      values[i] += gain;
      time -= log(draw_uniform(0, 1));
    }
  }
  return values;
}

static void photon_noise_is_left_alone_at_any_gain(void **state) {
  enum { VIEWS = 20, FLATS = 4 };
  for (int trial = 0; trial < 4; trial++) {
    float gain = trial % 2 ? 300 : 1;
    start(usual(trial / 2 ? ROWS : 1, trial / 2 ? COLUMNS : PIXELS));
    add(SINO_FRAME_FLAT, photons((size_t)FLATS * PIXELS, 50, gain), FLATS);
    run(photons((size_t)VIEWS * PIXELS, 45, gain), VIEWS);
    run(photons((size_t)VIEWS * PIXELS, 20, gain), VIEWS);
    stop();
    assert_int_equal(counts.clamped + counts.repaired, 0);
    assert_in_range(counts.zingers, 0, gain == 1 ? 0 : 2);
  }
}

static void zeros_among_few_photons_count_in_a_bin(void **state) {
  SinoCorrectSettings chosen = usual(1, COLUMNS);
  chosen.sampling = (SinoSampling){0, 0, 1, 1, ROWS, COLUMNS};
  chosen.flat = 100;
  assert_near(run_once(chosen, photons(PIXELS, 1, 1), 1)[0], log(100), 0.08);
  check_counts(0, 0, 0);
}

/* By the transport of intensity, the detector sees T - L² T'' of a sample's transmission T. */
static void the_fringes_of_an_edge_become_its_thickness(void **state) {
  enum { VIEWS = 3 };
  const double length = 5, width = 3;
  float *views = host_array((size_t)VIEWS * PIXELS, sizeof *views);
  double *wanted = host_array((size_t)VIEWS * PIXELS, sizeof *wanted);
  for (int i = 0; i < VIEWS * PIXELS; i++) {
    double edge = tanh((i % COLUMNS - 30) / width), depth = 0.1 + 1e-5 * (i - i % PIXELS);
    double curvature = 2 * depth * edge * (1 - edge * edge) / (width * width);
    wanted[i] = 1 - depth * (1 + edge);
    views[i] = (float)(BEAM * (wanted[i] - length * length * curvature));
  }
  SinoCorrectSettings chosen = usual(ROWS, COLUMNS);
  chosen.paganin_pixels = length;
  SinoDevice *device = sino_queue_device(queue);
  SinoHalf *result = device_array(PIXELS, sizeof *result);
  float *view = to_device(views, PIXELS, sizeof *view);
  size_t before = sino_device_usage(device).held_bytes;
  start(chosen);
  assert_ok(sino_correct_run(correct, view, 1, result, &error));
  assert_true(sino_device_usage(device).held_bytes - before <= sino_correct_bytes(&chosen));
  double *values = run(views, VIEWS);
  stop();
  for (int i = 0; i < VIEWS * PIXELS; i++)
    assert_near(values[i], -log(wanted[i]), 5e-4);
  check_counts(0, 0, 0);
}

static void the_scale_of_attenuation_ignores_wild_values_and_spares_room(void **state) {
  float *values = filled(PIXELS, 0);
  values[1] = NAN;
  assert_near(sino_attenuation_scale(values, PIXELS), 0, 0);
  assert_near(sino_attenuation_scale(filled(PIXELS, -2e-4f), PIXELS), SINO_USUAL_SCALE, 0);
  values = filled(PIXELS, 0x1p-30f);
  values[5] = 1e20f;
  assert_near(sino_attenuation_scale(values, PIXELS), 0x1p30, 0);
}

CHECK_MAIN(cmocka_unit_test(counts_up_to_65535_match_the_reference_as_darks_and_flats_are_renewed),
           cmocka_unit_test(what_is_not_repaired_is_clamped_and_counted),
           cmocka_unit_test(attenuation_is_filled_in_and_averaged_as_it_is),
           cmocka_unit_test(dead_pixels_columns_and_clusters_are_filled_in),
           cmocka_unit_test(an_opaque_part_keeps_its_edge),
           cmocka_unit_test(zingers_are_replaced_in_views_and_left_out_of_flats),
           cmocka_unit_test(fine_structure_is_left_alone),
           cmocka_unit_test(photon_noise_is_left_alone_at_any_gain),
           cmocka_unit_test(zeros_among_few_photons_count_in_a_bin),
           cmocka_unit_test(the_fringes_of_an_edge_become_its_thickness),
           cmocka_unit_test(the_scale_of_attenuation_ignores_wild_values_and_spares_room))
