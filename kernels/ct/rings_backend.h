/* What the two backends of rings.h share.
 *
 * A pixel's level is the trimmed mean of its means over sectors of the arc, so a dense grain that
 * lingers on it is left out. Its stripe is its level less what its row predicts. */
#pragma once

#include "ct/quantile.h"
#include "ct/rings.h"
#include "device/backend.h"
#include "device/team.h"

#include <float.h>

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

typedef struct {
  float above;  /* how far the pixel lies above the line */
  float misfit; /* the distance from it that holds most of the pixels */
} SinoLineFit;

/* Compares a pixel with a line through the `count` pixels that start `from` columns after it.
 * Its height is a median, and so is its slope, of pairs up to `span` apart. Distant pairs make it
 * steady, and near ones keep it true when a stripe lies at the line's end. */
SINO_INLINE SinoLineFit sino_fit_line(const float *levels, int columns, int column, int from,
                                      int count, int span) {
  float values[2 * SINO_RING_REACH + 1], slopes[SINO_RING_REACH * (2 * SINO_RING_REACH + 1)];
  int pairs = 0;
  for (int i = 0; i < count; i++)
    values[i] = levels[SINO_MIN(SINO_MAX(column + from + i, 0), columns - 1)];
  for (int apart = 1; apart <= span; apart++)
    for (int i = apart; i < count; i++)
      slopes[pairs++] = (values[i] - values[i - apart]) / (float)apart;
  float slope = sino_median_of_few(slopes, pairs);
  for (int i = 0; i < count; i++)
    values[i] -= slope * (float)(from + i);
  float height = sino_median_of_few(values, count);
  for (int i = 0; i < count; i++)
    values[i] = fabsf(values[i] - height);
  sino_sort_few(values, count);
  SinoLineFit fit = {levels[column] - height, values[count / 2 + 1]};
  return fit;
}

/* The one nearer to 0, or 0 if they differ in sign. */
SINO_INLINE float sino_agreed(float a, float b) {
  return SINO_MAX(SINO_MIN(a, b), SINO_MIN(SINO_MAX(a, b), 0));
}

/* An edge or a cusp lies on the line from one side, and a curve lies between the lines from the
 * sides and the line from both. So only what all three roughly agree on is surely a stripe. A
 * steadier line may change that by `limit`. Where it fits badly, an edge is near, and the result
 * is 0 unless the stripe is far above the limit. */
SINO_INLINE float sino_stripe(const float *levels, int columns, int column, float limit) {
  const int width = 2 * SINO_RING_REACH + 1;
  float left = sino_fit_line(levels, columns, column, -SINO_RING_SIDE, SINO_RING_SIDE, 1).above;
  float right = sino_fit_line(levels, columns, column, 1, SINO_RING_SIDE, 1).above;
  float both = sino_fit_line(levels, columns, column, -SINO_RING_REACH, width, 1).above;
  SinoLineFit steady = sino_fit_line(levels, columns, column, -SINO_RING_REACH, width, width - 1);
  float sure = sino_agreed(both, 2 * sino_agreed(left, right));
  float stripe = sure + SINO_MIN(SINO_MAX(steady.above - sure, -limit), limit);
  float trust = 2.5f - 4 * steady.misfit / (limit + 0.3f * fabsf(stripe) + FLT_MIN);
  float plain = fabsf(sino_agreed(both, sino_agreed(left, right))) > 1.5f * limit ? sure : 0;
  return plain + (stripe - plain) * SINO_MIN(SINO_MAX(trust, 0), 1);
}

/* A team does one row. The row's roughness shows how large the stripes of ordinary pixels are. A
 * second difference scatters √6 times as much as they do. */
SINO_INLINE void sino_find_stripes(const SinoRingsTask *task, size_t row) {
  const size_t columns = task->columns;
  const float *levels = task->levels + row * columns;
  float *offsets = task->offsets + row * columns;
  SINO_SHARE(i, columns) {
    offsets[i] = levels[i - (i > 0)] - 2 * levels[i] + levels[i + (i + 1 < columns)];
  }
  sino_team_wait();
  const float limit = 2.5f * sino_team_scatter(offsets, columns, 0) / sqrtf(6);
  SINO_SHARE(i, columns) {
    offsets[i] = task->strength * sino_stripe(levels, (int)columns, (int)i, limit);
  }
}

SINO_END_DECLS
