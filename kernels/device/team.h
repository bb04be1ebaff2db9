/* Lets both backends run the same loop. A team is a one-dimensional CUDA block of whole warps, or
 * one CPU thread. Private to the kernel library.
 *
 * Every member must make each call below. All get the same answer, and afterwards see what the
 * others wrote before it. */
#pragma once

#include "device/half.h"

#include <math.h>

#ifdef __CUDA_ARCH__
#define SINO_MEMBER ((size_t)threadIdx.x)
#define SINO_MEMBERS ((size_t)blockDim.x)
#else
#define SINO_MEMBER ((size_t)0)
#define SINO_MEMBERS ((size_t)1)
#endif

/* Shares out the indices below `count`, the same way each time. */
#define SINO_SHARE(i, count) for (size_t i = SINO_MEMBER; (i) < (count); (i) += SINO_MEMBERS)

/* Goes before a loop that adds to the named floats, so that the CPU may vectorise it. */
#ifdef __CUDACC__
#define SINO_ADDING(...)
#else
#define SINO_PRAGMA(text) _Pragma(#text)
#define SINO_ADDING(...) SINO_PRAGMA(omp simd reduction(+ : __VA_ARGS__))
#endif

SINO_INLINE void sino_team_wait(void) {
#ifdef __CUDA_ARCH__
  __syncthreads();
#endif
}

SINO_INLINE float sino_team_sum(float value) {
#ifdef __CUDA_ARCH__
  __shared__ float warps[32];
  for (int step = 16; step; step /= 2)
    value += __shfl_xor_sync(0xffffffffu, value, step);
  if (threadIdx.x % 32 == 0)
    warps[threadIdx.x / 32] = value;
  __syncthreads();
  value = 0;
  for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
    value += warps[warp];
  __syncthreads();
#endif
  return value;
}

SINO_INLINE uint32_t sino_team_max(uint32_t value) {
#ifdef __CUDA_ARCH__
  __shared__ uint32_t warps[32];
  for (int step = 16; step; step /= 2)
    value = max(value, __shfl_xor_sync(0xffffffffu, value, step));
  if (threadIdx.x % 32 == 0)
    warps[threadIdx.x / 32] = value;
  __syncthreads();
  for (unsigned warp = 0; warp < blockDim.x / 32; warp++)
    value = max(value, warps[warp]);
  __syncthreads();
#endif
  return value;
}

/* The float that has `rank` bit patterns below it. */
SINO_INLINE float sino_float_of_rank(uint32_t rank) {
  return sino_bits_float(rank >> 31 ? rank ^ 0x80000000u : ~rank);
}

/* The lower median of the values that are not NaN, or if `distance`, of their distances from
 * `origin`. It is 0 if there are none. Bisecting on the answer's bits needs no sorting. */
SINO_INLINE float sino_team_middle(const float *values, size_t count, size_t stride, bool distance,
                                   float origin) {
  uint32_t mine = 0, rank = 0;
  SINO_SHARE(i, count) {
    mine += isnan(values[i * stride]) ? 0u : 1u;
  }
  float present = sino_team_sum((float)mine);
  if (present == 0)
    return 0;
  for (uint32_t bit = 0x80000000u; bit; bit /= 2) {
    float trial = sino_float_of_rank(rank | bit);
    mine = 0;
    SINO_SHARE(i, count) {
      mine += (distance ? fabsf(values[i * stride] - origin) : values[i * stride]) < trial;
    }
    if (2 * sino_team_sum((float)mine) < present && !isnan(trial))
      rank |= bit;
  }
  return sino_float_of_rank(rank);
}

SINO_INLINE float sino_team_median(const float *values, size_t count, size_t stride) {
  return sino_team_middle(values, count, stride, false, 0);
}

/* The standard deviation about `median`, as if outliers were not there. */
SINO_INLINE float sino_team_scatter(const float *values, size_t count, float median) {
  return 1.4826f * sino_team_middle(values, count, 1, true, median);
}
