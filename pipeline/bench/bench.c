#include "bench/rows.h"

#include <time.h>

enum { MOST_RUNS = 5, SAMPLES = 400 };

/* A row is repeated only until it has taken this long. A first run that takes as long has had time
 * to warm up, and stands alone. */
#define ENOUGH_S 2.0

typedef struct SinoBenchRun {
  const SinoBenchSettings *settings;
  char **patterns;
  bool *matched;       /* by pattern */
  bool only_lists;     /* wants no row, but marks the patterns that match one */
  char wanted[128];    /* the last row that was */
  GHashTable *rates;   /* by name */
  GPtrArray *memory;   /* of the family that is running */
  GPtrArray *failures; /* as text */
} Run;

static bool (*const FAMILIES[])(SinoBench *) = {
    sino_bench_hough,     sino_bench_real_banks,   sino_bench_dedisperse, sino_bench_parallel,
    sino_bench_cone_back, sino_bench_cone_forward, sino_bench_fbp,        sino_bench_fdk,
    sino_bench_sart,      sino_bench_sat,          sino_bench_voting};

bool sino_bench_wants(SinoBench *bench, const char *name) {
  Run *run = bench->run;
  bool wanted = false;
  for (size_t i = 0; run->patterns[i]; i++) {
    g_autofree char *below =
        g_strconcat(run->patterns[i], g_str_has_suffix(run->patterns[i], "/") ? "*" : "/*", NULL);
    if (g_pattern_match_simple(run->patterns[i], name) || g_pattern_match_simple(below, name))
      wanted = run->matched[i] = true;
  }
  if (wanted)
    g_strlcpy(run->wanted, name, sizeof run->wanted);
  return wanted && !run->only_lists;
}

static double now_s(void) {
  struct timespec now;
  clock_gettime(CLOCK_MONOTONIC, &now);
  return (double)now.tv_sec + 1e-9 * (double)now.tv_nsec;
}

static int ascending(const void *a, const void *b) {
  double left = *(const double *)a, right = *(const double *)b;
  return (left > right) - (left < right);
}

static bool time_one(SinoBench *bench, const SinoRow *row, double *seconds) {
  if (row->output)
    sino_queue_clear(bench->queue, row->output, row->output_bytes);
  bool ok = sino_queue_finish(bench->queue, bench->error);
  double started_s = now_s();
  ok = ok && row->run(bench, row->task) && sino_queue_finish(bench->queue, bench->error);
  *seconds = now_s() - started_s;
  return ok;
}

static bool time_runs(SinoBench *bench, const SinoRow *row, SinoTiming *timing) {
  double seconds[MOST_RUNS], spent_s = 0;
  if (!time_one(bench, row, seconds))
    return false;
  int runs = 0;
  if (seconds[0] >= ENOUGH_S)
    spent_s = seconds[runs++];
  while (runs < MOST_RUNS && spent_s < ENOUGH_S) {
    if (!time_one(bench, row, &seconds[runs]))
      return false;
    spent_s += seconds[runs++];
  }
  qsort(seconds, (size_t)runs, sizeof *seconds, ascending);
  timing->runs = runs;
  timing->seconds = 0.5 * (seconds[(runs - 1) / 2] + seconds[runs / 2]);
  timing->rate = row->work / timing->seconds;
  return true;
}

bool sino_bench_measure(SinoBench *bench, const SinoRow *row, const char *format, ...) {
  Run *run = bench->run;
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *workload = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  SinoTiming timing = {row->name, workload, row->unit};
  if (!time_runs(bench, row, &timing) || !row->check(bench, row->task, &timing.miss))
    return false;
  if (!(timing.miss <= row->limit)) {
    g_ptr_array_add(
        run->failures,
        g_strdup_printf("%s gave a wrong result: an error of %.2g, where %.2g is allowed.",
                        row->name, timing.miss, row->limit));
    return true;
  }
  const double *rate = row->baseline ? g_hash_table_lookup(run->rates, row->baseline) : NULL;
  if (rate) {
    timing.baseline = row->baseline;
    timing.speedup = timing.rate / *rate;
    timing.published_speedup = row->published_speedup;
  }
  g_hash_table_insert(run->rates, g_strdup(row->name), g_memdup2(&timing.rate, sizeof timing.rate));
  if (run->settings->report)
    run->settings->report(&timing, run->settings->user);
  return true;
}

