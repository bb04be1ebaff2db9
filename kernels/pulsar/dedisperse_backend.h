/* What the two backends of dedisperse.h share. Each of its stages sums delayed rows. */
#pragma once

#include "device/backend.h"

SINO_BEGIN_DECLS

enum {
  SINO_BUNDLE_WIDTH = 8,
  SINO_ROW_TAIL = 1024 /* samples after a row that may be read. A ring repeats its first there */
};

/* A few outputs that sum the same rows. Its delays are [input][the stage's width]. */
typedef struct {
  uint32_t first_input, inputs, first_output, outputs;
  size_t first_delay;
} SinoBundle;

typedef struct {
  SinoBundle *bundles;
  uint32_t *delays;
  size_t bundle_count, delay_count;
  size_t width;       /* 1 or SINO_BUNDLE_WIDTH */
  size_t output_step; /* in rows, within a bundle */
} SinoDelayStage;

/* Output t sums each input's sample `first` + t + delay, masked by `wrap`. All pointers are device
 * memory, and pitches are in samples. */
typedef struct {
  SinoDelayStage stage;
  const float *inputs;
  size_t input_pitch;
  uint32_t first, wrap;
  float *outputs;
  size_t output_pitch, samples;
  float scale;
} SinoDelayedSums;

void sino_dedisperse_cpu(SinoQueue *queue, const SinoDelayedSums *task);
void sino_dedisperse_cuda(SinoQueue *queue, const SinoDelayedSums *task);

SINO_END_DECLS
