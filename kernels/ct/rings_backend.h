/* What the two backends of rings.h share.
 *
 * A pixel's level is the trimmed mean of its means over sectors of the arc, so a dense grain that
 * lingers on it is left out. Its stripe is its level less what its row predicts. */
#pragma once

#include "ct/quantile.h"
#include "ct/rings.h"
#include "device/backend.h"
#include "device/team.h"

SINO_BEGIN_DECLS

enum {
  SINO_SECTORS = 16,
  SINO_TRIMMED_SECTORS = 3, /* at each end */
  SINO_RING_SIDE = 8,       /* pixels in a line that predicts from one side */
  SINO_RING_REACH = 5,      /* pixels to each side in the line that predicts from both */
};

typedef struct {
  const SinoHalf *const *frames; /* device memory, in order of angle */
  size_t count;                  /* at least one for each sector */
  size_t rows, columns;
  float strength;
  float *levels, *offsets;
} SinoRingsTask;

typedef struct {
  void (*run)(SinoQueue *queue, const SinoRingsTask *task);
} SinoRingsOps;

extern const SinoRingsOps sino_rings_cpu, sino_rings_cuda;

SINO_INLINE size_t sino_sector_start(const SinoRingsTask *task, int sector) {
  return task->count * (size_t)sector / SINO_SECTORS;
}

SINO_INLINE float sino_trimmed_mean(float *sectors) {
  float sum = 0;
  sino_sort_few(sectors, SINO_SECTORS);
  for (int i = SINO_TRIMMED_SECTORS; i < SINO_SECTORS - SINO_TRIMMED_SECTORS; i++)
    sum += sectors[i];
  return sum / (SINO_SECTORS - 2 * SINO_TRIMMED_SECTORS);
}

/* How far a pixel lies above a line through the `count` pixels that start `from` columns after it.
 * The line's slope and height are medians. */
SINO_INLINE float sino_above_line(const float *levels, int columns, int column, int from,
                                  int count) {
  float values[2 * SINO_RING_REACH + 1], steps[2 * SINO_RING_REACH];
  for (int i = 0; i < count; i++)
    values[i] = levels[SINO_MIN(SINO_MAX(column + from + i, 0), columns - 1)];
  for (int i = 1; i < count; i++)
    steps[i - 1] = values[i] - values[i - 1];
  float slope = sino_median_of_few(steps, count - 1);
  for (int i = 0; i < count; i++)
    values[i] -= slope * (float)(from + i);
  return levels[column] - sino_median_of_few(values, count);
}

/* The one nearer to 0, or 0 if they differ in sign. */
SINO_INLINE float sino_agreed(float a, float b) {
  return SINO_MAX(SINO_MIN(a, b), SINO_MIN(SINO_MAX(a, b), 0));
}

/* A team does one row. An edge or a cusp lies on the line from one side, and a curve lies between
 * the lines from the sides and the line from both. So only what all three lines roughly agree on is
 * surely a stripe. The rest is believed as far as the row's scatter, which is the stripes of every
 * pixel.
 */
SINO_INLINE void sino_find_stripes(const SinoRingsTask *task, size_t row) {
  const int columns = (int)task->columns;
  const float *levels = task->levels + row * task->columns;
  float *offsets = task->offsets + row * task->columns;
  SINO_SHARE(i, task->columns) {
    offsets[i] =
        sino_above_line(levels, columns, (int)i, -SINO_RING_REACH, 2 * SINO_RING_REACH + 1);
  }
  sino_team_wait();
  const float limit = 3 * sino_team_scatter(offsets, task->columns, 0);
  SINO_SHARE(i, task->columns) {
    float left = sino_above_line(levels, columns, (int)i, -SINO_RING_SIDE, SINO_RING_SIDE);
    float right = sino_above_line(levels, columns, (int)i, 1, SINO_RING_SIDE);
    float sure = sino_agreed(offsets[i], 1.5f * sino_agreed(left, right)), rest = offsets[i] - sure;
    offsets[i] = task->strength * (sure + SINO_MIN(SINO_MAX(rest, -limit), limit));
  }
}

SINO_END_DECLS
