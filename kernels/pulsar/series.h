/* How a window of dedispersed series is kept: perhaps downsampled, and perhaps in 8 bits. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

/* In 8 bits, a step is a sixteenth of the noise. That adds 0.03% to its power, and clips at 8 σ. */
#define SINO_SERIES_STEPS 16.0f

typedef struct {
  size_t downsample;
  size_t sample_bytes; /* 4 for float32, or 1 */
} SinoSeriesFormat;

/* Adds each `downsample` samples into one of unit noise. `count` is of the samples written. Both
 * pointers are device memory. */
bool sino_series_pack(SinoQueue *queue, SinoSeriesFormat format, const float *samples, size_t count,
                      void *packed, SinoError *error);

/* A window's share of one block of [DM][sample]. */
typedef struct {
  const void *block; /* device memory */
  size_t pitch;      /* samples for each DM */
  size_t skip, count;
  size_t place; /* in the window */
} SinoSeriesPart;

/* Writes one DM of a window as contiguous floats. `parts` and `series` are device memory. */
bool sino_series_gather(SinoQueue *queue, SinoSeriesFormat format, const SinoSeriesPart *parts,
                        size_t part_count, size_t dm_index, float *series, SinoError *error);

SINO_END_DECLS