static void *keep(SinoBench *bench, void *memory) {
  g_ptr_array_add(bench->run->memory, memory);
  return memory;
}

void *sino_bench_alloc(SinoBench *bench, size_t bytes) {
  return keep(bench, sino_device_alloc(sino_queue_device(bench->queue), bytes, bench->error));
}

void *sino_bench_upload(SinoBench *bench, const void *from_host, size_t bytes) {
  return keep(bench, sino_queue_alloc_copy(bench->queue, from_host, bytes, bench->error));
}

void *sino_bench_alloc_pinned(SinoBench *bench, size_t bytes) {
  return keep(bench,
              sino_device_alloc_pinned(sino_queue_device(bench->queue), bytes, bench->error));
}

bool sino_bench_sample(SinoBench *bench, const float *values, size_t count,
                       double (*exact)(const void *task, size_t index), const void *task,
                       double *miss) {
  double misses = 0, squares = 0;
  for (uint64_t i = 0; i < SAMPLES; i++) {
    size_t index = sino_random_bits(3, i) % count;
    double wanted = exact(task, index);
    float value = 0;
    if (isnan(wanted))
      continue;
    if (!sino_queue_download(bench->queue, &value, values + index, sizeof value, bench->error))
      return false;
    misses += (value - wanted) * (value - wanted);
    squares += wanted * wanted;
  }
  *miss = sqrt(misses / squares);
  return true;
}

static void run_families(Run *run, SinoDevice *device) {
  for (size_t i = 0; i < G_N_ELEMENTS(FAMILIES); i++) {
    SinoError error = {SINO_ERROR_SYSTEM, "it failed."};
    SinoBench bench = {sino_queue_create(device, &error), run->settings->size,
                       sino_device_info(device)->backend == SINO_BACKEND_CUDA, &error, run};
    if (!bench.queue || !FAMILIES[i](&bench))
      g_ptr_array_add(run->failures, g_strdup_printf("%s: %s", bench.queue ? run->wanted : "bench",
                                                     error.message));
    while (run->memory->len)
      sino_device_free(device, g_ptr_array_steal_index(run->memory, run->memory->len - 1));
    sino_queue_destroy(bench.queue);
  }
}

static bool check_patterns(Run *run, SinoDevice *device, SinoError *error) {
  run->only_lists = true;
  run_families(run, device);
  run->only_lists = false;
  for (size_t i = 0; !run->failures->len && (!i || run->patterns[i]); i++)
    if (!run->patterns[i] || !run->matched[i])
      return SINO_REFUSE(error,
                         "--only: the %s backend has no row \"%s\". `sinoflow bench --size tiny` "
                         "shows the names.",
                         sino_backend_name(sino_device_info(device)->backend),
                         run->patterns[i] ? run->patterns[i] : "");
  return true;
}

bool sino_bench_run(SinoDevice *device, const SinoBenchSettings *settings, SinoError *error) {
  g_auto(GStrv) patterns = g_strsplit(settings->only ? settings->only : "*", ",", -1);
  g_autofree bool *matched = g_new0(bool, g_strv_length(patterns) + 1);
  g_autoptr(GHashTable) rates = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  g_autoptr(GPtrArray) memory = g_ptr_array_new();
  g_autoptr(GPtrArray) failures = g_ptr_array_new_with_free_func(g_free);
  for (char **pattern = patterns; *pattern; pattern++)
    g_strstrip(*pattern);
  Run run = {settings, patterns, matched, .rates = rates, .memory = memory, .failures = failures};
  if (!check_patterns(&run, device, error))
    return false;
  run_families(&run, device);
  guint count = failures->len;
  g_ptr_array_add(failures, NULL);
  g_autofree char *all = g_strjoinv(" ", (char **)failures->pdata);
  return !count || (count == 1 ? SINO_FAIL(error, "%s", all)
                               : SINO_FAIL(error, "%u rows failed. %s", count, all));
}
