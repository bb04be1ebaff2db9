/* Summed-area tables, beside a copy of the same image. Its pixels are whole numbers, so every table
 * must be exact. */
#include "sat/sat.h"
#include "baselines/prefix.h"
#include "bench/rows.h"
#include "device/half.h"

enum { CHECKED_EVERY = 61 }; /* rows */

typedef struct {
  size_t side;
  void *image, *table; /* device memory */
  SinoPrefixMethod method;
  bool only_sums;
} Task;

static size_t side_of(const SinoBench *bench) {
  return (size_t[]){256, 4096, 8192}[bench->size];
}

static uint32_t pixel_at(size_t side, size_t row, size_t column) {
  return (uint32_t)(sino_random_bits(11, row * side + column) % 256);
}

static void upload_image(SinoBench *bench, const Task *task, bool as_floats) {
  g_autofree uint32_t *line = g_new(uint32_t, task->side);
  for (size_t row = 0; row < task->side; row++) {
    for (size_t column = 0; column < task->side; column++) {
      uint32_t pixel = pixel_at(task->side, row, column);
      line[column] = as_floats ? sino_float_bits((float)pixel) : pixel;
    }
    sino_queue_upload(bench->queue, (uint32_t *)task->image + row * task->side, line,
                      task->side * sizeof *line);
  }
}

/* What an output holds: the image itself, or one of its tables. */
enum { COPY = SINO_MOMENTS };

/* A wrong entry is an error of 1. */
static bool check_rows(SinoBench *bench, const Task *task, int holds, double *miss) {
  size_t side = task->side, first = holds == COPY ? 0 : (size_t)holds * side;
  g_autofree uint32_t *exact = g_new0(uint32_t, side), *line = g_new(uint32_t, side);
  for (size_t row = 0; row < side; row++) {
    for (uint32_t i = 0, run = 0; i < side; i++) {
      uint32_t pixel = pixel_at(side, row, i);
      run += holds == SINO_MOMENT_SUM ? pixel : (holds == SINO_MOMENT_COUNT ? 1 : pixel * pixel);
      exact[i] = holds == COPY ? pixel : exact[i] + run;
    }
    if ((side - 1 - row) % CHECKED_EVERY)
      continue;
    if (!sino_queue_download(bench->queue, line, (uint32_t *)task->table + (first + row) * side,
                             side * sizeof *line, bench->error))
      return false;
    *miss = sino_worse(*miss, memcmp(line, exact, side * sizeof *line) != 0);
  }
  return true;
}

static bool run_copy(SinoBench *bench, void *data) {
  const Task *task = data;
  size_t bytes = task->side * task->side * sizeof(uint32_t);
  sino_queue_copy(bench->queue, task->table, bytes, task->image, bytes, bytes, 1);
  return true;
}

static bool check_copy(SinoBench *bench, void *task, double *miss) {
  return check_rows(bench, task, COPY, miss);
}

static bool run_product(SinoBench *bench, void *data) {
  const Task *task = data;
  sino_sat_build(bench->queue, &(SinoSat){task->side, task->side, 1, task->table, task->only_sums},
                 task->image);
  return true;
}

static bool check_product(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  bool ok = true;
  for (int moment = 0; ok && moment < (task->only_sums ? 1 : SINO_MOMENTS); moment++)
    ok = check_rows(bench, task, moment, miss);
  return ok;
}

static bool run_published(SinoBench *bench, void *data) {
  const Task *task = data;
  return sino_prefix_run(bench->queue, task->method,
                         &(SinoPrefix){task->image, task->table, task->side, task->side},
                         bench->error);
}

static bool check_published(SinoBench *bench, void *task, double *miss) {
  return check_rows(bench, task, SINO_MOMENT_SUM, miss);
}

/* `row` has its name and its functions. All rows use the same memory. */
static bool measure(SinoBench *bench, SinoRow row, Task *task, size_t side) {
  if (!sino_bench_wants(bench, row.name))
    return true;
  size_t largest = side_of(bench), bytes = sino_sat_bytes(largest, largest, false);
  if (!task->image) {
    task->image = sino_bench_alloc(bench, largest * largest * sizeof(uint32_t));
    task->table = sino_bench_alloc(bench, bytes);
  }
  if (!task->image || !task->table)
    return false;
  task->side = side;
  upload_image(bench, task, row.run == run_product);
  row.unit = "pixels", row.work = (double)side * (double)side, row.baseline = "copy";
  row.task = task, row.output = task->table, row.output_bytes = bytes;
  return sino_bench_measure(bench, &row, "%zu x %zu of 32 bits%s", side, side,
                            task->only_sums ? "" : ", to sums, counts and squares");
}

bool sino_bench_sat(SinoBench *bench) {
  static const char *const names[] = {"baseline/sat/naive", "baseline/sat/two-scans",
                                      "baseline/sat/overlapped"};
  const size_t side = side_of(bench);
  Task task = {.only_sums = true};
  bool ok =
      measure(bench, (SinoRow){"copy", .run = run_copy, .check = check_copy}, &task, side) &&
      measure(bench, (SinoRow){"sat", .run = run_product, .check = check_product}, &task, side);
  task.only_sums = false;
  ok = ok && measure(bench, (SinoRow){"sat-statistics", .run = run_product, .check = check_product},
                     &task, side);
  task.only_sums = true;
  for (; ok && task.method < SINO_PREFIX_METHODS; task.method++)
    if (sino_prefix_offered(bench->queue, task.method)) /* the naive sum's time grows as side^4 */
      ok = measure(bench,
                   (SinoRow){names[task.method], .run = run_published, .check = check_published},
                   &task, task.method == SINO_PREFIX_NAIVE ? side / 16 : side);
  return ok;
}
