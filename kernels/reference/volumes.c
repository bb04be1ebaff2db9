#include "reference/volumes.h"

#include <math.h>

double sino_reference_box_sum(const float *volume, const int extent[3], const int low[3],
                              const int high[3]) {
  double sum = 0;
  for (int z = SINO_MAX(low[0], 0); z < SINO_MIN(high[0], extent[0]); z++)
    for (int y = SINO_MAX(low[1], 0); y < SINO_MIN(high[1], extent[1]); y++)
      for (int x = SINO_MAX(low[2], 0); x < SINO_MIN(high[2], extent[2]); x++) {
        float value = volume[((ptrdiff_t)z * extent[1] + y) * extent[2] + x];
        sum += isfinite(value) ? value : 0;
      }
  return sum;
}
