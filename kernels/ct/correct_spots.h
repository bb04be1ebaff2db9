/* Tells a lone bright spot from structure and from noise, in views and in flats. */
#pragma once

#include "ct/correct_backend.h"
#include "ct/quantile.h"

enum { SINO_PATCH_PIXELS = 25, SINO_LEAST_PATCH = 4 };

/* Rows and columns, with both ends. */
typedef struct {
  int top, bottom, left, right;
} SinoBox;

/* The values around a pixel. Each was next to the one before it. */
typedef struct {
  float values[SINO_PATCH_PIXELS];
  int count;
} SinoPatch;

typedef enum {
  SINO_IMAGE_VIEW,
  SINO_IMAGE_BEAM, /* the flat less the dark */
  SINO_IMAGE_PEAK, /* the brightest flat over the mean of the others */
} SinoImage;

/* Too few rows to tell a spot from a line. */
SINO_INLINE bool sino_is_thin(const SinoCorrectTask *task) {
  return task->rows < 3;
}

SINO_INLINE SinoBox sino_box_around(const SinoCorrectTask *task, SinoPlace at, int rows,
                                    int columns) {
  SinoBox box = {SINO_MAX(at.row - rows, 0), SINO_MIN(at.row + rows, task->rows - 1),
                 SINO_MAX(at.column - columns, 0),
                 SINO_MIN(at.column + columns, task->settings.columns - 1)};
  return box;
}

/* Five pixels by five, or as many in a thin frame. */
SINO_INLINE SinoBox sino_surroundings(const SinoCorrectTask *task, SinoPlace at) {
  return sino_box_around(task, at, 2, sino_is_thin(task) ? 12 / task->rows : 2);
}

SINO_INLINE float sino_beam(const SinoCorrectTask *task, size_t pixel) {
  return (task->has_flats ? task->flat.mean[pixel] : task->settings.flat) - task->dark.mean[pixel];
}

/* Needs two flats. */
SINO_INLINE float sino_beam_without_peak(const SinoCorrectTask *task, size_t pixel) {
  return sino_beam(task, pixel) -
         (task->brightest[pixel] - task->flat.mean[pixel]) / (task->flat.count[pixel] - 1);
}

SINO_INLINE float sino_image_value(const SinoCorrectTask *task, SinoImage image, size_t frame,
                                   size_t pixel) {
  if (image == SINO_IMAGE_VIEW)
    return sino_view_value(task, frame, pixel);
  if (image == SINO_IMAGE_BEAM)
    return sino_beam(task, pixel);
  return task->flat.count[pixel] < 2 ? NAN
                                     : (task->brightest[pixel] - task->dark.mean[pixel]) /
                                           sino_beam_without_peak(task, pixel);
}

/* The numbers in a box, without the pixel itself, each times `factor`. */
SINO_INLINE void sino_gather(const SinoCorrectTask *task, SinoImage image, SinoPlace at,
                             SinoBox box, float factor, SinoPatch *patch) {
  patch->count = 0;
  for (int row = box.top; row <= box.bottom; row++)
    for (int i = box.left; i <= box.right; i++) {
      int column = (row - box.top) % 2 ? box.left + box.right - i : i;
      float value =
          factor * sino_image_value(task, image, at.frame, sino_pixel_at(task, row, column));
      if (sino_is_number(value) && (row != at.row || column != at.column))
        patch->values[patch->count++] = value;
    }
}

/* One count as a share of the beam, or 0 where the frames seem to be normalised. */
SINO_INLINE float sino_one_count(float gain) {
  return gain < 0.5f ? gain : 0;
}

/* Whether `high` exceeds `low` by five times the noise of counting. */
SINO_INLINE bool sino_is_beyond_counting(float high, float low, float one_count) {
  return (high - low) * (high - low) > 25 * high * one_count;
}

/* Values are shares of the beam. `margin` is a share of the level and of the beam. */
SINO_INLINE bool sino_stands_out(float value, float level, float margin, float one_count) {
  return (value > level + margin * (level + 1)) & sino_is_beyond_counting(value, level, one_count);
}

/* The level is the second brightest neighbour's, so a spot may have two pixels, but not the three
 * of a line's end. The spot must clear it by more than the patch's roughness, which is its noise at
 * any gain, and by more than the level clears the upper quartile, which a slanted line does not. */
SINO_INLINE bool sino_is_spot(float value, const SinoPatch *patch, float margin, float one_count) {
  const int count = patch->count;
  const float *values = patch->values;
  float top = -INFINITY, level = -INFINITY;
  for (int i = 0; i < count; i++) {
    level = SINO_MAX(level, SINO_MIN(top, values[i]));
    top = SINO_MAX(top, values[i]);
  }
  if (count < SINO_LEAST_PATCH || !sino_stands_out(value, level, margin, one_count))
    return false;
  int smooth = 0;
  for (int i = 1; i < count; i++)
    smooth += 4.5f * fabsf(values[i] - values[i - 1]) < value - level;
  int near_level = 0;
  for (int i = 0; i < count; i++)
    near_level += 2 * (level - values[i]) < value - level;
  return 3 * smooth > 2 * (count - 1) && 4 * near_level > count;
}
