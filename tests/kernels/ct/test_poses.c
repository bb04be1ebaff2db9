/* The backprojector and the projector on white noise, for poses on both sides of each condition
 * that gives an upright detector or symmetric views a faster way. */
#include "ct/project.h"
#include "ct/symmetry.h"
#include "support/scans.h"

enum { VIEWS = 8 };

typedef struct {
  int size, slices, rows, columns;
  double row_pitch; /* at the axis, in voxels. Below 0, the detector is upside down */
  double lean;      /* of its columns */
  double source_axis;
  SinoSymmetry symmetry;
} Case;

static const Case CASES[] = {
    {21, 9, 14, 30, 1, 0, 60},
    {9, 141, 150, 17, 1, 0, 200}, /* longer than one run */
    {18, 23, 27, 25, -1.1, 0, 50},
    {12, 30, 70, 19, 0.55, 0, 90}, /* 2 rows a slice, nearly */
    {12, 30, 70, 19, 0.4, 0, 90},
    {12, 70, 33, 19, 1.8, 0, 90}, /* and 2 slices a row */
    {12, 70, 33, 19, 2.4, 0, 90},
    {20, 3, 3, 26, 1, 0, 60}, /* thin */
    {20, 19, 22, 26, 1, 0.03, 60},
    {10, 40, 60, 14, 1, 0, 20}, /* rays that z leads */
    {33, 12, 5, 9, 1, 0, 70},   /* a small detector */
    {21, 19, 24, 30, 1, 0, 60, {SINO_SYMMETRY_MIRROR, 23, 18}},
    {18, 40, 30, 20, 0.9, 0, 50, {SINO_SYMMETRY_MIRROR, 26, 45}}, /* off the middle, both ways */
    {18, 40, 30, 20, 1.2, 0, 50, {SINO_SYMMETRY_MIRROR, 33, 32}},
    {10, 40, 60, 14, 1, 0, 20, {SINO_SYMMETRY_MIRROR, 58, 39}}, /* rays that z leads */
    {21, 19, 22, 26, 1, 0, 60, {SINO_SYMMETRY_QUARTERS}},
    {36, 9, 7, 31, -1.1, 0, 90, {SINO_SYMMETRY_QUARTERS}},
    {35, 1, 1, 40, 1, 0, 90, {SINO_SYMMETRY_QUARTERS}},
};

static SinoPose pose_of(const Case *shape, int view) {
  const SinoSymmetry *symmetry = &shape->symmetry;
  div_t set = div(view, symmetry->kind == SINO_SYMMETRY_QUARTERS ? 4 : 1);
  double angle = 0.3 + 1.3 * set.quot + 0.5 * SINO_PI * set.rem;
  SinoVector side = {cos(angle), sin(angle), 0}, ahead = {-side.y, side.x, 0};
  SinoPose pose = {.source = sino_scaled(-shape->source_axis, ahead),
                   .across = side,
                   .down = sino_along((SinoVector){0, 0, shape->row_pitch}, shape->lean, side)};
  pose.corner =
      sino_along(sino_scaled(-0.47 * shape->columns, side), -0.46 * shape->rows, pose.down);
  if (symmetry->kind == SINO_SYMMETRY_MIRROR) {
    pose.source.z = grid_of(shape->size, shape->slices).first_z + 0.5 * symmetry->slice_sum;
    pose.corner.z = pose.source.z - 0.5 * symmetry->row_sum * pose.down.z;
  }
  return pose;
}

static float weight_of(int view) {
  return 0.7f + 0.1f * (float)view;
}

/* A texture unit's weights have 8 bits. */
static double limit(void) {
  return on_gpu() ? 1e-2 : 1e-4;
}

static float *draw_noise(double *copy, size_t count) {
  float *values = host_array(count, sizeof *values);
  for (size_t i = 0; i < count; i++)
    copy[i] = values[i] = (float)draw_uniform(-1, 1);
  return to_device(values, count, sizeof *values);
}

