#include "ct/detect_axis.h"

#include <stdlib.h>

/* At the largest scale, a column of 39 by 39 by 129 voxels fits a patch. */
enum { RIM_VOXELS = 3, REACH_SLICES = 64, MOST_SLICES = 2 * REACH_SLICES + 1, LEAST_SLICES = 6 };

/* Three slices whose mean is further than this from the median hold another defect. */
static const float OUTLYING_DEVIATIONS = 4;

SinoBox3 sino_axis_column(SinoSite3 site, const SinoScale *scale, int slices) {
  SinoBox3 box = sino_cube(site, scale->half + RIM_VOXELS);
  box.low[0] = SINO_MAX(site.at[0] - REACH_SLICES, 0);
  box.high[0] = SINO_MIN(site.at[0] + REACH_SLICES + 1, slices);
  return box;
}

/* Of a disc with its rim, in one slice. It is NaN where the rim is of another material. */
static float disc_contrast(const SinoPatch *patch, int half, int slice, float around) {
  float sums[2] = {0, 0}, counts[2] = {0, 0};
  for (SinoSite3 site = {{slice, 0, 0}}; site.at[1] < patch->extent[1]; site.at[1]++)
    for (site.at[2] = 0; site.at[2] < patch->extent[2]; site.at[2]++) {
      double beyond =
          hypot(site.at[1] - patch->peak.at[1], site.at[2] - patch->peak.at[2]) - half - 0.5;
      if (beyond < RIM_VOXELS) {
        sums[beyond > 0] += patch->values[sino_place_in(patch->extent, site)];
        counts[beyond > 0]++;
      }
    }
  float rim = sums[1] / counts[1];
  return around == 0 || fabsf(rim - around) < 0.7f * around ? sums[0] / counts[0] - rim : NAN;
}

/* Takes away the median, which it returns, and turns other defects into NaN. */
static float centre(float *contrasts, size_t count) {
  float median = sino_team_median(contrasts, count, 1);
  float limit = OUTLYING_DEVIATIONS * sqrtf(3) * sino_team_scatter(contrasts, count, median);
  bool is_defect[MOST_SLICES] = {false};
  for (size_t i = 2; i < count; i++)
    if (fabsf(contrasts[i - 2] + contrasts[i - 1] + contrasts[i] - 3 * median) > limit)
      is_defect[i - 2] = is_defect[i - 1] = is_defect[i] = true;
  for (size_t i = 0; i < count; i++)
    contrasts[i] = is_defect[i] ? NAN : contrasts[i] - median;
  return median;
}

/* That of a mean of `deep` slices, or 0 from too few. Neighbours may share a detector row. */
static float scatter_of_mean(const float *contrasts, size_t count, float deep) {
  float squares = 0, products = 0, taken = 0;
  for (size_t i = 0; i < count; i++) {
    if (isnan(contrasts[i]))
      continue;
    taken++;
    squares += contrasts[i] * contrasts[i];
    products += i && !isnan(contrasts[i - 1]) ? contrasts[i] * contrasts[i - 1] : 0;
  }
  float variance = (squares + 2 * (1 - 1 / deep) * fmaxf(products, 0)) / deep;
  return taken < LEAST_SLICES ? 0 : sqrtf(variance / (taken - 1));
}

float sino_axis_deviations(const SinoPatch *patch, const SinoScale *scale, float sign,
                           float around) {
  float others[MOST_SLICES], sum = 0, deep = 0;
  size_t count = (size_t)patch->extent[0];
  for (int slice = 0; slice < patch->extent[0]; slice++) {
    int distance = abs(slice - patch->peak.at[0]);
    if (distance <= SINO_MAX(scale->thin_half, 1)) {
      sum += disc_contrast(patch, scale->half, slice, 0);
      deep++;
    }
    others[slice] = distance > scale->half ? disc_contrast(patch, scale->half, slice, around) : NAN;
  }
  float height = sign * (sum / deep - centre(others, count));
  float scatter = scatter_of_mean(others, count, deep);
  return scatter > 0 ? height / scatter : INFINITY;
}
