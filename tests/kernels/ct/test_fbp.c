#include "ct/fbp.h"
#include "ct/weights.h"
#include "reference/reference.h"
#include "simulate/phantom.h"
#include "support/check.h"

#define DEGREE (SINO_PI / 180)

static void the_filter_is_a_convolution_with_the_ramp(void **state) {
  enum { VIEWS = 3, ROWS = 4, TAKEN = 2 };
  for (int round = 0; round < 4; round++) {
    size_t columns = draw_count(60, 300);
    SinoColumns wanted = {(int)draw_count(0, 80) - 60, (int)draw_count(10, 400)};
    SinoHalf *frames = host_array(columns * VIEWS * ROWS, sizeof *frames);
    double *rows = host_array(columns * VIEWS * ROWS, sizeof *rows);
    for (size_t i = 0; i < columns * VIEWS * ROWS; i++) {
      frames[i] = sino_half_from_float((float)draw_uniform(0, 2));
      rows[i] = sino_reference_half(frames[i]);
    }
    const SinoHalf *first = to_device(frames, columns * VIEWS * ROWS, sizeof *frames);
    const SinoHalf *views[VIEWS] = {first, first + ROWS * columns, first + ROWS * columns * 2};
    SinoFilter *filter = sino_filter_create(queue, (int)columns, wanted, VIEWS * TAKEN + 1, &error);
    SinoFiltered result;
    assert_ok(filter && sino_filter_run(filter, to_device(views, VIEWS, sizeof *views), VIEWS, 1,
                                        TAKEN, &result, &error));
    for (size_t line = 0; line < (size_t)VIEWS * TAKEN; line++) {
      float *values =
          to_host(result.values + line * result.pitch, (size_t)wanted.count, sizeof(float));
      const double *row = rows + (line / TAKEN * ROWS + 1 + line % TAKEN) * columns;
      for (int i = 0; i < wanted.count;
           i++) /* the filter's kernel ends, and the reference's does not */
        assert_near(values[i], sino_reference_ramp(row, (int)columns, wanted.first + i),
                    0.4 / (double)columns);
    }
    sino_filter_destroy(filter);
  }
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

/* Compares flat regions of the phantom, where sampling does not matter. */
static void check_phantom(const double *angles, size_t views, int rows) {
  enum { COLUMNS = 150, SIZE = 140 };
  const SinoScanner scene = {
      .rows = rows, .columns = COLUMNS, .pixel = 1, .center = 71.3, .center_row = 0.5 * (rows - 1)};
  const SinoPhantom phantom = sino_phantom_features(scene.center, 0.5 * rows);
  size_t pixels = (size_t)rows * COLUMNS, voxels = (size_t)rows * SIZE * SIZE;
  SinoHalf *frames = host_array(views * pixels, sizeof *frames);
  for (size_t i = 0; i < views * pixels; i++) {
    SinoPose pose = sino_pose(&scene, sino_sampling_whole(&scene), &(SinoShot){angles[i / pixels]});
    frames[i] = sino_half_from_float((float)sino_phantom_integral(
        &phantom, &pose, true, (int)(i % pixels / COLUMNS), (double)(i % COLUMNS)));
  }
  const SinoHalf *first = to_device(frames, views * pixels, sizeof *frames),
                 **pointers = host_array(views, sizeof *pointers);
  for (size_t view = 0; view < views; view++)
    pointers[view] = first + view * pixels;

  SinoFbp *fbp = sino_fbp_create(
      queue, &(SinoFbpShape){COLUMNS, {SIZE, scene.center, 1}, views, (size_t)rows}, &error);
  float *volume = device_array(voxels, sizeof(float));
  assert_ok(fbp && sino_fbp_set_views(fbp, pointers, angles, views, &error) &&
            sino_fbp_run(fbp, 0, (size_t)rows, 1, volume, &error));
  volume = to_host(volume, voxels, sizeof(float));
  sino_fbp_destroy(fbp);

  const int spots[][2] = {{61, 44}, {88, 91}, {48, 94}, {70, 70}, {5, 5}, {134, 134}};
  float(*truth)[COLUMNS] = host_array(COLUMNS, sizeof *truth);
  for (int slice = rows / 3; slice <= rows / 2; slice++)
    for (size_t i = 0; i < SINO_COUNT(spots); i++) {
      sino_phantom_slice(&phantom, &(SinoGrid){COLUMNS, rows, 1, -scene.center_row}, slice,
                         truth[0]);
      double mean = 0;
      for (int k = 0; k < 25; k++)
        mean += volume[(slice * SIZE + spots[i][0] + k / 5 - 2) * SIZE + spots[i][1] + k % 5 - 2] /
                25.0;
      assert_near(mean, truth[spots[i][0] + 5][spots[i][1] + 5], 0.01 / scene.center);
    }
}

static void grey_levels_depend_on_neither_arc_nor_order(void **state) {
  enum { VIEWS = 300 };
  double even[VIEWS], both_ends[VIEWS], golden[VIEWS], longer[VIEWS];
  for (int i = 0; i < VIEWS; i++) {
    even[i] = i * SINO_PI / VIEWS;
    both_ends[i] = -i * SINO_PI / (VIEWS - 1);
    golden[i] = i * 137.50776 * DEGREE;
    longer[i] = (40 + i * 0.8) * DEGREE;
  }
  check_phantom(even, VIEWS, 9);
  check_phantom(both_ends, VIEWS, 1);
  check_phantom(golden, VIEWS, 1);
  check_phantom(longer, VIEWS, 1);
}

CHECK_MAIN(cmocka_unit_test(the_filter_is_a_convolution_with_the_ramp),
           cmocka_unit_test(views_share_the_half_turn),
           cmocka_unit_test(grey_levels_depend_on_neither_arc_nor_order))
