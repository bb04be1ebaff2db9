/* What the two backends of sat3.h share. */
#pragma once

#include "device/backend.h"
#include "device/half.h"
#include "sat/sat3.h"

#include <math.h>

SINO_BEGIN_DECLS

void sino_sat3_cpu(SinoQueue *queue, const SinoSat3 *sat);
void sino_sat3_cuda(SinoQueue *queue, const SinoSat3 *sat);

SINO_INLINE uint32_t sino_sat3_steps(uint32_t bits, float step) {
  float steps = sino_bits_float(bits) / step;
  return fabsf(steps) < 2147483648.0f ? (uint32_t)(int32_t)rintf(steps) : 0;
}

SINO_END_DECLS
