/* Cone-beam backprojection of white noise, by the product and in the published ways. */
#include "bench/cone.h"
#include "reference/tomography.h"

#define FOLDER "baseline/backproject/"

static const char *const NAMES[SINO_BENCH_PATHS] = {"backproject-cone", "backproject-cone-uneven",
                                                    "backproject-cone-vectors"};

typedef struct {
  SinoBenchScan scan;
  SinoPose *poses;
  SinoSight *sights; /* device memory, as are the next two */
  float *views, *volume;
  SinoCone *cone;
  SinoStack *stack;
} Task;

/* Sets the views in the order that a reconstruction would give them. */
static bool set_path(SinoBench *bench, Task *task, SinoBenchPath path, SinoSymmetry *symmetry) {
  const SinoBenchScan *scan = &task->scan;
  g_autofree SinoSight *sights = g_new(SinoSight, scan->views);
  SinoSights seen = sino_bench_sights(scan, path, sights);
  SinoQuarters quarters;
  bool ok = sino_quarters_make(&quarters, &seen, scan->views, bench->error);
  *symmetry = quarters.places ? (SinoSymmetry){SINO_SYMMETRY_QUARTERS}
                              : sino_find_mirror(&seen, 0, scan->grid.slices);
  for (size_t i = 0; i < scan->views; i++)
    task->poses[i] = sino_bench_pose(scan, path, quarters.places ? quarters.views[i] : i);
  sino_queue_upload(bench->queue, task->sights, quarters.places ? quarters.sights : sights,
                    scan->views * sizeof *sights);
  sino_quarters_clear(&quarters);
  return ok;
}

static bool make_views(SinoBench *bench, Task *task) {
  const SinoBenchScan *scan = &task->scan;
  task->sights = sino_bench_alloc(bench, scan->views * sizeof(SinoSight));
  task->views = sino_bench_alloc(bench, scan->views * scan->pixels * sizeof(float));
  task->volume = sino_bench_alloc(bench, scan->voxels * sizeof(float));
  g_autofree float *frame = g_new(float, scan->pixels);
  for (size_t view = 0; task->views && view < scan->views; view++) {
    for (size_t i = 0; i < scan->pixels; i++)
      frame[i] = sino_bench_noise(view, i);
    sino_queue_upload(bench->queue, task->views + view * scan->pixels, frame,
                      scan->pixels * sizeof *frame);
  }
  return task->sights && task->views && task->volume;
}

/* A view continues with its edge values. */
static double view_at(const SinoScanner *scanner, size_t view, double row, double column) {
  int top = (int)CLAMP(row, 0, scanner->rows - 2),
      left = (int)CLAMP(column, 0, scanner->columns - 2);
  double near[4];
  for (int i = 0; i < 4; i++)
    near[i] = sino_bench_noise(view, (size_t)(top + i / 2) * (size_t)scanner->columns +
                                         (size_t)(left + i % 2));
  return sino_reference_bilinear(near, 2, 2, row - top, column - left);
}

static double exact(const void *data, size_t voxel) {
  const Task *task = data;
  SinoVector at = sino_bench_place(&task->scan.grid, voxel);
  double sum = 0;
  for (size_t view = 0; view < task->scan.views; view++) {
    double pose[4][3], row = 0, column = 0;
    memcpy(pose, &task->poses[view], sizeof pose);
    double scale = sino_reference_shadow((const double(*)[3])pose, (double[]){at.x, at.y, at.z},
                                         &row, &column);
    sum += scale * scale * view_at(&task->scan.scanner, view, row, column);
  }
  return sum;
}

static bool check(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  return sino_bench_sample(bench, task->volume, task->scan.voxels, exact, task, miss);
}

static bool run(SinoBench *bench, void *data) {
  Task *task = data;
  const SinoGrid *grid = &task->scan.grid;
  SinoCut whole = sino_slab(grid, 0, grid->slices, task->volume);
  if (task->stack)
    return sino_stack_backproject(task->stack, task->sights, grid->size, task->volume,
                                  bench->error);
  return sino_cone_run(task->cone, task->sights, task->scan.views, SINO_CONE_SET, grid->size,
                       &whole, bench->error);
}

static bool measure(SinoBench *bench, Task *task, const char *name, bool by_texture) {
  const SinoBenchScan *scan = &task->scan;
  SinoRow row = {name,
                 .task = task,
                 run,
                 check,
                 sino_bench_interpolation_limit(by_texture),
                 task->volume,
                 scan->voxels * sizeof(float),
                 FOLDER SINO_BENCH_PLAINEST};
  return sino_bench_measure_scan(bench, row, scan);
}

static bool measure_product(SinoBench *bench, Task *task, SinoBenchPath path) {
  const SinoScanner *scanner = &task->scan.scanner;
  SinoConeShape shape = {scanner->rows, scanner->columns, task->scan.views};
  SinoFiltered views = {task->views, shape.layers, (size_t)shape.rows, (size_t)shape.columns};
  if (!set_path(bench, task, path, &shape.symmetry))
    return false;
  task->cone = sino_cone_create(bench->queue, &shape, bench->error);
  bool ok = task->cone && sino_cone_load(task->cone, 0, &views, bench->error) &&
            measure(bench, task, NAMES[path], bench->on_gpu);
  g_clear_pointer(&task->cone, sino_cone_destroy);
  return ok;
}

static bool measure_way(SinoBench *bench, Task *task, const SinoBenchWay *way) {
  const SinoScanner *scanner = &task->scan.scanner;
  if (!set_path(bench, task, SINO_BENCH_EVEN, &(SinoSymmetry){0}))
    return false;
  task->stack = sino_stack_of_views(bench->queue, way->way, task->views, (int)task->scan.views,
                                    scanner->rows, scanner->columns, bench->error);
  bool ok = task->stack && measure(bench, task, way->name, way->way.storage != SINO_STACK_PLAIN);
  g_clear_pointer(&task->stack, sino_stack_destroy);
  return ok;
}

bool sino_bench_cone_back(SinoBench *bench) {
  Task task = {sino_bench_cone_scan(bench->size)};
  g_autofree SinoPose *poses = g_new(SinoPose, task.scan.views);
  task.poses = poses;
  bool ok = true;
  for (SinoBenchPath path = 0; ok && path < SINO_BENCH_PATHS; path++)
    if (sino_bench_wants(bench, NAMES[path]))
      ok = (task.views || make_views(bench, &task)) && measure_product(bench, &task, path);
  SinoBenchWay way;
  for (size_t index = 0; ok && sino_bench_next_way(bench, FOLDER, &index, &way);)
    ok = (task.views || make_views(bench, &task)) && measure_way(bench, &task, &way);
  return ok;
}
