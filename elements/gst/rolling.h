/* A rolling window, as references to the blocks that came in. Nothing is copied. */
#pragma once

#include "gst/stage.h"

/* Takes a window, whose tag has `first`, `count`, `window` and `is_complete`. */
typedef bool (*SinoWindowFunc)(SinoStage *stage, SinoTag *window, SinoError *error);

typedef struct {
  GQueue blocks;
  uint64_t received, next_end, last_end;
} SinoRolling;

/* Adds a block, and gives each window that ends in it: one for every hop, also while the first
 * window is filling. Hops are placed so that one ends just as that window is full. */
bool sino_rolling_add(SinoRolling *rolling, SinoStage *stage, GstBuffer *block, SinoWindowFunc give,
                      SinoError *error);

/* Gives a last window, if anything came after the one before. With `repeat_partial`, it also gives
 * that one again as complete, if it was not. */
bool sino_rolling_drain(SinoRolling *rolling, SinoStage *stage, bool repeat_partial,
                        SinoWindowFunc give, SinoError *error);

void sino_rolling_clear(SinoRolling *rolling);

/* Copies one DM of a window of series to contiguous device memory. */
bool sino_window_gather(SinoStage *stage, const SinoTag *window, size_t dm_index, float *series,
                        SinoError *error);
