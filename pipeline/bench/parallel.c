/* Parallel-beam backprojection of white noise, on a detector as wide as a slice. */
#include "bench/rows.h"
#include "ct/backproject.h"
#include "reference/reference.h"

typedef struct {
  SinoBackproject *plan;
  SinoSliceGrid grid;
  size_t size, slices; /* there are `size` views too */
  const double *angles_rad, *weights;
  float *volume;
} Task;

typedef struct {
  size_t size, slice;
} Sinogram;

static double sample_at(const void *data, size_t view, int column) {
  const Sinogram *sinogram = data;
  if (column < 0 || (size_t)column >= sinogram->size)
    return 0;
  return sino_bench_noise(sinogram->slice, view * sinogram->size + (size_t)column);
}

static bool load_views(SinoBench *bench, const Task *task) {
  SinoColumns columns = sino_grid_columns(&task->grid);
  size_t pitch = (size_t)columns.count, bytes = task->slices * pitch * sizeof(float);
  g_autofree float *rows = g_malloc(bytes);
  float *on_device = sino_bench_alloc(bench, bytes);
  for (size_t view = 0; on_device && view < task->size; view++) {
    for (size_t slice = 0; slice < task->slices; slice++)
      for (int i = 0; i < columns.count; i++)
        rows[slice * pitch + (size_t)i] =
            (float)sample_at(&(Sinogram){task->size, slice}, view, columns.first + i);
    sino_queue_upload(bench->queue, on_device, rows, bytes);
    if (!sino_backproject_load(task->plan, view, &(SinoFiltered){on_device, 1, task->slices, pitch},
                               bench->error))
      return false;
  }
  return on_device != NULL;
}

static bool run(SinoBench *bench, void *data) {
  Task *task = data;
  return sino_backproject_run(task->plan, task->slices, 1, task->volume, bench->error);
}

static double exact(const void *data, size_t voxel) {
  const Task *task = data;
  size_t size = task->size, row = voxel / size % size;
  return sino_reference_backproject(sample_at, &(Sinogram){size, voxel / (size * size)},
                                    task->angles_rad, task->weights, size, task->grid.center,
                                    (double)(voxel % size) - task->grid.center,
                                    task->grid.center - (double)row);
}

static bool check(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  return sino_bench_sample(bench, task->volume, task->slices * task->size * task->size, exact, task,
                           miss);
}

bool sino_bench_parallel(SinoBench *bench) {
  if (!sino_bench_wants(bench, "backproject-parallel"))
    return true;
  const size_t size = (size_t[]){64, 512, 1024}[bench->size];
  const size_t slices = bench->size == SINO_BENCH_FULL ? 256 : 16, voxels = size * size * slices;
  g_autofree double *angles_rad = g_new(double, size), *weights = g_new(double, size);
  for (size_t view = 0; view < size; view++)
    angles_rad[view] = SINO_PI * (double)view / (double)size, weights[view] = 1;
  SinoSliceGrid grid = {(int)size, 0.5 * (double)(size - 1), 1};
  Task task = {sino_backproject_create(bench->queue, &grid, size, slices, bench->error),
               grid,
               size,
               slices,
               angles_rad,
               weights,
               sino_bench_alloc(bench, voxels * sizeof(float))};
  SinoRow row = {"backproject-parallel",
                 "updates",
                 (double)voxels * (double)size,
                 &task,
                 run,
                 check,
                 1e-3,
                 task.volume,
                 voxels * sizeof(float)};
  bool ok = task.plan && task.volume &&
            sino_backproject_set_views(task.plan, angles_rad, weights, size, bench->error) &&
            load_views(bench, &task) &&
            sino_bench_measure(bench, &row, "%zu x %zu x %zu from %zu views, by %s", size, size,
                               slices, size, sino_backproject_method(task.plan));
  sino_backproject_destroy(task.plan);
  return ok;
}
