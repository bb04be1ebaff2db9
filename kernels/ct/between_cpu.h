/* Bilinear samples along z with no gathers, for the CPU's upright backprojector and projector.
 *
 * Where a detector stands upright, a line of samples along z lies between the same two lines of
 * data, which are kept with z adjacent. A vector's samples then fall within a window of two vectors
 * of each line. So plain loads blend the lines, and two permutes pick each sample's neighbours.
 * AVX2, AVX-512 and NEON all have such a permute, where NEON has no gather at all. */
#pragma once

#include "device/lanes.h"

enum {
  SINO_BETWEEN_RUN = 128,              /* the most samples in one call */
  SINO_BETWEEN_SLACK = 2 * SINO_LANES, /* finite values that must follow the last line */
  SINO_BETWEEN_MAX_STEP = 2,
};

/* Sample i is at start + i step, kept within 0 to `last`. The step may be negative. */
typedef struct {
  const float *one, *other;
  float one_weight, other_weight;
  float start, step, last;
} SinoBetween;

/* Adds `count` samples to `sums`. The count is a multiple of SINO_LANES. */
__attribute__((always_inline)) static inline void sino_add_between(SinoBetween line, int count,
                                                                   float *restrict sums) {
  int32_t lows[SINO_BETWEEN_RUN];
  float parts[SINO_BETWEEN_RUN];
#pragma omp simd
  for (int i = 0; i < count; i++) {
    float place = SINO_MIN(SINO_MAX(line.start + (float)i * line.step, 0.0f), line.last);
    lows[i] = (int32_t)place;
    parts[i] = place - (float)lows[i];
  }
  const int32_t *least = lows + (line.step < 0 ? SINO_LANES - 1 : 0);
  for (int i = 0; i < count; i += SINO_LANES) {
    const SinoLanes *one = (const SinoLanes *)(line.one + least[i]);
    const SinoLanes *other = (const SinoLanes *)(line.other + least[i]);
    SinoLanes window[] = {line.one_weight * one[0] + line.other_weight * other[0],
                          line.one_weight * one[1] + line.other_weight * other[1]};
    SinoIntLanes picks = *(const SinoIntLanes *)(lows + i) - least[i], nexts = picks + 1;
    SinoLanes low = {0}, high = {0};
    sino_permute(window, &picks, &low);
    sino_permute(window, &nexts, &high);
    *(SinoLanes *)(sums + i) += low + *(const SinoLanes *)(parts + i) * (high - low);
  }
}

/* Writes `rows` x `columns` values across, in strips whose reads and writes stay in the cache. */
static inline void sino_transpose(const float *from, size_t from_pitch, size_t rows, size_t columns,
                                  float *restrict to, size_t to_pitch) {
  const size_t strip = 8;
  for (size_t left = 0; left < columns; left += 16 * strip)
    for (size_t top = 0; top < rows; top += strip)
      for (size_t column = left; column < SINO_MIN(left + 16 * strip, columns); column++)
        for (size_t row = top; row < SINO_MIN(top + strip, rows); row++)
          to[column * to_pitch + row] = from[row * from_pitch + column];
}
