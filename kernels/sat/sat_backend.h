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

/* There is no addition here for a compiler to fuse, so every processor rounds alike. */
SINO_INLINE SinoSatEntry sino_sat_entry(float value, float step) {
  float steps = value / step, squares = steps * value;
  SinoSatEntry entry = {0, 0, 0};
  if (fabsf(steps) < 2147483648.0f && squares < 4294967296.0f) {
    entry.count = 1;
    entry.sum = (uint32_t)(int32_t)rintf(steps);
    entry.squares = (uint32_t)rintf(squares);
  }
  return entry;
}

SINO_INLINE SinoSatEntry sino_sat_add(SinoSatEntry a, SinoSatEntry b) {
  SinoSatEntry sum = {a.count + b.count, a.sum + b.sum, a.squares + b.squares};
  return sum;
}

SINO_END_DECLS
