#include "baselines/stack.h"
#include "support/scans.h"

/* The cube's corners are beyond the detector, and some rays miss the cube. */
enum { SIZE = 19, VIEWS = 7, ROWS = 22, COLUMNS = 35 };
enum { VOXELS = SIZE * SIZE * SIZE, PIXELS = ROWS * COLUMNS, RAYS = VIEWS * PIXELS };

static const SinoGrid GRID = {SIZE, SIZE, 1, -9};

static SinoPose pose_of(int view) {
  SinoScanner scanner = {SINO_BEAM_CONE, .rows = ROWS,      .columns = COLUMNS,
                         .pixel = 1,     .source_axis = 60, .source_detector = 85,
                         .center = 16.3, .center_row = 10.9};
  return sino_pose(&scanner, sino_sampling_whole(&scanner), &(SinoShot){0.2 + 0.9 * view});
}

static const float *upload(const double *values, size_t count) {
  float *floats = host_array(count, sizeof *floats);
  for (size_t i = 0; i < count; i++)
    floats[i] = (float)values[i];
  return to_device(floats, count, sizeof *floats);
}

/* Steps through the ways that the backend has, from an index of 0. */
static bool next_way(int *index, SinoStackWay *way) {
  while (*index < 2 * SINO_TEXELS * SINO_STACK_STORAGES) {
    int i = (*index)++;
    *way = (SinoStackWay){(SinoStackStorage)(i / 2 / SINO_TEXELS), (SinoTexel)(i / 2 % SINO_TEXELS),
                          i % 2};
    if (sino_stack_offered(queue, *way))
      return true;
  }
  return false;
}

/* On white noise. A texture unit's weights have 8 bits. */
static double limit_of(SinoStackWay way) {
  static const double by_texel[] = {1e-5, 4e-4, 5e-5};
  return way.storage == SINO_STACK_PLAIN ? by_texel[way.texel] : 1e-2;
}

static void add_view(const SinoPose *pose, const double *frame, double *cube) {
  double vectors[4][3], row = 0, column = 0;
  memcpy(vectors, pose, sizeof vectors);
  for (int i = 0; i < VOXELS; i++) {
    div_t in_slice = div(i % (SIZE * SIZE), SIZE);
    SinoVector at = sino_voxel_place(&GRID, div(i, SIZE * SIZE).quot, in_slice.quot, in_slice.rem);
    double scale = sino_reference_shadow((const double(*)[3])vectors, (double[]){at.x, at.y, at.z},
                                         &row, &column);
    cube[i] += scale * scale * sino_reference_bilinear(frame, ROWS, COLUMNS, row, column);
  }
}

static void every_way_backprojects_as_the_reference(void **state) {
  double *views = host_array(RAYS, sizeof *views), *wanted = host_array(VOXELS, sizeof *wanted);
  SinoSight sights[VIEWS];
  for (int i = 0; i < RAYS; i++)
    views[i] = draw_uniform(-1, 1);
  for (int view = 0; view < VIEWS; view++) {
    SinoPose pose = pose_of(view);
    SinoProjection projection = sino_projection(&pose, false);
    sights[view] = sino_sight(&projection, &GRID);
    add_view(&pose, views + (ptrdiff_t)view * PIXELS, wanted);
  }
  SinoStackWay way;
  int ways = 0;
  for (int index = 0; next_way(&index, &way); ways++) {
    SinoStack *stack =
        sino_stack_of_views(queue, way, upload(views, RAYS), VIEWS, ROWS, COLUMNS, &error);
    float *cube = device_array(VOXELS, sizeof *cube);
    assert_ok(stack && sino_stack_backproject(stack, to_device(sights, VIEWS, sizeof *sights), SIZE,
                                              cube, &error));
    assert_close_in_norm("backprojection", to_host(cube, VOXELS, sizeof *cube), wanted, VOXELS,
                         limit_of(way));
    sino_stack_destroy(stack);
  }
  assert_int_equal(ways, on_gpu() ? 24 : 3);
}

static double ray_sum(const SinoReferenceVolume *cube, const SinoPose *pose, int row, int column) {
  SinoVector from = pose->source;
  SinoVector to = sino_along(sino_along(pose->corner, row, pose->down), column, pose->across);
  double length = 0;
  return sino_reference_joseph(cube, (double[]){9 + from.x, 9 - from.y, 9 + from.z},
                               (double[]){to.x - from.x, from.y - to.y, to.z - from.z}, &length);
}

static void every_way_projects_as_the_reference(void **state) {
  SinoReferenceVolume cube = reference_volume(&GRID);
  for (int slice = 1; slice < SIZE - 1; slice++)
    for (int row = 1; row < SIZE - 1; row++)
      for (int column = 1; column < SIZE - 1; column++)
        cube.values[(slice * SIZE + row) * SIZE + column] = draw_uniform(-1, 1);
  double *wanted = host_array(RAYS, sizeof *wanted);
  SinoFan fans[VIEWS];
  for (int view = 0; view < VIEWS; view++) {
    SinoPose pose = pose_of(view);
    fans[view] = sino_fan(&pose, false, &GRID);
    for (int i = 0; i < PIXELS; i++)
      wanted[view * PIXELS + i] = ray_sum(&cube, &pose, i / COLUMNS, i % COLUMNS);
  }
  SinoStackWay way;
  for (int index = 0; next_way(&index, &way);) {
    SinoStack *stack = sino_stack_of_cube(queue, way, upload(cube.values, VOXELS), SIZE, &error);
    SinoProjectRun run = {to_device(fans, VIEWS, sizeof *fans), VIEWS, ROWS, COLUMNS,
                          .values = device_array(RAYS, sizeof(float))};
    assert_ok(stack && sino_stack_project(stack, &run, &error));
    assert_close_in_norm("projection", to_host(run.values, RAYS, sizeof(float)), wanted, RAYS,
                         limit_of(way));
    sino_stack_destroy(stack);
  }
}

static void what_cannot_be_done_is_refused(void **state) {
  assert_refused(sino_stack_of_cube(queue, (SinoStackWay){0}, NULL, 1025, &error), "2048 images");
  if (!on_gpu())
    assert_refused(sino_stack_of_cube(queue, (SinoStackWay){SINO_STACK_ATLAS}, NULL, 8, &error),
                   "CUDA");
}

CHECK_MAIN(cmocka_unit_test(every_way_backprojects_as_the_reference),
           cmocka_unit_test(every_way_projects_as_the_reference),
           cmocka_unit_test(what_cannot_be_done_is_refused))