/* From a volume of 0.1, as SinoConeMode defines it. Each view has a margin of 0.7. */
static double backprojected(const Case *shape, const double *views, SinoConeMode mode,
                            SinoVector at) {
  double sum = 0, seen = 0;
  for (int view = 0; view < VIEWS; view++) {
    double pose[4][3], row = 0, column = 0;
    memcpy(pose, (SinoPose[]){pose_of(shape, view)}, sizeof pose);
    double scale = sino_reference_shadow((const double(*)[3])pose, (double[]){at.x, at.y, at.z},
                                         &row, &column);
    double value = weight_of(view) *
                   sino_reference_bilinear(views + (ptrdiff_t)view * shape->rows * shape->columns,
                                           shape->rows, shape->columns, row, column);
    double beyond =
        fmax(fmax(-row, row - shape->rows + 1), fmax(-column, column - shape->columns + 1));
    sum += mode == SINO_CONE_RELAX ? value * (beyond < 0.7 * scale) : value * scale * scale;
    seen += beyond < 0.7 * scale;
  }
  if (mode == SINO_CONE_RELAX)
    return fmax(0.1 + sum / fmax(seen, 1), 0);
  return mode == SINO_CONE_ADD ? 0.1 + sum : sum;
}

static void check_cut(const Case *shape, SinoCone *cone, const SinoSight *sights,
                      const double *views, SinoConeMode mode, SinoCut cut) {
  SinoGrid grid = grid_of(shape->size, shape->slices);
  size_t count = (size_t)cut.slices * (size_t)cut.rows * (size_t)cut.columns, i = 0;
  float *before = host_array(count, sizeof *before);
  double *wanted = host_array(count, sizeof *wanted);
  for (int slice = cut.slice; slice < cut.slice + cut.slices; slice++)
    for (int row = cut.row; row < cut.row + cut.rows; row++)
      for (int column = cut.column; column < cut.column + cut.columns; column++, i++) {
        before[i] = 0.1f;
        wanted[i] = backprojected(shape, views, mode, sino_voxel_place(&grid, slice, row, column));
      }
  cut.values = to_device(before, count, sizeof *before);
  assert_ok(sino_cone_run(cone, sights, VIEWS, mode, grid.size, &cut, &error));
  assert_close_in_norm("backprojection", to_host(cut.values, count, sizeof(float)), wanted, count,
                       limit());
}

static void check_backprojector(const Case *shape) {
  SinoGrid grid = grid_of(shape->size, shape->slices);
  size_t rows = (size_t)shape->rows, columns = (size_t)shape->columns;
  double *views = host_array(VIEWS * rows * columns, sizeof *views);
  SinoFiltered loaded = {draw_noise(views, VIEWS * rows * columns), VIEWS, rows, columns};
  SinoSight sights[VIEWS];
  for (int view = 0; view < VIEWS; view++) {
    SinoPose pose = pose_of(shape, view);
    SinoProjection projection = sino_projection(&pose, false);
    sights[view] = sino_sight(&projection, &grid);
    sights[view].weight = weight_of(view), sights[view].margin = 0.7f;
  }
  SinoSights seen = {sights, VIEWS, shape->rows, shape->columns, &grid};
  bool is_mirror = shape->symmetry.kind == SINO_SYMMETRY_MIRROR;
  assert_true(sino_same_symmetry(sino_find_mirror(&seen, 0, grid.slices), shape->symmetry) ||
              !is_mirror);
  SinoConeShape planned = {shape->rows + 2, shape->columns, VIEWS, shape->symmetry};
  SinoCone *cone = sino_cone_create(queue, &planned, &error);
  SinoFiltered rest = {loaded.values + 3 * rows * columns, VIEWS - 3, rows, columns};
  loaded.views = 3;
  assert_ok(cone && sino_cone_load(cone, 0, &loaded, &error) &&
            sino_cone_load(cone, 3, &rest, &error));
  const SinoSight *on_device = to_device(sights, VIEWS, sizeof *sights);
  const SinoCut cuts[] = {sino_slab(&grid, 0, grid.slices, NULL),
                          {0, 2, 0, grid.slices, 1, grid.size},
                          {1, 1, 5, grid.slices - 1, grid.size - 1, 1}};
  for (SinoConeMode mode = SINO_CONE_SET; mode <= SINO_CONE_RELAX; mode++)
    check_cut(shape, cone, on_device, views, mode, cuts[0]);
  check_cut(shape, cone, on_device, views, SINO_CONE_ADD,
            sino_slab(&grid, grid.slices / 4, grid.slices - grid.slices / 3, NULL));
  for (size_t i = 1; i < SINO_COUNT(cuts); i++)
    if (shape->symmetry.kind == SINO_SYMMETRY_NONE)
      check_cut(shape, cone, on_device, views, SINO_CONE_ADD, cuts[i]);
    else
      assert_refused(
          sino_cone_run(cone, on_device, VIEWS, SINO_CONE_ADD, grid.size, cuts + i, &error),
          "whole slices");
  sino_cone_destroy(cone);
}

