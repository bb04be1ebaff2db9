/* The published Hough transforms: one large tile, and a sweep of tile size and amplitude. */
#include "baselines/voting.h"
#include "bench/rows.h"
#include "reference/reference.h"

enum { XS = 128, USUAL_AMPLITUDE = 64, SAMPLES_OF_EACH_C = 4 };

#define BRIGHT_SHARE 0.2
#define PHASE_RAD 1.445 /* the paper's d */

static const char *const NAMES[SINO_VOTING_METHODS] = {"serial", "openmp", "gpu1",
                                                       "gpu2",   "gpu3",   "gpu4"};
/* Over the serial method, on a GTX 560 Ti and a Core i7 930, for a tile of side 128. */
static const double PUBLISHED[SINO_VOTING_METHODS] = {0, 0, 9.73, 19.16, 20.66, 25.79};

typedef struct {
  SinoTile tile;
  SinoBitmap image;
  SinoVoting *voting;
  bool has_digest;
  uint64_t digest; /* of all the votes of the first method that matched the reference */
} Task;

static double radians(const SinoTile *tile, int index) {
  return (tile->c + (double)index * tile->c_step) * 2 * SINO_PI * 0x1p-32;
}

/* The tile is centred on three quarters of an orbit, and 128 steps of c span half of one. The image
 * is just high enough for all its tracks. */
static Task task_of(int side, int amplitude) {
  const uint32_t orbit = (uint32_t)(0x1p32 / XS), step = orbit / 256;
  int reach = amplitude + (int)ceil(M_SQRT1_2 * side) + 2;
  SinoTile tile = {side,
                   reach,
                   (int)lround(amplitude * cos(PHASE_RAD)) - side / 2,
                   (int)lround(amplitude * sin(PHASE_RAD)) - side / 2,
                   orbit / 4 * 3 - (uint32_t)side / 2 * step,
                   step};
  return (Task){tile, {NULL, XS, side + 2 * reach}};
}

static bool run(SinoBench *bench, void *task) {
  return sino_voting_run(((Task *)task)->voting, bench->error);
}

static bool matches_reference(const Task *task, int c, const uint32_t *votes, int voxel) {
  const SinoTile *tile = &task->tile;
  div_t line = div(voxel, tile->side), plane = div(line.quot, tile->side);
  int exact = sino_reference_votes(task->image.bright, XS, task->image.ys, tile->a + line.rem,
                                   tile->p + plane.rem, tile->q + plane.quot, radians(tile, c),
                                   radians(tile, c - 1));
  return exact < 0 || votes[voxel] == (uint32_t)exact;
}

/* Votes that differ from the reference's, or anywhere from another method's, are an error of 1. */
static bool check(SinoBench *bench, void *data, double *miss) {
  Task *task = data;
  size_t side = (size_t)task->tile.side, cube = side * side * side;
  g_autofree uint32_t *votes = g_new(uint32_t, cube);
  uint64_t digest = 0;
  bool matches = true;
  for (int c = 0; c < task->tile.side; c++) {
    if (!sino_voting_read(task->voting, c, votes, bench->error))
      return false;
    for (size_t i = 0; i < cube; i++)
      digest += votes[i] * sino_random_bits((uint64_t)c, i);
    for (uint64_t i = 0; i < SAMPLES_OF_EACH_C; i++)
      matches &= matches_reference(task, c, votes, (int)(sino_random_bits(i, (uint64_t)c) % cube));
  }
  if (matches && !task->has_digest)
    task->has_digest = true, task->digest = digest;
  *miss = !matches || digest != task->digest;
  return true;
}

/* The rows are named for their methods, under `folder`. */
static bool measure_tile(SinoBench *bench, const char *folder, int side, int amplitude) {
  Task task = task_of(side, amplitude);
  size_t pixels = (size_t)XS * (size_t)task.image.ys;
  g_autofree bool *bright = g_new(bool, pixels);
  for (size_t i = 0; i < pixels; i++)
    bright[i] = sino_random_uniform(4, i) < BRIGHT_SHARE;
  task.image.bright = bright;
  g_autofree char *serial = g_strconcat(folder, NAMES[SINO_VOTING_SERIAL], NULL);
  bool ok = true;
  for (SinoVotingMethod method = 0; ok && method < SINO_VOTING_METHODS; method++) {
    g_autofree char *name = g_strconcat(folder, NAMES[method], NULL);
    if ((sino_voting_needs_cuda(method) && !bench->on_gpu) || !sino_bench_wants(bench, name))
      continue;
    SinoRow row = {name,
                   "voxels",
                   pow(side, 4),
                   &task,
                   run,
                   check,
                   .baseline = serial,
                   .published_speedup = side == 128 ? PUBLISHED[method] : 0};
    task.voting = sino_voting_create(bench->queue, method, &task.tile, &task.image, bench->error);
    ok = task.voting &&
         sino_bench_measure(bench, &row, "a tile of %d^4 at amplitude %d, %d rows, %.0f%% bright",
                            side, amplitude, XS, 100 * BRIGHT_SHARE);
    sino_voting_destroy(task.voting);
  }
  return ok;
}

bool sino_bench_voting(SinoBench *bench) {
  const int largest = (int[]){16, 64, 128}[bench->size];
  bool ok = measure_tile(bench, "baseline/hough/", largest, USUAL_AMPLITUDE);
  for (int side = 8; side < largest; side *= 2)
    for (int amplitude = USUAL_AMPLITUDE / 4; amplitude <= 4 * USUAL_AMPLITUDE; amplitude *= 4) {
      g_autofree char *folder = g_strdup_printf("baseline/sweep/side%d/b%d/", side, amplitude);
      ok = ok && measure_tile(bench, folder, side, amplitude);
    }
  return ok;
}
