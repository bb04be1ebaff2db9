/* What lets one header serve both C and CUDA. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* clang-format off */
#ifdef __cplusplus
#define SINO_BEGIN_DECLS extern "C" {
#define SINO_END_DECLS }
#else
#define SINO_BEGIN_DECLS
#define SINO_END_DECLS
#endif
/* clang-format on */

/* A small function that both backends compile. */
#ifdef __CUDACC__
#define SINO_INLINE static inline __host__ __device__
#else
#define SINO_INLINE static inline
#endif

#define SINO_PI 3.14159265358979323846
#define SINO_MIN(a, b) ((a) < (b) ? (a) : (b))
#define SINO_MAX(a, b) ((a) > (b) ? (a) : (b))
#define SINO_COUNT(array) (sizeof(array) / sizeof((array)[0]))

SINO_INLINE size_t sino_divide_up(size_t value, size_t divisor) {
  return (value + divisor - 1) / divisor;
}

SINO_INLINE size_t sino_round_up(size_t value, size_t multiple) {
  return sino_divide_up(value, multiple) * multiple;
}

SINO_INLINE size_t sino_power_of_two_up(size_t value) {
  size_t power = 1;
  while (power < value)
    power *= 2;
  return power;
}
