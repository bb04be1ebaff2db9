#include "ct/detect_outline.h"

#include <stdlib.h>
#include <string.h>

enum { SHELL_SAMPLES = 1024, MOST_SMOOTHINGS = 15, CLEAR_DEVIATIONS = 8 };

/* Levels of the smoothed patch. A depth is a difference from the material, made positive. */
typedef struct {
  float sign, material, scatter;
  uint32_t seed; /* the deepest voxel near the peak */
} Levels;

static float depth_at(const SinoPatch *patch, const Levels *levels, uint32_t place) {
  return levels->sign * (patch->smooth[place] - levels->material);
}

static size_t pitch_of(const SinoPatch *patch, int axis) {
  return (size_t)(axis < 1 ? patch->extent[1] : 1) * (size_t)(axis < 2 ? patch->extent[2] : 1);
}

/* A light blur, which leaves a wall of two voxels standing. */
static void smooth_along(SinoPatch *patch, int axis) {
  size_t pitch = pitch_of(patch, axis), span = pitch * (size_t)patch->extent[axis];
  for (size_t group = 0; group < sino_product(patch->extent); group += span)
    for (float *line = patch->smooth + group; line < patch->smooth + group + pitch; line++) {
      float before = line[0];
      for (size_t i = 0; i < span; i += pitch) {
        float here = line[i], after = i + pitch < span ? line[i + pitch] : here;
        line[i] = (before + 4 * here + after) / 6;
        before = here;
      }
    }
}

static int distance_from_peak(const SinoPatch *patch, uint32_t place) {
  SinoSite3 index = sino_index_in(patch->extent, place);
  int distance = 0;
  for (int axis = 0; axis < 3; axis++)
    distance = SINO_MAX(distance, abs(index.at[axis] - patch->peak.at[axis]));
  return distance;
}

/* From a shell around the core, leaving out air and other materials. */
static void measure_material(const SinoPatch *patch, const SinoScale *scale, float around,
                             Levels *levels) {
  float shell[SHELL_SAMPLES];
  size_t voxels = sino_product(patch->extent), count = 0;
  size_t tries = SINO_MIN(voxels, (size_t)4 * SHELL_SAMPLES);
  for (size_t i = 0; i < tries && count < SHELL_SAMPLES; i++) {
    uint32_t place = (uint32_t)(i * 1000003 % voxels); /* a prime, to spread them */
    int beyond = distance_from_peak(patch, place) - scale->half;
    bool is_alike = around == 0 || fabsf(patch->smooth[place] - around) < 0.7f * around;
    if (beyond > 0 && beyond <= scale->face_deep + 2 && is_alike)
      shell[count++] = patch->smooth[place];
  }
  float median = count ? sino_team_median(shell, count, 1) : around;
  levels->material = around == 0 ? 0 : median;
  levels->scatter = sino_team_scatter(shell, count, median);
}

static void find_seed(const SinoPatch *patch, int reach, Levels *levels) {
  const int extent[3] = {2 * reach + 1, 2 * reach + 1, 2 * reach + 1};
  levels->seed = (uint32_t)sino_place_in(patch->extent, patch->peak);
  for (uint32_t i = 0; i < sino_product(extent); i++) {
    SinoSite3 index = sino_site_along(patch->peak, 1, sino_index_in(extent, i));
    for (int axis = 0; axis < 3; axis++)
      index.at[axis] = sino_sat3_within(index.at[axis] - reach, patch->extent[axis] - 1);
    uint32_t place = (uint32_t)sino_place_in(patch->extent, index);
    if (depth_at(patch, levels, place) > depth_at(patch, levels, levels->seed))
      levels->seed = place;
  }
}

