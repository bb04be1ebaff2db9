#include "ct/fbp.h"
#include "ct/weights.h"
#include "reference/reference.h"
#include "support/scans.h"

#define DEGREE (SINO_PI / 180)

static float *filter_lines(SinoFilterShape shape, const double *rows, size_t count, size_t *pitch) {
  SinoFilter *filter = sino_filter_create(queue, &shape, &error);
  SinoLines lines;
  SinoFiltered result;
  assert_ok(filter && sino_filter_begin(filter, &lines, &error));
  float *padded = host_array(count * lines.pitch, sizeof(float));
  for (size_t i = 0; i < count * lines.pitch; i++) {
    int column = SINO_MIN(SINO_MAX((int)(i % lines.pitch) - lines.lead, 0), shape.columns - 1);
    padded[i] = (float)rows[i / lines.pitch * (size_t)shape.columns + (size_t)column];
  }
  sino_queue_upload(queue, lines.values, padded, count * lines.pitch * sizeof(float));
  assert_ok(sino_filter_run(filter, count, 1, &result, &error));
  *pitch = result.pitch;
  float *values = to_host(result.values, (count - 1) * result.pitch + (size_t)shape.wanted.count,
                          sizeof(float));
  sino_filter_destroy(filter);
  return values;
}

static void the_filter_is_a_convolution_with_the_ramp(void **state) {
  enum { LINES = 6 };
  for (int round = 0; round < 4; round++) {
    size_t columns = draw_count(60, 300), pitch = 0;
    SinoColumns wanted = {(int)draw_count(0, 80) - 60, (int)draw_count(10, 400)};
    double *rows = host_array(columns * LINES, sizeof *rows);
    for (size_t i = 0; i < columns * LINES; i++)
      rows[i] = draw_uniform(0, 2);
    float *values = filter_lines(
        (SinoFilterShape){(int)columns, wanted, LINES + 1, SINO_FILTER_RAMP}, rows, LINES, &pitch);
    /* The filter's kernel ends, and the reference's does not. */
    for (size_t line = 0; line < LINES; line++)
      for (int i = 0; i < wanted.count; i++)
        assert_near(values[line * pitch + (size_t)i],
                    sino_reference_ramp(rows + line * columns, (int)columns, wanted.first + i),
                    0.4 / (double)columns);
  }
}

static void each_window_has_its_gain_at_half_the_nyquist_frequency(void **state) {
  enum { COLUMNS = 400 };
  const double gains[] = {1, 0.9003, M_SQRT1_2, 0.54, 0.5, 0.25};
  double wave[COLUMNS];
  for (int i = 0; i < COLUMNS; i++)
    wave[i] = cos(0.5 * SINO_PI * i);
  for (size_t window = 0, pitch = 0; window < SINO_COUNT(gains); window++)
    assert_near(*filter_lines((SinoFilterShape){COLUMNS, {200, 1}, 1, (SinoFilterWindow)window},
                              wave, 1, &pitch),
                0.25 * gains[window], 1e-3);
}

static double *weights_of(const double *degrees, size_t count) {
  double *angles = host_array(count, sizeof *angles), *weights = host_array(count, sizeof *weights);
  for (size_t i = 0; i < count; i++)
    angles[i] = degrees[i] * DEGREE;
  assert_ok(sino_parallel_weights(angles, count, weights, &error));
  for (size_t i = 0; i < count; i++)
    weights[i] /= DEGREE;
  return weights;
}

static void views_share_the_half_turn(void **state) {
  const double degrees[] = {90, 0, 180, 30, -60, 360, 330}, wanted[] = {45, 10, 10, 45, 30, 10, 30};
  double *weights = weights_of(degrees, SINO_COUNT(degrees)), wedge[60];
  for (size_t i = 0; i < SINO_COUNT(degrees); i++)
    assert_near(weights[i], wanted[i], 1e-9);
  for (int i = 0; i < 60; i++)
    wedge[i] = 150 + i;
  weights = weights_of(wedge, 60);
  for (int i = 0; i < 60; i++)
    assert_near(weights[i], 3, 1e-9);
  assert_near(weights_of((double[]){7}, 1)[0], 180, 1e-9);
  assert_near(weights_of((double[]){7, 7, 187}, 3)[1], 60, 1e-9);
}

static float *reconstruct(const Scan *scan, const SinoGrid *grid, const SinoCut *part,
                          size_t scratch_bytes, const char *weights, SinoSymmetryKind symmetry) {
  SinoFbp *fbp = sino_fbp_create(
      queue, &(SinoFbpSettings){SINO_FILTER_RAMP, scan->views.count, scratch_bytes}, &error);
  SinoCut cut = part ? *part : sino_slab(grid, 0, grid->slices, NULL);
  size_t voxels = (size_t)cut.slices * (size_t)cut.rows * (size_t)cut.columns;
  cut.values = device_array(voxels, sizeof(float));
  assert_ok(fbp && sino_fbp_run(fbp, &scan->views, grid, &cut, 1, &error));
  assert_string_equal(sino_fbp_choice(fbp).weights, weights);
  if (!part)
    assert_int_equal(sino_fbp_choice(fbp).symmetry, on_gpu() ? symmetry : SINO_SYMMETRY_NONE);
  float *values = to_host(cut.values, voxels, sizeof(float));
  sino_fbp_destroy(fbp);
  return values;
}

