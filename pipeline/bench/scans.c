/* Whole reconstructions of a phantom, by the plans that the elements use. They are checked against
 * the phantom itself: inside it and away from its edges, where the methods are nearly exact. */
#include "bench/cone.h"
#include "ct/correct.h"
#include "ct/fbp.h"
#include "ct/sart.h"
#include "simulate/phantom.h"

enum { BLOCK = 16, FLAT_COUNTS = 60000, EDGE_VOXELS = 1, SCRATCH_BYTES = 64 << 20 };

typedef struct {
  SinoBenchScan scan;
  SinoPhantom phantom;
  uint16_t *counts; /* pinned host memory */
  uint16_t *block;  /* device memory, as are the next two */
  SinoHalf *attenuation;
  SinoCut whole;
  SinoViews views;
  SinoCorrect *correct;
  SinoFbp *fbp;
  SinoSart *sart;
} Task;

static SinoBenchScan parallel_scan(SinoBenchSize which) {
  const int size = (int[]){64, 512, 1024}[which], slices = which == SINO_BENCH_FULL ? 256 : 16;
  SinoScanner scanner = {SINO_BEAM_PARALLEL,
                         .rows = slices,
                         .columns = size,
                         .pixel = 1,
                         .center = 0.5 * (size - 1),
                         .center_row = 0.5 * (slices - 1)};
  size_t views = (size_t)size, pixels = views * (size_t)slices;
  return (SinoBenchScan){
      scanner, {size, slices, 1, -scanner.center_row}, views, pixels, views * pixels};
}

static bool take_views(SinoBench *bench, Task *task, SinoShot *shots, const SinoHalf **frames) {
  const SinoBenchScan *scan = &task->scan;
  bool is_parallel = scan->scanner.kind == SINO_BEAM_PARALLEL;
  size_t bytes = scan->views * scan->pixels * sizeof(uint16_t);
  task->counts = sino_bench_alloc_pinned(bench, bytes);
  task->block = sino_bench_alloc(bench, BLOCK * scan->pixels * sizeof(uint16_t));
  task->attenuation = sino_bench_alloc(bench, bytes);
  task->whole = sino_slab(&scan->grid, 0, scan->grid.slices,
                          sino_bench_alloc(bench, scan->voxels * sizeof(float)));
  task->views = (SinoViews){
      scan->scanner,       sino_sampling_whole(&scan->scanner), scan->views, shots, frames, NULL,
      1 / SINO_USUAL_SCALE};
  if (!task->counts || !task->block || !task->attenuation || !task->whole.values)
    return false;
  g_autofree float *integrals = g_new(float, scan->pixels);
  for (size_t view = 0; view < scan->views; view++) {
    shots[view] = (SinoShot){(is_parallel ? 1 : 2) * SINO_PI * (double)view / (double)scan->views};
    frames[view] = task->attenuation + view * scan->pixels;
    SinoPose pose = sino_pose(&scan->scanner, task->views.sampling, &shots[view]);
    sino_phantom_project(&task->phantom, &pose, is_parallel, scan->scanner.rows,
                         scan->scanner.columns, integrals);
    for (size_t i = 0; i < scan->pixels; i++)
      task->counts[view * scan->pixels + i] = (uint16_t)(FLAT_COUNTS * expf(-integrals[i]) + 0.5f);
  }
  return true;
}

static bool correct_views(SinoBench *bench, Task *task) {
  size_t pixels = task->scan.pixels;
  for (size_t first = 0; first < task->scan.views; first += BLOCK) {
    sino_queue_upload(bench->queue, task->block, task->counts + first * pixels,
                      BLOCK * pixels * sizeof(uint16_t));
    if (!sino_correct_run(task->correct, task->block, BLOCK, task->attenuation + first * pixels,
                          bench->error))
      return false;
  }
  return true;
}

static bool run_fbp(SinoBench *bench, void *data) {
  Task *task = data;
  return correct_views(bench, task) &&
         sino_fbp_run(task->fbp, &task->views, &task->scan.grid, &task->whole, 1, bench->error);
}