/* Smooths no more than it takes for the defect to stand clear of the noise. */
static Levels clear_up(SinoPatch *patch, const SinoScale *scale, float sign, float around) {
  Levels levels = {.sign = sign};
  memcpy(patch->smooth, patch->values, sino_product(patch->extent) * sizeof(float));
  for (int left = SINO_MIN(scale->half * (scale->half + 1) / 2, MOST_SMOOTHINGS);; left--) {
    measure_material(patch, scale, around, &levels);
    find_seed(patch, SINO_MAX(scale->thin_half, 1), &levels);
    if (!left || depth_at(patch, &levels, levels.seed) > CLEAR_DEVIATIONS * levels.scatter)
      return levels;
    for (int axis = 0; axis < 3; axis++)
      smooth_along(patch, axis);
  }
}

/* Lists the voxels deeper than `least` that connect to the seed, and returns their count. */
static size_t flood(SinoPatch *patch, const Levels *levels, float least, bool *is_open) {
  memset(patch->is_taken, 0, sino_product(patch->extent));
  size_t count = 1;
  patch->region[0] = levels->seed;
  patch->is_taken[levels->seed] = true;
  *is_open = false;
  for (size_t i = 0; i < count; i++) {
    SinoSite3 index = sino_index_in(patch->extent, patch->region[i]);
    for (int side = 0; side < 6; side++) {
      int axis = side / 2;
      if (index.at[axis] == (side % 2 ? patch->extent[axis] - 1 : 0)) {
        *is_open = *is_open || axis > 0 || !patch->is_flat;
        continue;
      }
      uint32_t pitch = (uint32_t)pitch_of(patch, axis);
      uint32_t next = side % 2 ? patch->region[i] + pitch : patch->region[i] - pitch;
      if (!patch->is_taken[next] && depth_at(patch, levels, next) > least) {
        patch->is_taken[next] = true;
        patch->region[count++] = next;
      }
    }
  }
  return count;
}

/* The mean of `values` where the region is deeper than its average, away from its blurred rim. */
static float middle_of(const SinoPatch *patch, const Levels *levels, size_t count,
                       const float *values) {
  double average = 0, sum = values[levels->seed], taken = 1;
  for (size_t i = 0; i < count; i++)
    average += depth_at(patch, levels, patch->region[i]) / (double)count;
  for (size_t i = 1; i < count; i++)
    if (depth_at(patch, levels, patch->region[i]) >= average) {
      sum += values[patch->region[i]];
      taken++;
    }
  return (float)(sum / taken) - levels->material;
}

static void measure_region(const SinoPatch *patch, const Levels *levels, size_t count,
                           SinoOutline *outline) {
  int areas[2 * SINO_MAX_PATCH_HALF + 1] = {0}, largest = 0;
  double total = 0;
  for (size_t i = 0; i < count; i++) {
    SinoSite3 index = sino_index_in(patch->extent, patch->region[i]);
    double weight = depth_at(patch, levels, patch->region[i]);
    total += weight;
    for (int axis = 0; axis < 3; axis++)
      outline->centroid[axis] += weight * index.at[axis];
    int area = ++areas[index.at[0]];
    outline->slices += area == 1;
    largest = SINO_MAX(largest, area);
  }
  for (int axis = 0; axis < 3; axis++)
    outline->centroid[axis] /= total;
  outline->diameter =
      patch->is_flat ? sqrt(4 * largest / SINO_PI) : cbrt(6 * (double)count / SINO_PI);
  outline->difference = middle_of(patch, levels, count, patch->values);
}

void sino_outline(SinoPatch *patch, const SinoScale *scale, float sign, float around,
                  SinoOutline *outline) {
  Levels levels = clear_up(patch, scale, sign, around);
  *outline = (SinoOutline){.material = levels.material};
  float depth = depth_at(patch, &levels, levels.seed);
  if (!(depth > 0))
    return;
  size_t count = flood(patch, &levels, depth / 2, &outline->is_open);
  depth = sign * middle_of(patch, &levels, count, patch->smooth);
  count = flood(patch, &levels, depth / 2, &outline->is_open);
  measure_region(patch, &levels, count, outline);
}
