#include "ct/regularise.h"
#include "ct/sart.h"
#include "ct/subsets.h"
#include "support/scans.h"

enum { SIZE = 48 };

static size_t voxels_of(const SinoGrid *grid) {
  return (size_t)grid->slices * (size_t)grid->size * (size_t)grid->size;
}

static double joseph(const SinoReferenceVolume *volume, const SinoGrid *grid, const SinoPose *pose,
                     bool is_parallel, size_t pixel, double *length) {
  size_t row = pixel / SCAN_COLUMNS, column = pixel % SCAN_COLUMNS;
  SinoVector end =
      sino_along(sino_along(pose->corner, (double)column, pose->across), (double)row, pose->down);
  SinoVector ray = is_parallel ? pose->source : sino_along(end, -1, pose->source);
  double middle = 0.5 * (grid->size - 1);
  return sino_reference_joseph(volume,
                               (double[]){middle + end.x, middle - end.y, end.z - grid->first_z},
                               (double[]){ray.x, -ray.y, ray.z}, length);
}

static float *draw_phantom(const SinoPhantom *phantom, const SinoGrid *grid,
                           SinoReferenceVolume *copy) {
  float *values = host_array(voxels_of(grid), sizeof(float));
  for (int slice = 0; slice < grid->slices; slice++)
    sino_phantom_slice(phantom, grid, slice, values + (size_t)slice * SIZE * SIZE);
  *copy = reference_volume(grid);
  for (size_t i = 0; i < voxels_of(grid); i++)
    copy->values[i] = values[i];
  return values;
}

static void check_projector(Scan scan, int slices) {
  const SinoViews *views = &scan.views;
  bool is_parallel = views->scanner.kind == SINO_BEAM_PARALLEL;
  SinoGrid grid = grid_of(SIZE, slices);
  SinoReferenceVolume volume;
  float *values = draw_phantom(&scan.phantom, &grid, &volume);
  size_t pixels = sino_sampling_pixels(views->sampling), rays = views->count * pixels;
  SinoFan *fans = host_array(views->count, sizeof *fans);
  double *wanted = host_array(rays, sizeof *wanted), length = 0;
  for (size_t view = 0; view < views->count; view++) {
    SinoPose pose = sino_pose(&views->scanner, views->sampling, &views->shots[view]);
    fans[view] = sino_fan(&pose, is_parallel, &grid);
    for (size_t i = 0; i < pixels; i++)
      wanted[view * pixels + i] = joseph(&volume, &grid, &pose, is_parallel, i, &length);
  }
  SinoProjector *projector = sino_projector_create(queue, SIZE, slices, (SinoSymmetry){0}, &error);
  SinoProjectRun run = {to_device(fans, views->count, sizeof *fans),
                        (int)views->count,
                        views->sampling.rows,
                        SCAN_COLUMNS,
                        1,
                        device_array(rays, sizeof(float))};
  assert_ok(
      projector &&
      sino_projector_load(projector, to_device(values, voxels_of(&grid), sizeof(float)), &error) &&
      sino_projector_run(projector, &run, &error));
  float *result = to_host(run.values, rays, sizeof(float));
  sino_projector_destroy(projector);
  assert_close_in_norm("projection", result, wanted, rays, 0.002);
  /* Voxels are coarse for a shell of two. A mirrored or shifted ray would be 10% off. */
  assert_close_in_norm("exact integrals", result, scan.reference.frames, rays, 0.05);
}

static void the_projector_matches_its_reference_and_exact_integrals(void **state) {
  check_projector(scan_phantom(SINO_BEAM_PARALLEL, 1, 17, 180, 0), 1);
  check_projector(scan_phantom(SINO_BEAM_CONE, 19, 13, 360, 0), 31);
  check_projector(scan_phantom(SINO_BEAM_HELICAL, 9, 23, 700, 1), 35);
}

static void the_regulariser_matches_its_reference_and_removes_noise(void **state) {
  for (int slices = 1; slices <= 7; slices += 6) {
    SinoGrid grid = grid_of(SIZE, slices);
    SinoPhantom solid = sino_phantom_solid(22, 20);
    SinoReferenceVolume wanted, truth;
    size_t count = voxels_of(&grid);
    float *noisy = draw_phantom(&solid, &grid, &truth), sigma = 0.01f;
    wanted = reference_volume(&grid);
    for (size_t i = 0; i < count; i++)
      wanted.values[i] = noisy[i] += sigma * draw_gaussian();
    sino_reference_denoise(&wanted, host_array(count, 3 * sizeof(double)), sigma,
                           slices > 1 ? 0.15 : 0.225, 30);
    SinoRegulariser *regulariser = sino_regulariser_create(queue, SIZE, slices, &error);
    float *volume = to_device(noisy, count, sizeof(float));
    assert_ok(regulariser && sino_regulariser_run(regulariser, volume, sigma, 30, &error));
    volume = to_host(volume, count, sizeof(float));
    sino_regulariser_destroy(regulariser);
    assert_close_in_norm("denoising", volume, wanted.values, count, 0.001);
    assert_close_in_norm("the truth, which the noise is 30% from", volume, truth.values, count,
                         0.1);
  }
}

