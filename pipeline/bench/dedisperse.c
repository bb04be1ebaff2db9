/* Dedispersion of a steady stream, in which one block of noise comes again and again. */
#include "pulsar/dedisperse.h"
#include "bench/rows.h"
#include "reference/reference.h"

enum { SPECTRA = 16384 }; /* the block that a search of 1,024 channels takes */

#define HIGHEST_DM 300.0
#define PULSE_S 0.5e-3
#define LEAST_KEPT 0.95 /* of that pulse's S/N */

typedef struct {
  SinoDedisperse *plan;
  SinoBand band;
  size_t dm_count;
  const double *dms, *channel_mhz;
  const float *channels, *on_device;
  float *series;
} Task;

static bool run(SinoBench *bench, void *data) {
  Task *task = data;
  return sino_dedisperse_run(task->plan, task->on_device, SPECTRA, task->series, bench->error);
}

/* The output lags by the longest sweep. What comes before that spans two blocks. */
static double exact(const void *data, size_t index) {
  const Task *task = data;
  size_t sample = index % SPECTRA, lag = sino_dispersion_sweep(&task->band, HIGHEST_DM);
  const uint32_t *delays = sino_dedisperse_delays(task->plan, index / SPECTRA);
  return sample < lag ? NAN
                      : sino_reference_delayed_sum(task->channels, SPECTRA, delays,
                                                   (size_t)task->band.nchans, sample - lag);
}

/* At the worst DM. */
static double share_kept(const Task *task) {
  double least = 1;
  for (size_t i = 0; i < task->dm_count; i++)
    least = fmin(least, sino_reference_pulse_kept(sino_dedisperse_delays(task->plan, i),
                                                  task->channel_mhz, (size_t)task->band.nchans,
                                                  task->band.tsamp_s, task->dms[i], PULSE_S));
  return least;
}

/* Delays that lose too much of the pulse are an error of 1. */
static bool check(SinoBench *bench, void *data, double *miss) {
  const Task *task = data;
  bool ok = sino_bench_sample(bench, task->series, task->dm_count * SPECTRA, exact, task, miss);
  *miss = sino_worse(*miss, share_kept(task) < LEAST_KEPT);
  return ok;
}

bool sino_bench_dedisperse(SinoBench *bench) {
  if (!sino_bench_wants(bench, "dedisperse"))
    return true;
  const size_t nchans = bench->size == SINO_BENCH_TINY ? 32 : 1024, values = nchans * SPECTRA;
  const size_t dm_count = (size_t[]){10, 1000, 1000}[bench->size];
  const double width_mhz = 400 / (double)nchans;
  SinoBand band = {(int)nchans, 1600 - width_mhz / 2, -width_mhz, 64e-6};
  g_autofree double *dms = g_new(double, dm_count), *channel_mhz = g_new(double, nchans);
  g_autofree float *channels = g_new(float, values);
  for (size_t i = 0; i < dm_count; i++)
    dms[i] = HIGHEST_DM * (double)i / (double)(dm_count - 1);
  for (size_t i = 0; i < nchans; i++)
    channel_mhz[i] = band.fch1_mhz + (double)i * band.foff_mhz;
  for (size_t i = 0; i < values; i++)
    channels[i] = sino_bench_noise(5, i);

  size_t bytes = dm_count * SPECTRA * sizeof(float);
  SinoTrials trials = {&band, dms, dm_count, SPECTRA, 1, true};
  Task task = {sino_dedisperse_create(bench->queue, &trials, bench->error),
               band,
               dm_count,
               dms,
               channel_mhz,
               channels,
               sino_bench_upload(bench, channels, values * sizeof *channels),
               sino_bench_alloc(bench, bytes)};
  SinoRow row = {"dedisperse", "sums", (double)values * (double)dm_count, &task, run, check, 1e-5,
                 task.series,  bytes};
  bool ok = task.plan && task.on_device && task.series && run(bench, &task) &&
            sino_bench_measure(
                bench, &row, "%zu channels x %d spectra of 64 us, %zu DMs to %.0f, keeping %.1f%%",
                nchans, SPECTRA, dm_count, HIGHEST_DM, 100 * share_kept(&task));
  sino_dedisperse_destroy(task.plan);
  return ok;
}
