/* The product's Hough transform, from a spectrum of noise to scored peaks. */
#include "pulsar/hough.h"
#include "bench/rows.h"
#include "pulsar/ladder.h"
#include "reference/reference.h"
#include "simulate/pulsar.h"

enum { MOST_PLANTED = 4, PEAKS = 8192, SEPARATION = 8, NOISE_VALUES = 1 << 16 };

/* One query of one spectrum, into which a few tracks are planted. */
typedef struct {
  SinoHoughQuery query;
  SinoPeak planted[MOST_PLANTED], *peaks;
  size_t planted_count, found;
} Search;

typedef struct {
  SinoHough *plan;
  SinoHalf *power; /* host memory */
  SinoDps dps;
  Search searches[SINO_MAX_PASSES];
  size_t count;
} Spectrum;

typedef struct {
  Spectrum spectra[SINO_MAX_RUNGS];
  size_t count;
  double voxels;
} Task;

static void clear_task(Task *task) {
  for (Spectrum *spectrum = task->spectra; spectrum < task->spectra + task->count; spectrum++) {
    sino_hough_destroy(spectrum->plan);
    g_free(spectrum->power);
    for (size_t i = 0; i < spectrum->count; i++)
      g_free(spectrum->searches[i].peaks);
  }
}

static Spectrum *add_spectrum(SinoBench *bench, Task *task, const SinoBank *bank, size_t rows,
                              size_t bins) {
  Spectrum *spectrum = &task->spectra[task->count++];
  *spectrum = (Spectrum){sino_hough_create(bench->queue, bank, rows, bench->error),
                         g_new(SinoHalf, rows * bins),
                         {NULL, rows, bins}};
  g_autofree SinoHalf *quantiles = g_new(SinoHalf, NOISE_VALUES);
  for (int i = 0; i < NOISE_VALUES; i++)
    quantiles[i] = sino_half_from_float((float)(-log((i + 0.5) / NOISE_VALUES) - 1));
  for (size_t i = 0; i < rows * bins; i++)
    spectrum->power[i] = quantiles[sino_random_bits(1, i) % NOISE_VALUES];
  return spectrum->plan ? spectrum : NULL;
}

/* Each planted track sums to over twice the threshold. */
static void add_search(Task *task, Spectrum *spectrum, const SinoBank *bank, SinoHoughQuery query,
                       size_t planted) {
  Search *search = &spectrum->searches[spectrum->count++];
  *search = (Search){query, .peaks = g_new(SinoPeak, PEAKS), .planted_count = planted};
  task->voxels += sino_bank_voxels(bank, query.first_bin, query.end_bin);
  size_t rows = spectrum->dps.rows, bins = spectrum->dps.bins;
  SinoHalf power =
      sino_half_from_float(2.2f * query.threshold / (float)rows + (float)query.harmonics - 1);
  for (size_t i = 0; i < planted; i++) {
    int32_t offsets[SINO_HOUGH_MAX_ROWS];
    size_t bin = query.first_bin + (2 * i + 1) * (query.end_bin - query.first_bin) / planted / 2;
    size_t track = sino_random_bits(2, i) % bank->count;
    while (bank->templates[track].first_bin > bin)
      track /= 2;
    search->planted[i] = (SinoPeak){(uint32_t)bin, (uint32_t)track};
    sino_hough_track(spectrum->plan, track, offsets);
    for (size_t row = 0; row < rows; row++)
      if (bin + (size_t)offsets[row] < bins)
        spectrum->power[row * bins + bin + (size_t)offsets[row]] = power;
  }
}

static bool upload(SinoBench *bench, Spectrum *spectrum) {
  spectrum->dps.power = sino_bench_upload(
      bench, spectrum->power, spectrum->dps.rows * spectrum->dps.bins * sizeof(SinoHalf));
  return spectrum->dps.power != NULL;
}

static bool run(SinoBench *bench, void *data) {
  Task *task = data;
  for (Spectrum *spectrum = task->spectra; spectrum < task->spectra + task->count; spectrum++)
    for (Search *search = spectrum->searches; search < spectrum->searches + spectrum->count;
         search++)
      if (!sino_hough_search(spectrum->plan, &spectrum->dps, &search->query, search->peaks, PEAKS,
                             &search->found, bench->error))
        return false;
  return true;
}

static double exact_sum(const Spectrum *spectrum, const Search *search, SinoPeak peak) {
  int32_t offsets[SINO_HOUGH_MAX_ROWS];
  sino_hough_track(spectrum->plan, peak.track, offsets);
  return sino_reference_track_sum(spectrum->power, spectrum->dps.rows, spectrum->dps.bins,
                                  search->query.harmonics, peak.bin, offsets);
}

/* A neighbouring template may take a track's place, as sums in half floats cannot tell them apart.
 */
static bool was_found(const Spectrum *spectrum, const Search *search, SinoPeak planted) {
  double least = 0.999 * exact_sum(spectrum, search, planted);
  for (const SinoPeak *peak = search->peaks; peak < search->peaks + search->found; peak++)
    if (labs((long)peak->bin - (long)planted.bin) <= SEPARATION && peak->sum > least)
      return true;
  return false;
}

/* A planted track that is not found is an error of 1. */
static bool check(SinoBench *bench, void *data, double *miss) {
  (void)bench;
  const Task *task = data;
  for (const Spectrum *spectrum = task->spectra; spectrum < task->spectra + task->count; spectrum++)
    for (const Search *search = spectrum->searches; search < spectrum->searches + spectrum->count;
         search++) {
      for (const SinoPeak *peak = search->peaks; peak < search->peaks + search->found; peak++)
        *miss = sino_worse(*miss, fabs(peak->sum / exact_sum(spectrum, search, *peak) - 1));
      for (size_t i = 0; i < search->planted_count; i++)
        *miss = sino_worse(*miss, !was_found(spectrum, search, search->planted[i]));
    }
  return true;
}

