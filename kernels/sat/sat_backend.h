/* What the two backends of sat.h share. */
#pragma once

#include "device/backend.h"
#include "sat/sat.h"

#include <math.h>

SINO_BEGIN_DECLS

typedef struct {
  void (*build)(SinoQueue *queue, const SinoSat *sat, const float *image);
  void (*measure)(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                  SinoBoxStatistics *statistics);
} SinoSatOps;

extern const SinoSatOps sino_sat_cpu, sino_sat_cuda;

/* After the tables, CUDA keeps a ticket counter and what each tile posts for its rows and columns.
 */
enum { SINO_SAT_TILE = 128, SINO_SAT_TICKET_WORDS = 16 };

SINO_INLINE size_t sino_sat_post_words(size_t rows, size_t columns) {
  size_t tiles = sino_divide_up(rows, SINO_SAT_TILE) * sino_divide_up(columns, SINO_SAT_TILE);
  return SINO_SAT_TICKET_WORDS + tiles * 2 * SINO_SAT_TILE;
}

SINO_INLINE int sino_sat_moments(const SinoSat *sat) {
  return sat->only_sums ? 1 : SINO_MOMENTS;
}

/* There is no addition here for a compiler to fuse, so every processor rounds alike. */
SINO_INLINE uint32_t sino_sat_term(float value, float per_step, SinoMoment moment) {
  float steps = value * per_step, squares = steps * value;
  if (!(fabsf(steps) < 2147483648.0f && squares < 4294967296.0f))
    return 0;
  if (moment == SINO_MOMENT_SUM)
    return (uint32_t)(int32_t)rintf(steps);
  return moment == SINO_MOMENT_COUNT ? 1 : (uint32_t)rintf(squares);
}

SINO_END_DECLS
