/* Summed-area tables: the count, mean and variance of any box of an image, from four reads.
 *
 * Values and their squares are rounded to multiples of `step`, and summed in wrapping 32-bit
 * integers. So a box far from the origin is as exact as one beside it, and the backends agree bit
 * for bit. The table may wrap any number of times, but the sum of squares within one box must stay
 * under 2^32 steps, and the sum under 2^31. A value that is not finite is left out, and so is one
 * that alone is too large. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

/* There is a table for each of these. */
typedef enum { SINO_MOMENT_SUM, SINO_MOMENT_COUNT, SINO_MOMENT_SQUARES, SINO_MOMENTS } SinoMoment;

typedef struct {
  size_t rows, columns; /* of the image */
  float step;           /* best a power of two */
  uint32_t *entries;    /* the caller's device memory, of sino_sat_bytes(), aligned to 16 */
  bool only_sums;       /* makes only the first table, which is enough for sino_sat_total() */
} SinoSat;

/* It may reach beyond the image, and is then cut to fit. */
typedef struct {
  int row, column, rows, columns;
} SinoBox;

/* All are 0 for a box with no values. */
typedef struct {
  float count, mean, variance;
} SinoBoxStatistics;

size_t sino_sat_bytes(size_t rows, size_t columns, bool only_sums);

SINO_INLINE size_t sino_sat_pitch(size_t columns) {
  return sino_round_up(columns, 4);
}

/* An entry sums its own pixel, and all that are neither below nor right of it. */
SINO_INLINE uint32_t *sino_sat_row(const SinoSat *sat, SinoMoment moment, size_t row) {
  return sat->entries + ((size_t)moment * sat->rows + row) * sino_sat_pitch(sat->columns);
}

/* Queues the making of the table from `image`, in device memory as [row][column]. */
void sino_sat_build(SinoQueue *queue, const SinoSat *sat, const float *image);

/* Queues the measuring of `count` boxes. Both arrays are device memory. */
void sino_sat_measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                      SinoBoxStatistics *statistics);

SINO_INLINE size_t sino_sat_within(int64_t index, size_t limit) {
  return index < 0 ? 0 : SINO_MIN((size_t)index, limit);
}

SINO_INLINE uint32_t sino_sat_before(const SinoSat *sat, SinoMoment moment, size_t row,
                                     size_t column) {
  return row && column ? sino_sat_row(sat, moment, row - 1)[column - 1] : 0;
}

/* One moment of one box, in steps, from inside another kernel. */
SINO_INLINE uint32_t sino_sat_total(const SinoSat *sat, SinoMoment moment, SinoBox box) {
  size_t top = sino_sat_within(box.row, sat->rows);
  size_t bottom = sino_sat_within((int64_t)box.row + box.rows, sat->rows);
  size_t left = sino_sat_within(box.column, sat->columns);
  size_t right = sino_sat_within((int64_t)box.column + box.columns, sat->columns);
  if (bottom <= top || right <= left)
    return 0;
  return sino_sat_before(sat, moment, bottom, right) - sino_sat_before(sat, moment, bottom, left) -
         sino_sat_before(sat, moment, top, right) + sino_sat_before(sat, moment, top, left);
}

/* The statistics of one box, likewise. */
SINO_INLINE SinoBoxStatistics sino_sat_box(const SinoSat *sat, SinoBox box) {
  SinoBoxStatistics found = {(float)sino_sat_total(sat, SINO_MOMENT_COUNT, box), 0, 0};
  if (found.count == 0)
    return found;
  found.mean = (float)(int32_t)sino_sat_total(sat, SINO_MOMENT_SUM, box) * sat->step / found.count;
  float square = (float)sino_sat_total(sat, SINO_MOMENT_SQUARES, box) * sat->step / found.count;
  found.variance = SINO_MAX(square - found.mean * found.mean, 0.0f);
  return found;
}

SINO_END_DECLS