static SinoRow row_of(const char *name, Task *task) {
  return (SinoRow){name, "voxels", task->voxels, task, run, check, 1e-5};
}

enum { ROWS = 128, RADIUS = 20 };

/* Every whole (p, q) within the radius, at rates from half an orbit to one. */
static GArray *disc_of_templates(int rates) {
  GArray *templates = g_array_new(FALSE, FALSE, sizeof(SinoTemplate));
  for (int rate = 0; rate < rates; rate++)
    for (int p = -RADIUS; p <= RADIUS; p++)
      for (int q = -RADIUS; q <= RADIUS; q++) {
        SinoTemplate track = {(float)((1 + (double)rate / rates) * SINO_PI / ROWS), (float)p,
                              (float)q};
        if (p * p + q * q <= RADIUS * RADIUS)
          g_array_append_val(templates, track);
      }
  return templates;
}

/* How far the plan's tracks are from their sinusoids, in bins rms. */
static double stray_of(const SinoHough *plan, const SinoBank *bank) {
  double squares = 0;
  for (size_t i = 0; i < bank->count; i++) {
    const SinoTemplate *track = &bank->templates[i];
    int32_t offsets[ROWS];
    sino_hough_track(plan, i, offsets);
    for (int row = 0; row < ROWS; row++) {
      double angle = track->rate_rad * (row - 0.5 * (ROWS - 1));
      squares += pow(track->p * cos(angle) - track->q * sin(angle) - offsets[row], 2);
    }
  }
  return sqrt(squares / (double)(bank->count * ROWS));
}

bool sino_bench_hough(SinoBench *bench) {
  if (!sino_bench_wants(bench, "hough"))
    return true;
  const size_t bins = (size_t[]){1024, 8192, 131072}[bench->size];
  g_autoptr(GArray) templates = disc_of_templates(bench->size == SINO_BENCH_TINY ? 3 : 32);
  SinoBank bank = {(SinoTemplate *)templates->data, templates->len};
  Task task = {0};
  Spectrum *spectrum = add_spectrum(bench, &task, &bank, ROWS, bins);
  if (spectrum) /* noise passes this threshold about a hundred times in the full workload */
    add_search(&task, spectrum, &bank, (SinoHoughQuery){1, 0, bins, 72, SEPARATION}, MOST_PLANTED);
  SinoRow row = row_of("hough", &task);
  bool ok =
      spectrum && upload(bench, spectrum) &&
      sino_bench_measure(bench, &row, "%zu templates x %zu bins, %d rows, within %.2f bins rms",
                         bank.count, bins, ROWS, stray_of(spectrum->plan, &bank));
  clear_task(&task);
  return ok;
}

/* Searches the highest of `parts` parts of each pass. */
static bool add_rung(SinoBench *bench, Task *task, const SinoRung *rung, size_t parts) {
  Spectrum *spectrum = add_spectrum(bench, task, &rung->bank, rung->shape.rows, rung->shape.bins);
  for (const SinoPass *pass = rung->passes; spectrum && pass < rung->passes + rung->pass_count;
       pass++) {
    size_t bins = sino_divide_up(pass->end_bin - pass->first_bin, parts);
    SinoHoughQuery query = {pass->harmonics, pass->end_bin - bins, pass->end_bin,
                            pass->faint_threshold, SEPARATION};
    add_search(task, spectrum, &rung->bank, query, 1);
  }
  return spectrum && upload(bench, spectrum);
}

static bool measure_case(SinoBench *bench, const char *name, SinoCase which,
                         SinoSearchBounds bounds) {
  if (!sino_bench_wants(bench, name))
    return true;
  SinoPulsarScene scene = sino_standard_case(which, 1);
  size_t samples = (size_t)scene.spectra >> (bench->size == SINO_BENCH_TINY ? 5 : 0);
  size_t parts = bench->size == SINO_BENCH_FULL ? 1 : 32, templates = 0;
  SinoLadder ladder;
  if (!sino_ladder_make(&ladder, &bounds, samples, scene.band.tsamp_s, bench->error))
    return false;
  Task task = {0};
  bool ok = true;
  for (size_t i = 0; ok && i < ladder.rung_count; i++) {
    ok = add_rung(bench, &task, &ladder.rungs[i], parts);
    templates += ladder.rungs[i].bank.count;
  }
  SinoRow row = row_of(name, &task);
  ok = ok && sino_bench_measure(bench, &row, "%zu templates on %zu rungs, over %s", templates,
                                ladder.rung_count,
                                parts > 1 ? "the top 32nd of each pass" : "every pass");
  clear_task(&task);
  sino_ladder_clear(&ladder);
  return ok;
}

/* The two standard cases, with the command's defaults. */
bool sino_bench_real_banks(SinoBench *bench) {
  const SinoSearchBounds narrow = {50, 500, {3600, 11400, 0.05, INFINITY}, 8, 0.01, 1, 10000};
  const SinoSearchBounds wide = {10, 100, {6000, 18000, 2, INFINITY}, 8, 0.01, 1, 10000};
  return measure_case(bench, "hough-narrow", SINO_CASE_NARROW, narrow) &&
         measure_case(bench, "hough-wide", SINO_CASE_WIDE, wide);
}
