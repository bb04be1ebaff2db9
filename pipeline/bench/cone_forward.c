/* Cone-beam projection of white noise, by the product and in the published ways. */
#include "bench/cone.h"
#include "reference/tomography.h"

#define FOLDER "baseline/project/"

typedef struct {
  SinoBenchScan scan;
  SinoBenchPath path;
  SinoFan *fans; /* device memory */
  SinoReferenceVolume reference;
  float *volume; /* device memory */
  SinoProjectRun rays;
  SinoProjector *projector;
  SinoStack *stack;
} Task;

/* The outermost voxels are 0, so it does not matter how a method continues the volume. */
static bool make_volume(SinoBench *bench, Task *task) {
  const SinoBenchScan *scan = &task->scan;
  size_t size = (size_t)scan->grid.size, points = size * size;
  task->fans = sino_bench_alloc(bench, scan->views * sizeof(SinoFan));
  task->rays =
      (SinoProjectRun){task->fans,
                       (int)scan->views,
                       scan->scanner.rows,
                       scan->scanner.columns,
                       1,
                       sino_bench_alloc(bench, scan->views * scan->pixels * sizeof(float))};
  task->reference = (SinoReferenceVolume){scan->grid.size, scan->grid.slices,
                                          sino_calloc(scan->voxels, sizeof(double), bench->error)};
  task->volume = sino_bench_alloc(bench, scan->voxels * sizeof(float));
  if (!task->rays.fans || !task->rays.values || !task->reference.values || !task->volume)
    return false;
  g_autofree float *values = g_new(float, points);
  for (size_t slice = 0; slice < size; slice++) {
    for (size_t i = 0; i < points; i++) {
      bool outermost =
          slice % (size - 1) == 0 || i / size % (size - 1) == 0 || i % size % (size - 1) == 0;
      task->reference.values[slice * points + i] = values[i] =
          outermost ? 0 : sino_bench_noise(slice, i);
    }
    sino_queue_upload(bench->queue, task->volume + slice * points, values, points * sizeof *values);
  }
  return true;
}

/* Returns the mirror that the views have. */
static SinoSymmetry set_path(SinoBench *bench, Task *task, SinoBenchPath path) {
  const SinoBenchScan *scan = &task->scan;
  g_autofree SinoFan *fans = g_new(SinoFan, scan->views);
  g_autofree SinoSight *sights = g_new(SinoSight, scan->views);
  for (size_t view = 0; view < scan->views; view++) {
    SinoPose pose = sino_bench_pose(scan, path, view);
    fans[view] = sino_fan(&pose, false, &scan->grid);
  }
  task->path = path;
  sino_queue_upload(bench->queue, task->fans, fans, scan->views * sizeof *fans);
  SinoSights seen = sino_bench_sights(scan, path, sights);
  return sino_find_mirror(&seen, 0, scan->grid.slices);
}

static double exact(const void *data, size_t ray) {
  const Task *task = data;
  const SinoBenchScan *scan = &task->scan;
  size_t view = ray / scan->pixels;
  SinoPose pose = sino_bench_pose(scan, task->path, view);
  div_t pixel = div((int)(ray % scan->pixels), scan->scanner.columns);
  SinoVector to =
      sino_along(sino_along(pose.corner, pixel.quot, pose.down), pixel.rem, pose.across);
  SinoVector from = sino_along(pose.source, -1, sino_voxel_place(&scan->grid, 0, 0, 0));
  SinoVector along = sino_along(to, -1, pose.source);
  double length = 0;
  return sino_reference_joseph(&task->reference, (double[]){from.x, -from.y, from.z},
                               (double[]){along.x, -along.y, along.z}, &length);
}

static bool check(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  return sino_bench_sample(bench, task->rays.values, task->scan.views * task->scan.pixels, exact,
                           task, miss);
}

static bool run(SinoBench *bench, void *data) {
  Task *task = data;
  return task->stack ? sino_stack_project(task->stack, &task->rays, bench->error)
                     : sino_projector_run(task->projector, &task->rays, bench->error);
}

static bool measure(SinoBench *bench, Task *task, const char *name, bool by_texture) {
  const SinoBenchScan *scan = &task->scan;
  SinoRow row = {name,
                 .task = task,
                 run,
                 check,
                 sino_bench_interpolation_limit(by_texture),
                 task->rays.values,
                 scan->views * scan->pixels * sizeof(float),
                 FOLDER SINO_BENCH_PLAINEST};
  return sino_bench_measure_scan(bench, row, scan);
}

static bool measure_product(SinoBench *bench, Task *task, const char *name, SinoBenchPath path) {
  if (!sino_bench_wants(bench, name))
    return true;
  if (!task->volume && !make_volume(bench, task))
    return false;
  const SinoGrid *grid = &task->scan.grid;
  task->projector = sino_projector_create(bench->queue, grid->size, grid->slices,
                                          set_path(bench, task, path), bench->error);
  bool ok = task->projector && sino_projector_load(task->projector, task->volume, bench->error) &&
            measure(bench, task, name, bench->on_gpu);
  g_clear_pointer(&task->projector, sino_projector_destroy);
  return ok;
}

static bool measure_way(SinoBench *bench, Task *task, const SinoBenchWay *way) {
  set_path(bench, task, SINO_BENCH_EVEN);
  task->stack =
      sino_stack_of_cube(bench->queue, way->way, task->volume, task->scan.grid.size, bench->error);
  bool ok = task->stack && measure(bench, task, way->name, way->way.storage != SINO_STACK_PLAIN);
  g_clear_pointer(&task->stack, sino_stack_destroy);
  return ok;
}

bool sino_bench_cone_forward(SinoBench *bench) {
  Task task = {sino_bench_cone_scan(bench->size)};
  bool ok = measure_product(bench, &task, "project-cone", SINO_BENCH_EVEN) &&
            measure_product(bench, &task, "project-cone-vectors", SINO_BENCH_VECTORS);
  SinoBenchWay way;
  for (size_t index = 0; ok && sino_bench_next_way(bench, FOLDER, &index, &way);)
    ok = (task.volume || make_volume(bench, &task)) && measure_way(bench, &task, &way);
  free(task.reference.values);
  return ok;
}
