/* The arithmetic of a view's pixel: a cheap test, the repair of what it flags, and the logarithm.
 */
#pragma once

#include "ct/correct_spots.h"
#include "device/quick.h"

#define SINO_ZINGER_MARGIN 0.1f

enum {
  SINO_FILL_REACH = 8,  /* pixels */
  SINO_FEW_COUNTS = 12, /* among which a zero is no surprise */
};

SINO_INLINE bool sino_is_usable(const SinoCorrectTask *task, float value) {
  return sino_is_number(value) & (task->settings.is_attenuation | (value > 0));
}

/* False only for a pixel that sino_repaired() would leave alone, bar the odd zinger whose
 * neighbours on both sides are bright or dead. It has no branches. */
SINO_INLINE bool sino_is_suspect(const SinoCorrectTask *task, float left, float value, float right,
                                 float gain) {
  float one_count = sino_one_count(gain);
  bool is_bright = (int)sino_stands_out(value, left, SINO_ZINGER_MARGIN, one_count) |
                   (int)sino_stands_out(value, right, SINO_ZINGER_MARGIN, one_count);
  bool is_unusable = !sino_is_usable(task, value);
  return is_unusable | (task->settings.removes_zingers & is_bright);
}

typedef struct {
  float sum, weight;
} SinoBlend;

/* The nearest usable pixel in one direction, weighted by its nearness. */
SINO_INLINE SinoBlend sino_nearest(const SinoCorrectTask *task, SinoPlace at, int down,
                                   int across) {
  SinoBlend found = {0, 0};
  for (int step = 1; step <= SINO_FILL_REACH && found.weight == 0; step++) {
    int row = at.row + step * down, column = at.column + step * across;
    if (row < 0 || row >= task->rows || column < 0 || column >= task->settings.columns)
      break;
    float value = sino_view_value(task, at.frame, sino_pixel_at(task, row, column));
    if (sino_is_usable(task, value))
      found.weight = 1 / (float)step, found.sum = value * found.weight;
  }
  return found;
}

/* Interpolates along the row and the column. One that has a pixel on one side only counts for
 * little. NaN if neither has any. */
SINO_INLINE float sino_filled(const SinoCorrectTask *task, SinoPlace at) {
  SinoBlend all = {0, 0};
  for (int down = 0; down < 2; down++) {
    SinoBlend before = sino_nearest(task, at, -down, down - 1);
    SinoBlend after = sino_nearest(task, at, down, 1 - down);
    float trust = before.weight > 0 && after.weight > 0 ? 1 : 1e-4f;
    all.sum += trust * (before.sum + after.sum);
    all.weight += trust * (before.weight + after.weight);
  }
  return all.weight > 0 ? all.sum / all.weight : NAN;
}

/* Whether a pixel with no light is right: most around it have none, or they have so little that
 * leaving out the zeros would bias the average that follows. */
SINO_INLINE bool sino_is_shadow(const SinoCorrectTask *task, SinoPlace at, float one_count) {
  SinoPatch patch;
  sino_gather(task, SINO_IMAGE_VIEW, at, sino_surroundings(task, at), 1, &patch);
  int black = 0;
  float sum = 0;
  for (int i = 0; i < patch.count; i++)
    black += patch.values[i] <= 0, sum += patch.values[i];
  const SinoSampling *sampling = &task->settings.sampling;
  bool is_averaged = sampling->bin_rows * sampling->bin_columns > 1 || task->transmission;
  return 2 * black >= patch.count ||
         (is_averaged && sum < (float)(SINO_FEW_COUNTS * patch.count) * one_count);
}

/* In a thin frame, or on any frame's border, a crack or its tip looks like a zinger. There a zinger
 * must outshine the open beam. */
SINO_INLINE float sino_without_zinger(const SinoCorrectTask *task, SinoPlace at, float value,
                                      float one_count, SinoTally *tally) {
  bool on_border = at.row == 0 || at.row == task->rows - 1 || at.column == 0 ||
                   at.column == task->settings.columns - 1;
  if (on_border && !sino_stands_out(value, 1, SINO_ZINGER_MARGIN, one_count))
    return value;
  SinoPatch patch;
  sino_gather(task, SINO_IMAGE_VIEW, at, sino_surroundings(task, at), 1, &patch);
  if (!sino_is_spot(value, &patch, SINO_ZINGER_MARGIN, one_count))
    return value;
  SinoBox near =
      sino_is_thin(task) ? sino_box_around(task, at, 0, 2) : sino_box_around(task, at, 1, 1);
  sino_gather(task, SINO_IMAGE_VIEW, at, near, 1, &patch);
  tally->zingers += patch.count > 0;
  return patch.count ? sino_median_of_few(patch.values, patch.count) : value;
}

/* A suspect's value, which is always a number. */
SINO_INLINE float sino_repaired(const SinoCorrectTask *task, SinoPlace at, float value, float gain,
                                SinoTally *tally) {
  if (sino_is_usable(task, value))
    return sino_without_zinger(task, at, value, sino_one_count(gain), tally);
  bool is_black = sino_is_number(value);
  if (task->settings.fills_dead && !(is_black && sino_is_shadow(task, at, sino_one_count(gain)))) {
    float filled = sino_filled(task, at);
    if (sino_is_number(filled)) {
      tally->repaired++;
      return filled;
    }
  }
  if (is_black)
    return value;
  tally->clamped++;
  return task->settings.is_attenuation ? 0 : 1;
}

/* What the phase filter takes. One wild pixel must not swamp its transform. */
SINO_INLINE float sino_bounded_transmission(const SinoCorrectTask *task, float binned) {
  float value = task->settings.is_attenuation ? sino_quick_exp(-binned) : binned;
  return SINO_MIN(SINO_MAX(value, -1e3f), 1e3f);
}

/* What is stored. Adds 1 to `*clamped` if it had to be changed. */
SINO_INLINE float sino_stored(float value, bool is_transmission, float scale, uint32_t *clamped) {
  const float least = is_transmission ? SINO_MIN_TRANSMISSION : -INFINITY;
  uint32_t is_dim = value < least;
  float logarithm = sino_quick_log(SINO_MAX(value, SINO_MIN_TRANSMISSION));
  value = (is_transmission ? -logarithm : value) * scale;
  *clamped += is_dim | (uint32_t)(fabsf(value) > SINO_HALF_MAX);
  return SINO_MIN(SINO_MAX(value, -SINO_HALF_MAX), SINO_HALF_MAX);
}
