#include "ct/backproject.h"
#include "reference/reference.h"
#include "support/check.h"

typedef struct {
  SinoSliceGrid grid;
  size_t views, slices;
  const char *gpu_method;
} Case;

typedef struct {
  const float *values; /* of one slice */
  size_t view_pitch;
  int first_column;
} Sinogram;

static double value_at(const void *user, size_t view, int column) {
  const Sinogram *sinogram = user;
  return sinogram->values[view * sinogram->view_pitch + (size_t)(column - sinogram->first_column)];
}

/* White noise is the hardest input for interpolation. */
static void check_run(SinoBackproject *plan, Case test, double tolerance) {
  SinoColumns columns = sino_grid_columns(&test.grid);
  size_t pitch = (size_t)columns.count, size = (size_t)test.grid.size,
         per_view = test.slices * pitch;
  double *angles = host_array(test.views, sizeof(double)),
         *weights = host_array(test.views, sizeof(double));
  float *values = host_array(test.views * per_view, sizeof(float));
  for (size_t view = 0; view < test.views; view++) {
    angles[view] = view < 8 ? (double)view * SINO_PI / 4 : draw_uniform(-7, 7);
    weights[view] = draw_uniform(1e-3, 3e-3);
  }
  for (size_t i = 0; i < test.views * per_view; i++)
    values[i] = draw_gaussian();

  const float *on_device = to_device(values, test.views * per_view, sizeof(float));
  float *volume = device_array((test.slices + 1) * size * size, sizeof(float));
  assert_ok(sino_backproject_set_views(plan, angles, weights, test.views, &error));
  for (size_t first = 0; first < test.views; first += 1000) {
    SinoFiltered part = {on_device + first * per_view, SINO_MIN(test.views - first, 1000),
                         test.slices, pitch};
    assert_ok(sino_backproject_load(plan, first, &part, &error));
  }
  assert_ok(sino_backproject_run(plan, test.slices, 2, volume, &error));
  volume = to_host(volume, (test.slices + 1) * size * size, sizeof(float));

  double misses = 0, squares = 0, middle = 0.5 * (double)(size - 1);
  size_t voxels = test.slices * size * size, stride = voxels * test.views / 3000000 + 1;
  for (size_t i = 0; i < voxels; i++) {
    assert_true(isfinite(volume[i]));
    if (i % stride)
      continue;
    size_t slice = i / (size * size), row = i / size % size;
    Sinogram sinogram = {values + slice * pitch, per_view, columns.first};
    double exact = 2 * sino_reference_backproject(
                           value_at, &sinogram, angles, weights, test.views, test.grid.center,
                           ((double)(i % size) - middle) * test.grid.voxel_pixels,
                           (middle - (double)row) * test.grid.voxel_pixels);
    assert_near(volume[i], exact, 8 * tolerance * 4e-3 * sqrt((double)test.views));
    misses += pow(volume[i] - exact, 2);
    squares += exact * exact;
  }
  assert_near(sqrt(misses / squares), 0, tolerance);
  for (size_t i = voxels; i < voxels + size * size; i++)
    assert_true(isnan(volume[i])); /* untouched */
}

static void every_method_matches_the_reference(void **state) {
  const Case cases[] = {
      {{37, 20.3, 1}, 45, 1, "textures"},        {{50, -4, 0.6}, 33, 7, "textures"},
      {{21, 40, 2.5}, 20, 18, "textures"},       {{9, 4, 1}, 2049, 2, "textures"},
      {{49, 25.7, 1}, 61, 8, "tensor cores"},    {{33, 300, 1.3}, 50, 27, "tensor cores"},
      {{40, 17.5, 0.3}, 19, 70, "tensor cores"}, {{17, 8, 1.3}, 3001, 33, "tensor cores"},
      {{1, 0, 1}, 3, 64, "tensor cores"},
  };
  for (size_t i = 0; i < SINO_COUNT(cases); i++) {
    Case test = cases[i];
    SinoBackproject *plan =
        sino_backproject_create(queue, &test.grid, test.views, test.slices, &error);
    assert_ok(plan);
    const char *method = sino_backproject_method(plan);
    assert_string_equal(method, on_gpu() ? test.gpu_method : "vectors");
    double tolerance = strcmp(method, "textures") == 0 ? 3e-3 : 5e-4; /* 8-bit weights */
    check_run(plan, test, on_gpu() ? tolerance : 2e-5);
    /* What the first run left must not show in a smaller one. */
    test.views -= test.views / 3;
    test.slices -= test.slices / 2;
    check_run(plan, test, on_gpu() ? tolerance : 2e-5);
    sino_backproject_destroy(plan);
  }
}

static void sizes_beyond_a_texture_are_refused(void **state) {
  assert_refused(sino_backproject_create(queue, &(SinoSliceGrid){8, 4, 1}, 40000, 1, &error),
                 "views");
  assert_refused(sino_backproject_create(queue, &(SinoSliceGrid){8, 4, 1e9}, 4, 1, &error),
                 "diagonal");
}

CHECK_MAIN(cmocka_unit_test(every_method_matches_the_reference),
           cmocka_unit_test(sizes_beyond_a_texture_are_refused))
