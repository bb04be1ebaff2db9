#include "workloads.h"
#include "ct/backproject.h"
#include "device/random.h"
#include "pulsar/hough.h"
#include "reference/reference.h"

#include <glib.h>

enum { RUNS = 5 };

static int ascending(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static bool time_runs(SinoQueue *queue, bool (*run)(void *, SinoError *), void *task,
                      double *median_s, SinoError *error) {
  double seconds[1 + RUNS];
  for (int i = 0; i <= RUNS; i++) {
    gint64 started_us = g_get_monotonic_time();
    if (!run(task, error) || !sino_queue_finish(queue, error))
      return false;
    seconds[i] = 1e-6 * (double)(g_get_monotonic_time() - started_us);
  }
  qsort(seconds + 1, RUNS, sizeof *seconds, ascending);
  *median_s = seconds[1 + RUNS / 2];
  return true;
}

enum { ROWS = 128, RADIUS = 20, PEAKS = 256, PLANTED = 4 };

typedef struct {
  SinoHough *plan;
  SinoDps dps;
  SinoPeak peaks[PEAKS];
  size_t found;
} HoughTask;

/* Every whole (p, q) within the radius, at rates from half an orbit to one. */
static GArray *disc_bank(int rates) {
  GArray *bank = g_array_new(FALSE, FALSE, sizeof(SinoTemplate));
  for (int rate = 0; rate < rates; rate++)
    for (int p = -RADIUS; p <= RADIUS; p++)
      for (int q = -RADIUS; q <= RADIUS; q++)
        if (p * p + q * q <= RADIUS * RADIUS)
          g_array_append_vals(bank,
                              &(SinoTemplate){(float)((1 + (double)rate / rates) * SINO_PI / ROWS),
                                              (float)p, (float)q},
                              1);
  return bank;
}

static bool run_hough(void *data, SinoError *error) {
  HoughTask *task = data;
  /* Noise passes this threshold about a hundred times in the full workload. */
  SinoHoughQuery query = {1, 0, task->dps.bins, 72, 8};
  return sino_hough_search(task->plan, &task->dps, &query, task->peaks, PEAKS, &task->found, error);
}

/* Plants a few tracks in noise, and returns the weakest one's sum. */
static double fill_spectrum(const HoughTask *task, size_t templates, SinoHalf *power) {
  size_t bins = task->dps.bins;
  for (size_t i = 0; i < ROWS * bins; i++)
    power[i] = sino_half_from_float((float)(-log(sino_random_uniform(1, i)) - 1));
  double weakest = INFINITY;
  for (size_t i = 0; i < PLANTED; i++) {
    int32_t offsets[ROWS];
    size_t bin = (2 * i + 1) * bins / PLANTED / 2;
    sino_hough_track(task->plan, sino_random_bits(2, i) % templates, offsets);
    for (size_t row = 0; row < ROWS; row++)
      power[row * bins + bin + (size_t)offsets[row]] = sino_half_from_float(1.25f);
    weakest = fmin(weakest, sino_reference_track_sum(power, ROWS, bins, 1, bin, offsets));
  }
  return weakest;
}

static bool check_hough(const HoughTask *task, const SinoHalf *power, double weakest, double *miss,
                        SinoError *error) {
  for (size_t i = 0; i < task->found; i++) {
    int32_t offsets[ROWS];
    sino_hough_track(task->plan, task->peaks[i].track, offsets);
    double exact =
        sino_reference_track_sum(power, ROWS, task->dps.bins, 1, task->peaks[i].bin, offsets);
    double off = fabs(task->peaks[i].sum / exact - 1);
    *miss = off <= *miss ? *miss : off;
  }
  return (task->found >= PLANTED && task->peaks[PLANTED - 1].sum > 0.999 * weakest &&
          *miss < 1e-5) ||
         SINO_FAIL(error, "the Hough transform gave a wrong result on this device.");
}

static bool hough(SinoQueue *queue, SinoWorkloadSize size, SinoTiming *timing, SinoError *error) {
  static const size_t bins_of[] = {1024, 8192, 131072};
  size_t bins = bins_of[size];
  g_autoptr(GArray) bank = disc_bank(size == SINO_WORKLOAD_TINY ? 3 : 32);
  HoughTask task = {
      sino_hough_create(queue, &(SinoBank){(SinoTemplate *)bank->data, bank->len}, ROWS, error),
      {NULL, ROWS, bins}};
  if (!task.plan)
    return false;
  *timing = (SinoTiming){.unit = "voxels", .work = (double)bank->len * (double)bins};
  g_snprintf(timing->workload, sizeof timing->workload, "%u templates x %zu bins, %d rows",
             bank->len, bins, ROWS);
  g_autofree SinoHalf *power = g_new(SinoHalf, ROWS * bins);
  double weakest = fill_spectrum(&task, bank->len, power);
  SinoHalf *on_device = sino_queue_alloc_copy(queue, power, ROWS * bins * sizeof *power, error);
  task.dps.power = on_device;
  bool ok = on_device && time_runs(queue, run_hough, &task, &timing->seconds, error) &&
            check_hough(&task, power, weakest, &timing->miss, error);
  sino_device_free(sino_queue_device(queue), on_device);
  sino_hough_destroy(task.plan);
  return ok;
}

typedef struct {
  SinoBackproject *plan;
  SinoSliceGrid grid;
  size_t views, slices;
  size_t slice; /* that the reference is reading */
  double *angles_rad, *weights;
  float *volume;
} BackprojectTask;

/* White noise on a detector as wide as a slice. */
static double sample_at(const void *data, size_t view, int column) {
  const BackprojectTask *task = data;
  if (column < 0 || column >= task->grid.size)
    return 0;
  return sino_random_uniform(task->slice, view * (size_t)task->grid.size + (size_t)column) - 0.5;
}

static bool load_views(SinoQueue *queue, BackprojectTask *task, SinoError *error) {
  SinoColumns columns = sino_grid_columns(&task->grid);
  size_t pitch = (size_t)columns.count, bytes = task->slices * pitch * sizeof(float);
  g_autofree float *rows = g_malloc(bytes);
  float *on_device = sino_queue_workspace(queue, bytes, error);
  for (size_t view = 0; on_device && view < task->views; view++) {
    for (task->slice = 0; task->slice < task->slices; task->slice++)
      for (int i = 0; i < columns.count; i++)
        rows[task->slice * pitch + (size_t)i] = (float)sample_at(task, view, columns.first + i);
    sino_queue_upload(queue, on_device, rows, bytes);
    if (!sino_backproject_load(task->plan, view, &(SinoFiltered){on_device, 1, task->slices, pitch},
                               error))
      return false;
  }
  return on_device != NULL;
}

static bool run_backproject(void *data, SinoError *error) {
  BackprojectTask *task = data;
  return sino_backproject_run(task->plan, task->slices, 1, task->volume, error);
}

static bool check_volume(SinoQueue *queue, BackprojectTask *task, double *miss, SinoError *error) {
  size_t size = (size_t)task->grid.size;
  double misses = 0, squares = 0;
  for (uint64_t i = 0; i < 400; i++) {
    size_t voxel = sino_random_bits(3, i) % (task->slices * size * size), row = voxel / size % size;
    float value = 0;
    if (!sino_queue_download(queue, &value, task->volume + voxel, sizeof value, error))
      return false;
    task->slice = voxel / (size * size);
    double exact = sino_reference_backproject(
        sample_at, task, task->angles_rad, task->weights, task->views, task->grid.center,
        (double)(voxel % size) - task->grid.center, task->grid.center - (double)row);
    misses += (value - exact) * (value - exact);
    squares += exact * exact;
  }
  *miss = sqrt(misses / squares);
  return *miss < 1e-3 || SINO_FAIL(error, "backprojection gave a wrong result on this device.");
}

static bool backproject(SinoQueue *queue, SinoWorkloadSize which, SinoTiming *timing,
                        SinoError *error) {
  static const size_t sizes[] = {64, 512, 1024}, slices_of[] = {16, 16, 256};
  size_t size = sizes[which], slices = slices_of[which], voxels = size * size * slices;
  g_autofree double *angles_rad = g_new(double, size), *weights = g_new(double, size);
  for (size_t view = 0; view < size; view++)
    angles_rad[view] = SINO_PI * (double)view / (double)size, weights[view] = 1;
  BackprojectTask task = {.grid = {(int)size, 0.5 * (double)(size - 1), 1},
                          .views = size,
                          .slices = slices,
                          .angles_rad = angles_rad,
                          .weights = weights};
  task.plan = sino_backproject_create(queue, &task.grid, size, slices, error);
  if (!task.plan)
    return false;
  *timing = (SinoTiming){.unit = "updates", .work = (double)voxels * (double)size};
  g_snprintf(timing->workload, sizeof timing->workload, "%zu x %zu x %zu from %zu views, by %s",
             size, size, slices, size, sino_backproject_method(task.plan));
  task.volume = sino_device_alloc(sino_queue_device(queue), voxels * sizeof(float), error);
  bool ok = task.volume &&
            sino_backproject_set_views(task.plan, angles_rad, weights, size, error) &&
            load_views(queue, &task, error) &&
            time_runs(queue, run_backproject, &task, &timing->seconds, error) &&
            check_volume(queue, &task, &timing->miss, error);
  sino_device_free(sino_queue_device(queue), task.volume);
  sino_backproject_destroy(task.plan);
  return ok;
}

const SinoWorkload SINO_WORKLOADS[] = {{"hough", hough}, {"backproject-parallel", backproject}};