static void the_backprojector_matches_its_reference_in_any_pose(void **state) {
  for (size_t i = 0; i < SINO_COUNT(CASES); i++)
    check_backprojector(&CASES[i]);
}

static void check_projector(const Case *shape) {
  SinoGrid grid = grid_of(shape->size, shape->slices);
  SinoReferenceVolume volume = reference_volume(&grid);
  const float *values =
      draw_noise(volume.values, (size_t)grid.slices * (size_t)grid.size * (size_t)grid.size);
  size_t rays = VIEWS * (size_t)shape->rows * (size_t)shape->columns, i = 0;
  double *wanted = host_array(rays, sizeof *wanted), length = 0;
  SinoFan fans[VIEWS];
  for (int view = 0; view < VIEWS; view++) {
    SinoPose pose = pose_of(shape, view);
    SinoVector from = sino_along(pose.source, -1, sino_voxel_place(&grid, 0, 0, 0));
    fans[view] = sino_fan(&pose, false, &grid);
    for (int row = 0; row < shape->rows; row++)
      for (int column = 0; column < shape->columns; column++) {
        SinoVector ray = sino_along(sino_along(pose.corner, row, pose.down), column, pose.across);
        ray = sino_along(ray, -1, pose.source);
        wanted[i++] = sino_reference_joseph(&volume, (double[]){from.x, -from.y, from.z},
                                            (double[]){ray.x, -ray.y, ray.z}, &length);
      }
  }
  SinoSymmetry mirror =
      shape->symmetry.kind == SINO_SYMMETRY_MIRROR ? shape->symmetry : (SinoSymmetry){0};
  SinoProjector *projector = sino_projector_create(queue, grid.size, grid.slices, mirror, &error);
  SinoProjectRun run = {to_device(fans, VIEWS, sizeof *fans), VIEWS, shape->rows, shape->columns, 1,
                        device_array(rays, sizeof(float))};
  assert_ok(projector && sino_projector_load(projector, values, &error) &&
            sino_projector_run(projector, &run, &error));
  assert_close_in_norm("projection", to_host(run.values, rays, sizeof(float)), wanted, rays,
                       limit());
  sino_projector_destroy(projector);
}

static void the_projector_matches_its_reference_in_any_pose(void **state) {
  for (size_t i = 0; i < SINO_COUNT(CASES); i++)
    check_projector(&CASES[i]);
  check_projector(&(Case){1100, 2, 2, 40, 1, 0, 3000}); /* more planes than a texture has layers */
}

CHECK_MAIN(cmocka_unit_test(the_backprojector_matches_its_reference_in_any_pose),
           cmocka_unit_test(the_projector_matches_its_reference_in_any_pose))
