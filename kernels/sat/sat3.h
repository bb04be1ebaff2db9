/* Summed-area tables of volumes: the sum of any box from eight reads.
 *
 * As in sat.h, values are rounded to multiples of `step` and summed in wrapping 32-bit integers,
 * and the sum within one box must stay under 2^31 steps. The table is made in place of its volume,
 * and a box of one voxel gives that voxel back, so four bytes a voxel hold both. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  int slices, rows, columns; /* of the volume */
  float step;
  uint32_t *entries; /* the caller's device memory, of sino_sat3_bytes() */
} SinoSat3;

/* From `low` up to, but without, `high`, as slice, row and column. */
typedef struct {
  int low[3], high[3];
} SinoBox3;

/* An entry sums all that comes before it along each axis, so there is one more along each. */
SINO_INLINE size_t sino_sat3_bytes(int slices, int rows, int columns) {
  return ((size_t)slices + 1) * ((size_t)rows + 1) * ((size_t)columns + 1) * sizeof(uint32_t);
}

SINO_INLINE uint32_t *sino_sat3_entry(const SinoSat3 *sat, int slice, int row, int column) {
  size_t line = (size_t)slice * ((size_t)sat->rows + 1) + (size_t)row;
  return sat->entries + line * ((size_t)sat->columns + 1) + (size_t)column;
}

/* Where the bits of a voxel's float go before the table is made. */
SINO_INLINE uint32_t *sino_sat3_voxel(const SinoSat3 *sat, int slice, int row, int column) {
  return sino_sat3_entry(sat, slice + 1, row + 1, column + 1);
}

/* Queues the making of the table from its voxels. The other entries must be 0. A value that is not
 * finite, or is alone too large, counts as 0. */
void sino_sat3_build(SinoQueue *queue, const SinoSat3 *sat);

SINO_INLINE int sino_sat3_within(int index, int limit) {
  return index < 0 ? 0 : SINO_MIN(index, limit);
}

/* For use inside a kernel. What lies beyond the volume counts as 0. */
SINO_INLINE float sino_sat3_sum(const SinoSat3 *sat, SinoBox3 box) {
  int front = sino_sat3_within(box.low[0], sat->slices);
  int back = sino_sat3_within(box.high[0], sat->slices);
  int top = sino_sat3_within(box.low[1], sat->rows);
  int bottom = sino_sat3_within(box.high[1], sat->rows);
  int left = sino_sat3_within(box.low[2], sat->columns);
  int right = sino_sat3_within(box.high[2], sat->columns);
  const uint32_t *a = sino_sat3_entry(sat, front, top, 0),
                 *b = sino_sat3_entry(sat, front, bottom, 0),
                 *c = sino_sat3_entry(sat, back, top, 0),
                 *d = sino_sat3_entry(sat, back, bottom, 0);
  uint32_t sum =
      (d[right] - c[right] - b[right] + a[right]) - (d[left] - c[left] - b[left] + a[left]);
  return (float)(int32_t)sum * sat->step;
}

SINO_END_DECLS
