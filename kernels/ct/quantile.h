/* Order statistics of a few values, for both backends. Private to the kernel library. */
#pragma once

#include "device/api.h"

SINO_INLINE void sino_sort_few(float *values, int count) {
  for (int i = 1; i < count; i++) {
    float value = values[i];
    for (int j = 0; j < i; j++) { /* no branch depends on the data */
      float lower = SINO_MIN(values[j], value);
      value = SINO_MAX(values[j], value);
      values[j] = lower;
    }
    values[i] = value;
  }
}

/* Sorts the values, of which there must be at least one. */
SINO_INLINE float sino_median_of_few(float *values, int count) {
  sino_sort_few(values, count);
  return 0.5f * (values[(count - 1) / 2] + values[count / 2]);
}
