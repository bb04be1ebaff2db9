#include "bench/cone.h"

SinoBenchScan sino_bench_cone_scan(SinoBenchSize size) {
  const int side = (int[]){32, 128, 512}[size], pixels = side * 3 / 2;
  SinoScanner scanner = {SINO_BEAM_CONE,
                         .rows = pixels,
                         .columns = pixels,
                         .pixel = 1,
                         .source_axis = 1500.0 / 512 * side,
                         .source_detector = 1700.0 / 512 * side,
                         .center = 0.5 * (pixels - 1),
                         .center_row = 0.5 * (pixels - 1)};
  size_t views = (size_t)side;
  return (SinoBenchScan){scanner,
                         {side, side, 1, -0.5 * (side - 1)},
                         views,
                         (size_t)pixels * (size_t)pixels,
                         views * views * views};
}

static SinoVector nudged(SinoVector vector, double most, uint64_t seed, size_t view) {
  SinoVector noise = {sino_bench_noise(seed, 3 * view), sino_bench_noise(seed, 3 * view + 1),
                      sino_bench_noise(seed, 3 * view + 2)};
  return sino_along(vector, 2 * most, noise);
}

SinoPose sino_bench_pose(const SinoBenchScan *scan, SinoBenchPath path, size_t view) {
  double steps = (double)view + (path == SINO_BENCH_UNEVEN ? sino_bench_noise(6, view) : 0);
  SinoShot shot = {2 * SINO_PI * steps / (double)scan->views};
  SinoPose pose = sino_pose(&scan->scanner, sino_sampling_whole(&scan->scanner), &shot);
  double most = 0.01 * scan->grid.size;
  return path != SINO_BENCH_VECTORS
             ? pose
             : (SinoPose){nudged(pose.source, most, 7, view), nudged(pose.corner, most, 8, view),
                          nudged(pose.across, 0.01, 9, view), nudged(pose.down, 0.01, 10, view)};
}

SinoSights sino_bench_sights(const SinoBenchScan *scan, SinoBenchPath path, SinoSight *sights) {
  for (size_t view = 0; view < scan->views; view++) {
    SinoPose pose = sino_bench_pose(scan, path, view);
    SinoProjection projection = sino_projection(&pose, false);
    sights[view] = sino_sight(&projection, &scan->grid);
  }
  return (SinoSights){sights, scan->views, scan->scanner.rows, scan->scanner.columns, &scan->grid};
}

SinoVector sino_bench_place(const SinoGrid *grid, size_t voxel) {
  div_t line = div((int)voxel, grid->size), slice = div(line.quot, grid->size);
  return sino_voxel_place(grid, slice.quot, slice.rem, line.rem);
}

bool sino_bench_measure_scan(SinoBench *bench, SinoRow row, const SinoBenchScan *scan) {
  row.unit = "updates";
  row.work = (double)scan->voxels * (double)scan->views;
  return sino_bench_measure(bench, &row, "%d x %d x %d and %zu views of %d x %d", scan->grid.size,
                            scan->grid.size, scan->grid.slices, scan->views, scan->scanner.columns,
                            scan->scanner.rows);
}

/* Each differs from another in one choice alone. */
static const SinoStackWay COMPARED[] = {
    {SINO_STACK_PLAIN, SINO_TEXEL_FLOAT},       {SINO_STACK_PLAIN, SINO_TEXEL_HALF},
    {SINO_STACK_PLAIN, SINO_TEXEL_SHORT},       {SINO_STACK_LAYERS, SINO_TEXEL_FLOAT},
    {SINO_STACK_LAYERS, SINO_TEXEL_HALF},       {SINO_STACK_LAYERS, SINO_TEXEL_FLOAT, true},
    {SINO_STACK_LAYERS, SINO_TEXEL_HALF, true}, {SINO_STACK_LAYERS, SINO_TEXEL_SHORT, true},
    {SINO_STACK_ATLAS, SINO_TEXEL_HALF, true},  {SINO_STACK_3D, SINO_TEXEL_HALF, true}};

bool sino_bench_next_way(SinoBench *bench, const char *folder, size_t *index, SinoBenchWay *way) {
  static const char *const storages[] = {"plain", "atlas", "layers", "3d"};
  static const char *const texels[] = {"float", "half", "short"};
  while (*index < G_N_ELEMENTS(COMPARED)) {
    SinoStackWay next = way->way = COMPARED[(*index)++];
    g_snprintf(way->name, sizeof way->name, "%s%s-%s%s", folder, storages[next.storage],
               texels[next.texel], next.in_quads ? "-quads" : "");
    if (sino_stack_offered(bench->queue, next) && sino_bench_wants(bench, way->name))
      return true;
  }
  return false;
}
