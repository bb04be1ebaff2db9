/* The CPU's vectors, for loops that the compiler does not vectorise well by itself.
 *
 * They are as wide as AVX2's registers on x86-64, and else as NEON's. GCC keeps a vector that is
 * wider than a register on the stack. */
#pragma once

#include "device/api.h"

#ifdef __aarch64__
#include <arm_neon.h>
#endif

#ifdef __x86_64__
enum { SINO_LANES = 8 };
#else
enum { SINO_LANES = 4 };
#endif

/* Any floats or integers may be read as these, at any alignment. */
typedef float SinoLanes __attribute__((vector_size(4 * SINO_LANES), aligned(4), may_alias));
typedef int32_t SinoIntLanes __attribute__((vector_size(4 * SINO_LANES), aligned(4), may_alias));

/* Sets each lane of `picked` to the float at that lane's pick, within two vectors. A pick beyond
 * them gives one of their floats, or 0. */
__attribute__((always_inline)) static inline void
sino_permute(const SinoLanes *two, const SinoIntLanes *picks, SinoLanes *picked) {
#if defined(__aarch64__) /* where GCC would take the lanes one by one */
  uint8x16x2_t table = {{(uint8x16_t)two[0], (uint8x16_t)two[1]}};
  *picked = (SinoLanes)vqtbl2q_u8(table, (uint8x16_t)(*picks * 0x04040404 + 0x03020100));
#elif defined(__clang__) /* which has no permute by a variable */
  for (int lane = 0; lane < SINO_LANES; lane++)
    (*picked)[lane] = ((const float *)two)[(*picks)[lane] % (2 * SINO_LANES)];
#else
  *picked = __builtin_shuffle(two[0], two[1], *picks);
#endif
}
