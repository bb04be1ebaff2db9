/* The sinusoidal Hough transform: sums a dynamic power spectrum along every template of a bank,
 * at every bin, and keeps the peaks. The four-dimensional space is never stored. */
#pragma once

#include "pulsar/bank.h"

SINO_BEGIN_DECLS

enum { SINO_HOUGH_MAX_ROWS = 1024, SINO_HOUGH_MAX_HARMONICS = 32 };

/* Harmonic h of H is read at bin round(b h / H), where b is the track's bin. Bins outside the
 * spectrum count as 0. */
typedef struct {
  int harmonics;
  size_t first_bin, end_bin; /* the range of a */
  float threshold;           /* 0 or more */
  size_t separation;         /* a peak is the strongest within this many bins */
} SinoHoughQuery;

typedef struct {
  uint32_t bin;   /* a */
  uint32_t track; /* the best template at that bin, as an index into the bank */
  float sum;      /* added up in float32 */
} SinoPeak;

typedef struct SinoHough SinoHough;

/* The plan copies what it needs of `bank`. */
SinoHough *sino_hough_create(SinoQueue *queue, const SinoBank *bank, size_t rows, SinoError *error);
void sino_hough_destroy(SinoHough *hough);

/* Estimates of the device memory that a plan holds, and of the workspace that any plan uses. */
size_t sino_hough_plan_bytes(size_t templates, size_t rows);
size_t sino_hough_workspace_bytes(void);

/* Writes, for each row, the distance from `a` at which the plan reads template `track`. Tracks are
 * built from shared straight pieces, and follow their sinusoids within 0.45 bins rms. */
void sino_hough_track(const SinoHough *hough, size_t track, int32_t *offsets);

/* Finds the tracks whose sum exceeds the query's threshold.
 *
 * Writes the strongest `capacity` of them to `peaks`, strongest first, and how many it wrote to
 * `found`. It waits for the queue. */
bool sino_hough_search(SinoHough *hough, const SinoDps *dps, const SinoHoughQuery *query,
                       SinoPeak *peaks, size_t capacity, size_t *found, SinoError *error);

/* Replaces each peak's sum with that of `dps` along its track. It waits for the queue. */
bool sino_hough_rescore(SinoHough *hough, const SinoDps *dps, int harmonics, SinoPeak *peaks,
                        size_t count, SinoError *error);

SINO_END_DECLS
