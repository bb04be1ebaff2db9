/* Reduces a window's candidates to one detection for each pulsar.
 *
 * A pulsar shows at neighbouring bins, on several rungs, at many DMs, and at ratios of its
 * frequency. So the most significant candidate is refined, the pulsar's harmonics are cut from the
 * spectrum, and each candidate near them must stand without them. Then the next is taken. */
#pragma once

#include "pulsar/hough.h"
#include "pulsar/refine.h"

SINO_BEGIN_DECLS

/* Writes one DM's series to `series`, in device memory, on the queue that `bands` has. */
typedef bool (*SinoLoadSeries)(void *user, size_t dm_index, float *series, SinoError *error);

typedef struct {
  SinoBands *bands;
  SinoLoadSeries load;
  void *user;
  SinoOrbitBounds bounds;
  bool topocentric;
} SinoSift;

/* Describes a peak of one of a rung's passes. */
SinoCandidate sino_candidate_of(const SinoRung *rung, const SinoPass *pass, const SinoPeak *peak,
                                size_t dm_index);

/* For qsort(): the most significant first. */
int sino_candidate_compare(const void *a, const void *b);

/* Writes at most `capacity` pulsars, the most significant first, and their number to `found`.
 * `candidates` are reordered and overwritten. */
bool sino_sift(const SinoSift *sift, SinoCandidate *candidates, size_t count, SinoPulsar *pulsars,
               size_t capacity, size_t *found, SinoError *error);

SINO_END_DECLS
