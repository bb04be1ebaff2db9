/* A row is taken in pieces that stay in the first-level cache. Every loop over a piece vectorises,
 * except the repair of its suspects, which most pieces skip. */
#include "ct/correct_references.h"
#include "ct/correct_views.h"

enum { PIECE = 1024 };

static void add(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind) {
  (void)queue;
#pragma omp parallel for
  for (size_t pixel = 0; pixel < task->pixels; pixel++)
    sino_average_pixel(task, kind, pixel);
}

static void find_gains(SinoQueue *queue, const SinoCorrectTask *task) {
  (void)queue;
  uint64_t zingers = 0;
#pragma omp parallel for reduction(+ : zingers)
  for (size_t pixel = 0; pixel < task->pixels; pixel++) {
    SinoTally tally = {0};
    sino_find_gain(task, pixel, &tally);
    zingers += tally.zingers;
  }
  task->counts->zingers += zingers;
}

/* Writes `count` repaired values from `at` on. `values` has room for one more at each end. */
SINO_VECTORISED static void read_piece(const SinoCorrectTask *shared, SinoPlace at, int count,
                                       float *restrict values, SinoTally *tally) {
  static const float no_gains[PIECE];
  const SinoCorrectTask task = *shared;
  const size_t first = sino_pixel_at(&task, at.row, at.column), end = first + (size_t)count;
  const float *gains = task.settings.is_attenuation ? no_gains : task.gain + first;
  for (size_t i = 0; i < (size_t)count; i++)
    values[i] = sino_view_value(&task, at.frame, first + i);
  values[-1] = sino_view_value(&task, at.frame, first - (at.column > 0));
  values[count] =
      sino_view_value(&task, at.frame, end - (at.column + count == task.settings.columns));

  int suspects[PIECE], any = 0;
  for (int i = 0; i < count; i++) {
    suspects[i] = sino_is_suspect(&task, values[i - 1], values[i], values[i + 1], gains[i]);
    any |= suspects[i];
  }
  for (int i = 0; any && i < count; i++)
    if (suspects[i])
      values[i] = sino_repaired(shared, (SinoPlace){at.frame, at.row, at.column + i}, values[i],
                                gains[i], tally);
}

SINO_VECTORISED static uint32_t store(const float *restrict values, size_t count,
                                      bool is_transmission, float scale,
                                      SinoHalf *restrict attenuation) {
  uint32_t clamped = 0;
  if (is_transmission) /* a constant lets each loop vectorise */
    for (size_t i = 0; i < count; i++)
      attenuation[i] = sino_half_from_float(sino_stored(values[i], true, scale, &clamped));
  else
    for (size_t i = 0; i < count; i++)
      attenuation[i] = sino_half_from_float(sino_stored(values[i], false, scale, &clamped));
  return clamped;
}

/* Writes `count` binned values, whose raw pixels start at `at`. */
SINO_VECTORISED static void bin_piece(const SinoCorrectTask *task, SinoPlace at, int count,
                                      float *restrict binned, SinoTally *tally) {
  const int rows = task->settings.sampling.bin_rows, columns = task->settings.sampling.bin_columns;
  const float share = 1 / (float)(rows * columns);
  float line[PIECE + 2] = {0}, *values = line + 1;
  memset(binned, 0, (size_t)count * sizeof *binned);
  for (int row = 0; row < rows; row++, at.row++) {
    read_piece(task, at, count * columns, values, tally);
    for (int column = 0; column < columns; column++)
      for (int i = 0; i < count; i++)
        binned[i] += share * values[i * columns + column];
  }
}

/* `line` counts the binned rows of all the views. */
static SinoTally correct_line(const SinoCorrectTask *task, size_t line) {
  const SinoSampling sampling = task->settings.sampling;
  const int step = PIECE / sampling.bin_columns;
  SinoTally tally = {0};
  for (int first = 0; first < sampling.columns; first += step) {
    SinoPlace at = {line / (size_t)sampling.rows,
                    (int)(line % (size_t)sampling.rows) * sampling.bin_rows,
                    sampling.left + first * sampling.bin_columns};
    int count = SINO_MIN(step, sampling.columns - first);
    size_t to = line * (size_t)sampling.columns + (size_t)first;
    float binned[PIECE];
    bin_piece(task, at, count, binned, &tally);
    if (task->transmission)
      for (int i = 0; i < count; i++)
        task->transmission[to + (size_t)i] = sino_bounded_transmission(task, binned[i]);
    else
      tally.clamped += store(binned, (size_t)count, !task->settings.is_attenuation,
                             task->settings.scale, task->attenuation + to);
  }
  return tally;
}

static void run(SinoQueue *queue, const SinoCorrectTask *task) {
  (void)queue;
  uint64_t clamped = 0, repaired = 0, zingers = 0;
#pragma omp parallel for reduction(+ : clamped, repaired, zingers) if (task->count * task->pixels >= SINO_PIXELS_FOR_THREADS)
  for (size_t line = 0; line < task->count * (size_t)task->settings.sampling.rows; line++) {
    SinoTally tally = correct_line(task, line);
    clamped += tally.clamped, repaired += tally.repaired, zingers += tally.zingers;
  }
  task->counts->clamped += clamped;
  task->counts->repaired += repaired;
  task->counts->zingers += zingers;
}

static void take_logs(SinoQueue *queue, const SinoCorrectTask *task) {
  (void)queue;
  const size_t total = task->count * sino_binned_pixels(task);
  uint64_t clamped = 0;
#pragma omp parallel for reduction(+ : clamped)
  for (size_t first = 0; first < total; first += PIECE)
    clamped += store(task->transmission + first, SINO_MIN((size_t)PIECE, total - first), true,
                     task->settings.scale, task->attenuation + first);
  task->counts->clamped += clamped;
}

static void survey(SinoQueue *queue, const SinoCorrectTask *task, size_t samples) {
  (void)queue;
  for (size_t sample = 0; sample < samples; sample++) {
    uint32_t signs = sino_signs_of(task, sample);
    for (int sign = 0; sign < SINO_SIGN_COUNT; sign++)
      task->signs[sign] += signs >> sign & 1;
  }
}

const SinoCorrectOps sino_correct_cpu = {add, find_gains, run, take_logs, survey};
