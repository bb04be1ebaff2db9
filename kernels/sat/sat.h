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

typedef struct {
  uint32_t count, sum, squares;
} SinoSatEntry;

typedef struct {
  size_t rows, columns;  /* of the image */
  float step;            /* best a power of two */
  SinoSatEntry *entries; /* the caller's device memory, of sino_sat_bytes() */
} SinoSat;

/* It may reach beyond the image, and is then cut to fit. */
typedef struct {
  int row, column, rows, columns;
} SinoBox;

/* All are 0 for a box with no values. */
typedef struct {
  float count, mean, variance;
} SinoBoxStatistics;

/* Entry [row][column] sums all that is above and left of it, so there is one more of each. */
SINO_INLINE size_t sino_sat_bytes(size_t rows, size_t columns) {
  return (rows + 1) * (columns + 1) * sizeof(SinoSatEntry);
}

/* Queues the making of the table from `image`, in device memory as [row][column]. */
void sino_sat_build(SinoQueue *queue, const SinoSat *sat, const float *image);

/* Queues the measuring of `count` boxes. Both arrays are device memory. */
void sino_sat_measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                      SinoBoxStatistics *statistics);

SINO_INLINE size_t sino_sat_within(int64_t index, size_t limit) {
  return index < 0 ? 0 : SINO_MIN((size_t)index, limit);
}

/* The same for one box, from inside another kernel. */
SINO_INLINE SinoBoxStatistics sino_sat_box(const SinoSat *sat, SinoBox box) {
  size_t top = sino_sat_within(box.row, sat->rows);
  size_t bottom = sino_sat_within((int64_t)box.row + box.rows, sat->rows);
  size_t left = sino_sat_within(box.column, sat->columns);
  size_t right = sino_sat_within((int64_t)box.column + box.columns, sat->columns);
  const SinoSatEntry *above = sat->entries + top * (sat->columns + 1);
  const SinoSatEntry *below = sat->entries + bottom * (sat->columns + 1);
  SinoSatEntry a = above[left], b = above[right], c = below[left], d = below[right];
  SinoBoxStatistics found = {0, 0, 0};
  uint32_t count = d.count - c.count - b.count + a.count;
  if (bottom <= top || right <= left || !count)
    return found;
  found.count = (float)count;
  found.mean = (float)(int32_t)(d.sum - c.sum - b.sum + a.sum) * sat->step / found.count;
  float square = (float)(d.squares - c.squares - b.squares + a.squares) * sat->step / found.count;
  found.variance = SINO_MAX(square - found.mean * found.mean, 0.0f);
  return found;
}

SINO_END_DECLS