static bool run_sart(SinoBench *bench, void *data) {
  Task *task = data;
  return sino_sart_run(task->sart, &task->views, &task->scan.grid, &task->whole,
                       &(SinoSartSettings){.iterations = 1, .tv_weight = 1, .holds_object = true},
                       NULL, bench->error);
}

/* A solid with a denser part off every axis, so that a mirrored volume fails. */
static SinoPhantom phantom_of(double radius) {
  SinoPhantom phantom = sino_phantom_solid(radius, radius / 4);
  phantom.parts[phantom.count++] =
      (SinoEllipsoid){sino_scaled(radius, (SinoVector){0.2, 0.15, 0.1}),
                      sino_scaled(radius, (SinoVector){0.45, 0.4, 0.4}), 0, 0.5 / radius};
  return phantom;
}

static double truth(const void *data, size_t voxel) {
  const Task *task = data;
  SinoVector at = sino_bench_place(&task->scan.grid, voxel);
  double value = sino_phantom_value(&task->phantom, at);
  for (int i = 0; i < 8; i++) {
    SinoVector corner = {i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1};
    if (sino_phantom_value(&task->phantom, sino_along(at, EDGE_VOXELS, corner)) != value)
      return NAN;
  }
  return value > 0 ? value : NAN;
}

static bool check(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  return sino_bench_sample(bench, task->whole.values, task->scan.voxels, truth, task, miss);
}

static bool measure(SinoBench *bench, Task *task, const char *name,
                    bool (*run)(SinoBench *, void *), double limit) {
  const SinoBenchScan *scan = &task->scan;
  SinoRow row = {
      name, .task = task, run, check, limit, task->whole.values, scan->voxels * sizeof(float)};
  return sino_bench_measure_scan(bench, row, scan);
}

static bool measure_scan(SinoBench *bench, SinoBenchScan scan, const char *name, bool iterates) {
  Task task = {scan, phantom_of(0.5 * scan.grid.size)};
  g_autofree SinoShot *shots = g_new(SinoShot, scan.views);
  g_autofree const SinoHalf **frames = g_new(const SinoHalf *, scan.views);
  SinoCorrectSettings correction = {scan.scanner.columns,    sino_sampling_whole(&scan.scanner),
                                    SINO_PIXEL_U16,          .scale = SINO_USUAL_SCALE,
                                    .flat = FLAT_COUNTS,     .fills_dead = true,
                                    .removes_zingers = true, .block = BLOCK};
  task.correct = sino_correct_create(bench->queue, &correction, bench->error);
  bool ok = task.correct && take_views(bench, &task, shots, frames);
  if (ok && iterates) {
    task.sart = sino_sart_create(bench->queue, scan.views, bench->error);
    /* One pass is far from the end, and more so with the tiny scan's few subsets. */
    ok = task.sart && correct_views(bench, &task) &&
         measure(bench, &task, name, run_sart, bench->size == SINO_BENCH_TINY ? 0.2 : 0.08);
  } else if (ok) {
    SinoFbpSettings settings = {SINO_FILTER_RAMP, scan.views, SCRATCH_BYTES};
    task.fbp = sino_fbp_create(bench->queue, &settings, bench->error);
    ok = task.fbp && measure(bench, &task, name, run_fbp, 0.02);
  }
  sino_sart_destroy(task.sart);
  sino_fbp_destroy(task.fbp);
  sino_correct_destroy(task.correct);
  return ok;
}

bool sino_bench_fbp(SinoBench *bench) {
  return !sino_bench_wants(bench, "fbp") ||
         measure_scan(bench, parallel_scan(bench->size), "fbp", false);
}

bool sino_bench_fdk(SinoBench *bench) {
  return !sino_bench_wants(bench, "fdk") ||
         measure_scan(bench, sino_bench_cone_scan(bench->size), "fdk", false);
}

bool sino_bench_sart(SinoBench *bench) {
  return !sino_bench_wants(bench, "sart") ||
         measure_scan(bench, sino_bench_cone_scan(bench->size), "sart", true);
}
