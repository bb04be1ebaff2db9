/* IEEE half floats on the host. The conversions have no branches, so loops over them vectorise
 * with compilers that lack _Float16. */
#pragma once

#include "device/api.h"

#include <string.h>

typedef uint16_t SinoHalf;

#define SINO_HALF_MAX 65504.0f

SINO_INLINE uint32_t sino_float_bits(float value) {
  uint32_t bits;
  memcpy(&bits, &value, sizeof bits);
  return bits;
}

SINO_INLINE float sino_bits_float(uint32_t bits) {
  float value;
  memcpy(&value, &bits, sizeof value);
  return value;
}

/* Rounds to nearest even. Values beyond the range, and NaN, become the largest finite half. */
static inline SinoHalf sino_half_from_float(float value) {
  const uint32_t smallest_normal = 113u << 23, rebias = 112u << 23;
  uint32_t bits = sino_float_bits(value);
  uint32_t size = SINO_MIN(bits & 0x7fffffffu, sino_float_bits(SINO_HALF_MAX));
  uint32_t normal = (size - rebias + 0xfffu + ((size >> 13) & 1u)) >> 13;
  /* Beside 0.5, a float's last place is a subnormal half's last place. */
  uint32_t subnormal = sino_float_bits(sino_bits_float(size) + 0.5f) - sino_float_bits(0.5f);
  return (SinoHalf)((bits >> 16 & 0x8000u) | (size < smallest_normal ? subnormal : normal));
}

/* Exact for every finite half. */
static inline float sino_half_to_float(SinoHalf half) {
  int32_t size = half & 0x7fff;
  uint32_t normal = ((uint32_t)size << 13) + (112u << 23);
  uint32_t subnormal = sino_float_bits((float)size * 0x1p-24f);
  return sino_bits_float((uint32_t)(half & 0x8000u) << 16 | (size < 0x400 ? subnormal : normal));
}

/* The same, on either backend. */
SINO_INLINE float sino_half_value(SinoHalf half) {
#ifdef __CUDA_ARCH__
  float value;
  asm("cvt.f32.f16 %0, %1;" : "=f"(value) : "h"(half));
  return value;
#else
  return sino_half_to_float(half);
#endif
}

/* And sino_half_from_float(), for values within range. */
SINO_INLINE SinoHalf sino_half_nearest(float value) {
#ifdef __CUDA_ARCH__
  SinoHalf half;
  asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(value));
  return half;
#else
  return sino_half_from_float(value);
#endif
}
