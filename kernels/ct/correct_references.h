/* The arithmetic of darks and flats: their averages, each pixel's gain, and signs of a mix-up. */
#pragma once

#include "ct/correct_spots.h"
#include "device/random.h"

/* Small, since the ratio of one flat to the others has no structure to spare. */
#define SINO_FLAT_MARGIN 0.01f
/* With one flat, a zinger must stand out from the detector's own pattern. */
#define SINO_LONE_FLAT_MARGIN 0.1f

/* Shares of a neighbour's beam. */
#define SINO_WEAK_BEAM 0.2f
#define SINO_WILD_BEAM 3.0f
#define SINO_HOT_DARK 0.25f

SINO_INLINE void sino_average_pixel(const SinoCorrectTask *task, SinoFrameKind kind, size_t pixel) {
  const SinoAverage average = kind == SINO_FRAME_DARK ? task->dark : task->flat;
  float mean = average.mean[pixel], count = average.count[pixel];
  float brightest = kind == SINO_FRAME_FLAT && count > 0 ? task->brightest[pixel] : -INFINITY;
  for (size_t frame = 0; frame < task->count; frame++) {
    float value = sino_pixel_value(task, frame * task->pixels + pixel);
    if (sino_is_number(value)) {
      mean += (value - mean) / ++count;
      brightest = SINO_MAX(brightest, value);
    }
  }
  average.mean[pixel] = mean;
  average.count[pixel] = count;
  if (kind == SINO_FRAME_FLAT)
    task->brightest[pixel] = brightest;
}

/* The neighbours vote. Few need find a pixel weak or hot, since it may be one of a cluster. */
SINO_INLINE bool sino_is_dead(const SinoCorrectTask *task, SinoPlace at, float beam) {
  const SinoBox box = sino_surroundings(task, at);
  const float dark = task->dark.mean[sino_pixel_at(task, at.row, at.column)];
  int voters = 0, weak = 0, wild = 0, hot = 0;
  for (int row = box.top; row <= box.bottom; row++)
    for (int column = box.left; column <= box.right; column++) {
      size_t pixel = sino_pixel_at(task, row, column);
      float other = sino_beam(task, pixel), other_dark = task->dark.mean[pixel];
      if (other <= 0)
        continue;
      float one_count = SINO_MAX(beam, other) > 2 ? 1 : 0;
      voters++;
      weak += beam < SINO_WEAK_BEAM * other && sino_is_beyond_counting(other, beam, one_count);
      wild += beam > SINO_WILD_BEAM * other && sino_is_beyond_counting(beam, other, one_count);
      hot += dark > other_dark + SINO_HOT_DARK * SINO_MAX(other, beam) &&
             sino_is_beyond_counting(dark, other_dark, one_count);
    }
  return 4 * weak > voters || 4 * hot > voters || 4 * wild > 3 * voters;
}

/* Whether a pixel of a flat's image is a spot, where `level` is what it should be. */
SINO_INLINE bool sino_flat_has_spot(const SinoCorrectTask *task, SinoImage image, SinoPlace at,
                                    float level, float margin) {
  size_t pixel = sino_pixel_at(task, at.row, at.column);
  float value = sino_image_value(task, image, 0, pixel) / level;
  float one_count = sino_one_count(1 / sino_beam(task, pixel));
  if (!(level > 0) || !sino_stands_out(value, 1, margin, one_count))
    return false;
  SinoPatch patch;
  sino_gather(task, image, at, sino_surroundings(task, at), 1 / level, &patch);
  return sino_is_spot(value, &patch, margin, one_count);
}

/* A zinger is left out of its pixel's average. In a lone flat it cannot be told from a keen pixel,
 * so the pixel is given up, which is right for both. */
SINO_INLINE void sino_find_gain(const SinoCorrectTask *task, size_t pixel, SinoTally *tally) {
  const SinoCorrectSettings *settings = &task->settings;
  const size_t columns = (size_t)settings->columns;
  const SinoPlace at = {0, (int)(pixel / columns), (int)(pixel % columns)};
  float beam = sino_beam(task, pixel);
  float flats = task->has_flats && settings->removes_zingers ? task->flat.count[pixel] : 0;
  if (beam > 0 && flats > 1 && sino_flat_has_spot(task, SINO_IMAGE_PEAK, at, 1, SINO_FLAT_MARGIN)) {
    beam = sino_beam_without_peak(task, pixel);
    tally->zingers++;
  } else if (beam > 0 && flats == 1 && settings->fills_dead) {
    SinoBox sides = sino_box_around(task, at, 0, 1);
    float level = fminf(sino_beam(task, sino_pixel_at(task, at.row, sides.left)),
                        sino_beam(task, sino_pixel_at(task, at.row, sides.right)));
    if (sino_flat_has_spot(task, SINO_IMAGE_BEAM, at, level, SINO_LONE_FLAT_MARGIN)) {
      beam = 0;
      tally->zingers++;
    }
  }
  bool works = beam > 0 && !(settings->fills_dead && sino_is_dead(task, at, beam));
  task->gain[pixel] = works ? 1 / beam : NAN;
}

/* What one pixel, drawn at random from the cropped views, shows: a bit for each SINO_SIGN. */
SINO_INLINE uint32_t sino_signs_of(const SinoCorrectTask *task, size_t sample) {
  const SinoSampling *sampling = &task->settings.sampling;
  size_t line = sino_random_bits(0, sample) % (task->count * (size_t)task->rows);
  size_t across =
      sino_random_bits(1, sample) % ((size_t)sampling->columns * (size_t)sampling->bin_columns);
  size_t pixel =
      sino_pixel_at(task, (int)(line % (size_t)task->rows), sampling->left + (int)across);
  float value = sino_pixel_value(task, line / (size_t)task->rows * task->pixels + pixel);
  float dark = task->dark.mean[pixel], beam = sino_beam(task, pixel);
  return (uint32_t)(beam < -0.1f * dark) << SINO_SIGN_SWAPPED |
         (uint32_t)(beam <= 0.05f * dark) << SINO_SIGN_UNLIT |
         (uint32_t)(beam < dark) << SINO_SIGN_BRIGHT_DARK |
         (uint32_t)(value < 16 && value < 0.02f * beam && beam > 50) << SINO_SIGN_SMALL |
         (uint32_t)(value > floorf(value)) << SINO_SIGN_FRACTION |
         (uint32_t) !(value - dark > SINO_MIN_TRANSMISSION * beam) << SINO_SIGN_BLACK;
}
