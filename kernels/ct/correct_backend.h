/* What the two backends of correct.h share. */
#pragma once

#include "ct/correct.h"
#include "device/backend.h"
#include "device/quick.h"

#include <float.h>

SINO_BEGIN_DECLS

typedef struct {
  SinoCorrectSettings settings;
  const void *frames;
  size_t count;
  float *means[2];    /* by SinoFrameKind: each pixel's mean, and then each one's count */
  size_t averaged[2]; /* the frames in each */
  uint64_t *clamped;
} SinoCorrectTask;

typedef struct {
  void (*add)(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind);
  void (*run)(SinoQueue *queue, const SinoCorrectTask *task, SinoHalf *attenuation);
} SinoCorrectOps;

extern const SinoCorrectOps sino_correct_cpu, sino_correct_cuda;

SINO_INLINE float sino_pixel_value(const SinoCorrectTask *task, size_t index) {
  return task->settings.type == SINO_PIXEL_U16 ? (float)((const uint16_t *)task->frames)[index]
                                               : ((const float *)task->frames)[index];
}

SINO_INLINE void sino_average_pixel(const SinoCorrectTask *task, SinoFrameKind kind, size_t pixel) {
  float *means = task->means[kind], *counts = means + task->settings.pixels;
  float mean = task->averaged[kind] ? means[pixel] : 0,
        count = task->averaged[kind] ? counts[pixel] : 0;
  for (size_t frame = 0; frame < task->count; frame++) {
    float value = sino_pixel_value(task, frame * task->settings.pixels + pixel);
    if (fabsf(value) <= FLT_MAX)
      mean += (value - mean) / ++count;
  }
  means[pixel] = mean;
  counts[pixel] = count;
}

/* Adds 1 to `*clamped` if the value had to be changed. */
SINO_INLINE float sino_corrected(const SinoCorrectTask *task, size_t frame, size_t pixel,
                                 uint32_t *clamped) {
  const SinoCorrectSettings *settings = &task->settings;
  float value = sino_pixel_value(task, frame * settings->pixels + pixel);
  bool usable = fabsf(value) <= FLT_MAX, dim = false;
  if (!settings->is_attenuation) {
    float dark = task->averaged[SINO_FRAME_DARK] ? task->means[SINO_FRAME_DARK][pixel] : 0;
    float flat =
        task->averaged[SINO_FRAME_FLAT] ? task->means[SINO_FRAME_FLAT][pixel] : settings->flat;
    float transmission = (value - dark) / (flat - dark);
    usable = flat > dark && flat <= FLT_MAX && fabsf(transmission) <= FLT_MAX;
    dim = transmission < SINO_MIN_TRANSMISSION;
    value = -sino_quick_log(dim ? SINO_MIN_TRANSMISSION : transmission);
  }
  value = usable ? value * settings->scale : 0;
  *clamped += !usable || dim || fabsf(value) > SINO_HALF_MAX;
  return SINO_MIN(SINO_MAX(value, -SINO_HALF_MAX), SINO_HALF_MAX);
}

SINO_END_DECLS
