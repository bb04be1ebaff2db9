/* The natural logarithm and exponential, to a few parts in a million. Unlike libm's, loops over
 * them vectorise. The logarithm takes positive normal numbers. */
#pragma once

#include "device/half.h"

#include <math.h>

SINO_INLINE float sino_quick_log(float x) {
  uint32_t bits = sino_float_bits(x) + (0x3f800000u - 0x3f3504f3u);
  float exponent = (float)((int32_t)(bits >> 23) - 127);
  float mantissa = sino_bits_float((bits & 0x7fffffu) + 0x3f3504f3u); /* within √2 of 1 */
  float z = (mantissa - 1) / (mantissa + 1), z2 = z * z;
  return exponent * 0.69314718f + 2 * z * (1 + z2 * (1 / 3.0f + z2 * (0.2f + z2 * (1 / 7.0f))));
}

SINO_INLINE float sino_quick_exp(float x) {
  float twos = SINO_MIN(SINO_MAX(x * 1.442695f, -125.0f), 125.0f);
  int32_t biased = (int32_t)(twos + 127.5f);
  float r = (twos - (float)(biased - 127)) * 0.69314718f;
  float series = 1 + r * (1 + r * (0.5f + r * (1 / 6.0f + r * (1 / 24.0f + r * (1 / 120.0f)))));
  return series * sino_bits_float((uint32_t)biased << 23);
}
