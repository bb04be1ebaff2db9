/* What the harness gives each family of rows. A family shares data, and a queue of its own. */
#pragma once

#include "bench/bench.h"
#include "device/random.h"

typedef struct {
  SinoQueue *queue;
  SinoBenchSize size;
  bool on_gpu;
  SinoError *error;
  struct SinoBenchRun *run; /* the harness's own */
} SinoBench;

/* Each returns false only if it could not go on. */
bool sino_bench_hough(SinoBench *bench);
bool sino_bench_real_banks(SinoBench *bench);
bool sino_bench_dedisperse(SinoBench *bench);
bool sino_bench_parallel(SinoBench *bench);
bool sino_bench_cone_back(SinoBench *bench);
bool sino_bench_cone_forward(SinoBench *bench);
bool sino_bench_fbp(SinoBench *bench);
bool sino_bench_fdk(SinoBench *bench);
bool sino_bench_sart(SinoBench *bench);
bool sino_bench_sat(SinoBench *bench);
bool sino_bench_voting(SinoBench *bench);

typedef struct {
  const char *name, *unit;
  double work; /* of one run, in that unit */
  void *task;
  bool (*run)(SinoBench *bench, void *task);
  bool (*check)(SinoBench *bench, void *task, double *miss);
  double limit; /* on that miss */
  void *output; /* device memory to clear first, so that no other row's result can pass; or NULL */
  size_t output_bytes;
  const char *baseline; /* an earlier row's name, or NULL */
  double published_speedup;
} SinoRow;

/* Whether the user asked for this row. Its data should be made only if so. */
bool sino_bench_wants(SinoBench *bench, const char *name);

/* Runs, times, checks and reports a row. The format describes its workload. A wrong result is
 * noted, and is no failure of this call. */
bool sino_bench_measure(SinoBench *bench, const SinoRow *row, const char *format, ...)
    G_GNUC_PRINTF(3, 4);

/* Memory that lasts until the family returns: the device's, a copy there, and the host's. */
void *sino_bench_alloc(SinoBench *bench, size_t bytes);
void *sino_bench_upload(SinoBench *bench, const void *from_host, size_t bytes);
void *sino_bench_alloc_pinned(SinoBench *bench, size_t bytes);

/* The relative L2 distance of a few hundred of `count` values in device memory from `exact`, which
 * gives NaN where it has no answer. */
bool sino_bench_sample(SinoBench *bench, const float *values, size_t count,
                       double (*exact)(const void *task, size_t index), const void *task,
                       double *miss);

/* White noise, within a half of 0. */
static inline float sino_bench_noise(uint64_t seed, size_t index) {
  return (float)(sino_random_uniform(seed, index) - 0.5);
}

/* Of two misses, the greater, or NaN if either is. */
static inline double sino_worse(double one, double other) {
  return isnan(one) || one > other ? one : other;
}
