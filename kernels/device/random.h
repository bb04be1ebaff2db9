/* Random numbers that depend only on a seed and a counter, so that any thread can draw any of them
 * and the result does not depend on how work was divided. */
#pragma once

#include "device/api.h"

#include <math.h>

/* The SplitMix64 finaliser. */
SINO_INLINE uint64_t sino_random_mix(uint64_t value) {
  value = (value ^ value >> 30) * 0xbf58476d1ce4e5b9u;
  value = (value ^ value >> 27) * 0x94d049bb133111ebu;
  return value ^ value >> 31;
}

SINO_INLINE uint64_t sino_random_bits(uint64_t seed, uint64_t counter) {
  return sino_random_mix(sino_random_mix(seed + 1) + counter * 0x9e3779b97f4a7c15u);
}

/* Strictly between 0 and 1. */
SINO_INLINE double sino_random_uniform(uint64_t seed, uint64_t counter) {
  return ((double)(sino_random_bits(seed, counter) >> 12) + 0.5) * 0x1p-52;
}

SINO_INLINE float sino_random_gaussian(uint64_t seed, uint64_t counter) {
  uint64_t bits = sino_random_bits(seed, counter);
  float radius = sqrtf(-2 * logf(((float)(int64_t)(bits >> 24) + 0.5f) * 0x1p-40f));
  return radius * cosf((float)(int32_t)(bits & 0xffffff) * (float)(2 * SINO_PI * 0x1p-24));
}