static size_t view_of(const SinoViews *views, const SinoFan *fan) {
  return (size_t)(fan->frame - views->frames[0]) / sino_sampling_pixels(views->sampling);
}

/* Adds what one view's rays lack, for each unit of their length, to the voxels that it sees. */
static void spread_lacks(const Scan *scan, size_t view, const SinoReferenceVolume *volume,
                         const SinoGrid *grid, double *lacks, double (*sums)[2]) {
  const SinoReferenceScan *at = &scan->reference;
  const SinoShot *shot = &scan->views.shots[view];
  SinoPose pose = sino_pose(&scan->views.scanner, scan->views.sampling, shot);
  size_t pixels = sino_sampling_pixels(scan->views.sampling);
  for (size_t i = 0; i < pixels; i++) {
    double length = 0, sum = joseph(volume, grid, &pose, isinf(at->radius), i, &length);
    lacks[i] = (at->frames[view * pixels + i] - sum) / fmax(length, 0.25 * grid->size);
  }
  double cosine = cos(shot->angle_rad), sine = sin(shot->angle_rad);
  for (size_t i = 0; i < voxels_of(grid); i++) {
    size_t slice = i / SIZE / SIZE, line = i / SIZE % SIZE;
    SinoVector place = sino_voxel_place(grid, (double)slice, (double)line, (double)(i % SIZE));
    double zoom = 1 / (1 + (place.y * cosine - place.x * sine) / at->radius);
    double column = at->center + zoom * (place.x * cosine + place.y * sine);
    double row = at->center_row +
                 zoom * (place.z - at->first_z - at->feed * (shot->angle_rad - at->first_rad));
    if (fmax(fmax(-row, row - at->rows + 1), fmax(-column, column - at->columns + 1)) <
        0.999 * zoom) {
      sums[i][0] += sino_reference_bilinear(lacks, at->rows, at->columns, row, column);
      sums[i][1]++;
    }
  }
}

/* Takes only the order of the views from the product. */
static SinoReferenceVolume iterate_in_doubles(const Scan *scan, const SinoGrid *grid, int passes) {
  SinoReferenceVolume volume = reference_volume(grid);
  double(*sums)[2] = host_array(voxels_of(grid), sizeof *sums);
  double *lacks = host_array(sino_sampling_pixels(scan->views.sampling), sizeof *lacks);
  SinoSubsets order;
  assert_ok(sino_subsets_make(&order, &scan->views, grid, &error));
  for (size_t step = 0; step < (size_t)passes * order.count; step++) {
    size_t subset = step % order.count;
    memset(sums, 0, voxels_of(grid) * sizeof *sums);
    for (size_t i = sino_subset_start(&order, subset); i < sino_subset_start(&order, subset + 1);
         i++)
      spread_lacks(scan, view_of(&scan->views, &order.fans[i]), &volume, grid, lacks, sums);
    for (size_t i = 0; i < voxels_of(grid); i++)
      volume.values[i] = fmax(volume.values[i] + sums[i][0] / fmax(sums[i][1], 1), 0);
  }
  sino_subsets_clear(&order);
  return volume;
}

static void check_iteration(Scan scan) {
  enum { PASSES = 2 };
  SinoGrid asked = grid_of(SIZE, 1), grid = sino_sart_grid(&scan.views, &asked, 0, 1);
  SinoReferenceVolume wanted = iterate_in_doubles(&scan, &grid, PASSES);
  SinoSart *sart = sino_sart_create(queue, scan.views.count, &error);
  SinoCut slab = sino_slab(&grid, 0, grid.slices, device_array(voxels_of(&grid), sizeof(float)));
  double first = 0, resumed = 0;
  assert_ok(sart && sino_sart_run(sart, &scan.views, &grid, &slab,
                                  &(SinoSartSettings){PASSES, 0, true}, &first, &error));
  assert_close_in_norm("iteration", to_host(slab.values, voxels_of(&grid), sizeof(float)),
                       wanted.values, voxels_of(&grid), 0.01);
  assert_ok(sino_sart_run(sart, &scan.views, &grid, &slab, &(SinoSartSettings){PASSES, 0, true},
                          &resumed, &error));
  sino_sart_destroy(sart);
  assert_true(resumed > 0 && resumed < 0.9 * first);
}

static void iteration_matches_its_reference_and_resumes(void **state) {
  check_iteration(scan_phantom(SINO_BEAM_PARALLEL, 1, 41, 180, 0));
  check_iteration(scan_phantom(SINO_BEAM_CONE, 9, 40, 360, 0));
  check_iteration(scan_phantom(SINO_BEAM_CONE, 14, 41, 360, 0)); /* only a mirror */
  check_iteration(scan_phantom(SINO_BEAM_CONE, 3, 132, 360, 0)); /* subsets of one or two sets */
  check_iteration(scan_phantom(SINO_BEAM_HELICAL, 6, 61, 720, 0.7));
}

CHECK_MAIN(cmocka_unit_test(the_projector_matches_its_reference_and_exact_integrals),
           cmocka_unit_test(the_regulariser_matches_its_reference_and_removes_noise),
           cmocka_unit_test(iteration_matches_its_reference_and_resumes))
