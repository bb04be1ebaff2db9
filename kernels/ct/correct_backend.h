/* What the two backends of correct.h share. The arithmetic is in correct_views.h and
 * correct_references.h. */
#pragma once

#include "ct/correct.h"
#include "device/backend.h"

#include <math.h>

SINO_BEGIN_DECLS

/* What a sampled pixel may show. */
enum {
  SINO_SIGN_SWAPPED,
  SINO_SIGN_UNLIT,
  SINO_SIGN_BRIGHT_DARK,
  SINO_SIGN_SMALL,
  SINO_SIGN_FRACTION,
  SINO_SIGN_BLACK,
  SINO_SIGN_COUNT
};

/* Each pixel's finite values so far. */
typedef struct {
  float *mean, *count;
} SinoAverage;

typedef struct {
  SinoCorrectSettings settings;
  int rows;      /* of a raw frame */
  size_t pixels; /* likewise */
  const void *frames;
  size_t count;

  /* Raw frames, which attenuation does without. */
  SinoAverage dark, flat;
  float *brightest; /* of the flats */
  float *gain;      /* 1 / (flat - dark), or NaN for a dead pixel */
  bool has_flats;

  float *transmission; /* takes the binned views if their phase is to be retrieved; else NULL */
  SinoHalf *attenuation;
  SinoCorrectCounts *counts;
  uint32_t *signs;
} SinoCorrectTask;

typedef struct {
  void (*add)(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind);
  void (*find_gains)(SinoQueue *queue, const SinoCorrectTask *task);
  void (*run)(SinoQueue *queue, const SinoCorrectTask *task);
  void (*take_logs)(SinoQueue *queue, const SinoCorrectTask *task); /* of its transmission */
  void (*survey)(SinoQueue *queue, const SinoCorrectTask *task, size_t samples);
} SinoCorrectOps;

extern const SinoCorrectOps sino_correct_cpu, sino_correct_cuda;

typedef struct {
  uint32_t clamped, repaired, zingers;
} SinoTally;

typedef struct {
  size_t frame;
  int row, column; /* of the raw frame */
} SinoPlace;

SINO_INLINE size_t sino_pixel_at(const SinoCorrectTask *task, int row, int column) {
  return (size_t)row * (size_t)task->settings.columns + (size_t)column;
}

SINO_INLINE size_t sino_binned_pixels(const SinoCorrectTask *task) {
  return (size_t)task->settings.sampling.rows * (size_t)task->settings.sampling.columns;
}

SINO_INLINE float sino_pixel_value(const SinoCorrectTask *task, size_t index) {
  return task->settings.type == SINO_PIXEL_U16 ? (float)((const uint16_t *)task->frames)[index]
                                               : ((const float *)task->frames)[index];
}

/* Finite, and small enough that sums stay so. */
SINO_INLINE bool sino_is_number(float value) {
  return fabsf(value) <= 1e30f;
}

/* A view's transmission, or its attenuation if that is what it holds. */
SINO_INLINE float sino_view_value(const SinoCorrectTask *task, size_t frame, size_t pixel) {
  float value = sino_pixel_value(task, frame * task->pixels + pixel);
  return task->settings.is_attenuation ? value
                                       : (value - task->dark.mean[pixel]) * task->gain[pixel];
}

SINO_END_DECLS