/* The whole volume against the reference, and then cuts made in small batches against that. */
static void check_against_reference(Scan scan, int slices, double fade_rad, const char *weights,
                                    SinoSymmetryKind symmetry) {
  enum { SIZE = 44 };
  SinoGrid grid = grid_of(SIZE, slices);
  SinoReferenceVolume wanted = reference_volume(&grid);
  assert_true(scan.views.scanner.kind == SINO_BEAM_HELICAL
                  ? sino_reference_helix(&scan.reference, &wanted)
                  : sino_reference_feldkamp(&scan.reference, fade_rad, &wanted));
  float *whole = reconstruct(&scan, &grid, NULL, 1 << 24, weights, symmetry);
  assert_close_in_norm(weights, whole, wanted.values, (size_t)slices * SIZE * SIZE, 0.01);

  const SinoCut cuts[] = {
      {slices / 3, 0, 0, 1, SIZE, SIZE}, {0, 17, 0, slices, 1, SIZE}, {0, 0, 30, slices, SIZE, 1}};
  for (const SinoCut *cut = cuts; cut < cuts + SINO_COUNT(cuts); cut++) {
    float *values = reconstruct(&scan, &grid, cut, 1 << 16, weights, symmetry);
    for (int slice = cut->slice; slice < cut->slice + cut->slices; slice++)
      for (int row = cut->row; row < cut->row + cut->rows; row++)
        for (int column = cut->column; column < cut->column + cut->columns; column++)
          assert_near(*values++, whole[(slice * SIZE + row) * SIZE + column], 3e-4);
  }
}

static void a_parallel_beam_matches_the_reference(void **state) {
  for (int rows = 3; rows <= 19; rows += 16)
    check_against_reference(scan_phantom(SINO_BEAM_PARALLEL, rows, 90, 360, 0), rows, 0,
                            "half turn", SINO_SYMMETRY_NONE);
}

static void a_cone_matches_the_reference(void **state) {
  check_against_reference(scan_phantom(SINO_BEAM_CONE, 21, 150, 360, 0), 21, 0, "full turn",
                          SINO_SYMMETRY_MIRROR);
  check_against_reference(scan_phantom(SINO_BEAM_CONE, 12, 110, 216, 0), 10, 36 * DEGREE,
                          "short scan", SINO_SYMMETRY_MIRROR);
}

static void more_views_than_a_texture_has_layers_match_the_reference(void **state) {
  check_against_reference(scan_phantom(SINO_BEAM_CONE, 1, 2049, 360, 0), 1, 0, "full turn",
                          SINO_SYMMETRY_NONE);
  check_against_reference(scan_phantom(SINO_BEAM_PARALLEL, 1, 3001, 360, 0), 1, 0, "half turn",
                          SINO_SYMMETRY_NONE);
}

static void a_helix_matches_the_reference(void **state) {
  check_against_reference(scan_phantom(SINO_BEAM_HELICAL, 12, 400, 1440, 1), 11, 0, "helix",
                          SINO_SYMMETRY_NONE);
  check_against_reference(scan_phantom(SINO_BEAM_HELICAL, 12, 480, 2160, -0.5), 6, 0, "helix",
                          SINO_SYMMETRY_NONE);
}

static void symmetric_views_match_the_reference(void **state) {
  check_against_reference(scan_phantom(SINO_BEAM_CONE, 21, 152, 360, 0), 21, 0, "full turn",
                          SINO_SYMMETRY_QUARTERS);
  check_against_reference(scan_phantom(SINO_BEAM_CONE, 12, 140, 280, 0), 10, 0.7, "short scan",
                          SINO_SYMMETRY_QUARTERS); /* some sets lack a view */
}

CHECK_MAIN(cmocka_unit_test(symmetric_views_match_the_reference),
           cmocka_unit_test(the_filter_is_a_convolution_with_the_ramp),
           cmocka_unit_test(each_window_has_its_gain_at_half_the_nyquist_frequency),
           cmocka_unit_test(views_share_the_half_turn),
           cmocka_unit_test(a_parallel_beam_matches_the_reference),
           cmocka_unit_test(a_cone_matches_the_reference),
           cmocka_unit_test(more_views_than_a_texture_has_layers_match_the_reference),
           cmocka_unit_test(a_helix_matches_the_reference))
