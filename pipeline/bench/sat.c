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
} Task;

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

typedef enum { COPY, SUMS, STATISTICS } Layout;

/* Whether a row of the output is right. `columns` sums each column of the image, down to that row.
 */
static bool is_right(const Task *task, Layout layout, const void *line, size_t row,
                     const SinoSatEntry *columns) {
  SinoSatEntry exact = {0, 0, 0};
  bool right = true;
  for (size_t i = 0; i < task->side; i++) {
    exact = (SinoSatEntry){exact.count + columns[i].count, exact.sum + columns[i].sum,
                           exact.squares + columns[i].squares};
    if (layout == STATISTICS)
      right &= !memcmp((const SinoSatEntry *)line + i + 1, &exact, sizeof exact);
    else
      right &= ((const uint32_t *)line)[i] ==
               (layout == SUMS ? exact.sum : pixel_at(task->side, row, i));
  }
  return right;
}

/* A wrong entry is an error of 1. */
static bool check_rows(SinoBench *bench, const Task *task, Layout layout, double *miss) {
  size_t side = task->side, border = layout == STATISTICS;
  size_t bytes = border ? (side + 1) * sizeof(SinoSatEntry) : side * sizeof(uint32_t);
  g_autofree SinoSatEntry *columns = g_new0(SinoSatEntry, side);
  g_autofree void *line = g_malloc(bytes);
  for (size_t row = 0; row < side; row++) {
    for (size_t i = 0; i < side; i++) {
      uint32_t pixel = pixel_at(side, row, i);
      columns[i] = (SinoSatEntry){columns[i].count + 1, columns[i].sum + pixel,
                                  columns[i].squares + pixel * pixel};
    }
    if ((side - 1 - row) % CHECKED_EVERY)
      continue;
    if (!sino_queue_download(bench->queue, line, (char *)task->table + (row + border) * bytes,
                             bytes, bench->error))
      return false;
    *miss = sino_worse(*miss, !is_right(task, layout, line, row, columns));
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
  sino_sat_build(bench->queue, &(SinoSat){task->side, task->side, 1, task->table}, task->image);
  return true;
}

static bool check_product(SinoBench *bench, void *task, double *miss) {
  return check_rows(bench, task, STATISTICS, miss);
}

static bool run_published(SinoBench *bench, void *data) {
  const Task *task = data;
  return sino_prefix_run(bench->queue, task->method,
                         &(SinoPrefix){task->image, task->table, task->side, task->side},
                         bench->error);
}

static bool check_published(SinoBench *bench, void *task, double *miss) {
  return check_rows(bench, task, SUMS, miss);
}

/* `row` has its name and its functions. */
static bool measure(SinoBench *bench, SinoRow row, size_t side, SinoPrefixMethod method) {
  if (!sino_bench_wants(bench, row.name))
    return true;
  bool is_product = row.run == run_product;
  size_t image_bytes = side * side * sizeof(uint32_t);
  row.output_bytes = is_product ? sino_sat_bytes(side, side) : image_bytes;
  Task task = {side, sino_bench_alloc(bench, image_bytes),
               sino_bench_alloc(bench, row.output_bytes), method};
  if (!task.image || !task.table)
    return false;
  upload_image(bench, &task, is_product);
  row.unit = "pixels", row.work = (double)side * (double)side, row.baseline = "copy";
  row.task = &task, row.output = task.table;
  return sino_bench_measure(bench, &row, "%zu x %zu of 32 bits%s", side, side,
                            is_product ? ", to counts, sums and squares" : "");
}

bool sino_bench_sat(SinoBench *bench) {
  static const char *const names[] = {"baseline/sat/naive", "baseline/sat/two-scans",
                                      "baseline/sat/overlapped"};
  const size_t side = (size_t[]){256, 4096, 8192}[bench->size];
  bool ok = measure(bench, (SinoRow){"copy", .run = run_copy, .check = check_copy}, side, 0) &&
            measure(bench, (SinoRow){"sat", .run = run_product, .check = check_product}, side, 0);
  for (SinoPrefixMethod method = 0; ok && method < SINO_PREFIX_METHODS; method++)
    if (sino_prefix_offered(bench->queue, method)) /* the naive sum's time grows as side^4 */
      ok = measure(bench, (SinoRow){names[method], .run = run_published, .check = check_published},
                   method == SINO_PREFIX_NAIVE ? side / 16 : side, method);
  return ok;
}
