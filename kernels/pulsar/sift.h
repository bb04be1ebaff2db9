/* Reduces a window's candidates to one detection for each pulsar.
 *
 * A pulsar shows at neighbouring bins, on several rungs, at many DMs, and at ratios of its
 * frequency. So the most significant candidate is refined, the pulsar's harmonics are taken from
 * the spectrum, and each candidate near them must stand without them. Then the next is taken. Last,
 * the faint candidates that remain are climbed, and those that become significant are sifted in the
 * same way. Then each signal's DM is fitted, and interference is set aside. */
#pragma once

#include "pulsar/climb.h"
#include "pulsar/hough.h"
#include "pulsar/verdict.h"

SINO_BEGIN_DECLS

/* Writes one DM's series to `series`, in device memory, on the queue that `bands` has. */
typedef bool (*SinoLoadSeries)(void *user, size_t dm_index, float *series, SinoError *error);

typedef struct {
  SinoBands *bands;
  SinoClimb *climb; /* NULL to leave the faint candidates */
  SinoLoadSeries load;
  void *user;
  const SinoSearchBounds *bounds;
  bool topocentric;
  /* Needed only with SINO_DM_FIT_FEWEST_TRIALS or more. */
  const SinoBand *band;
  const double *dms;
  SinoCleaning cleaning;
  size_t dm_count; /* that can be loaded, if that is fewer than the bounds count as trials; or 0 */
} SinoSift;

enum { SINO_MAX_PULSARS = 64, SINO_NEAR_MISSES = 20 };

typedef struct {
  SinoCandidate candidate;
  double dm;        /* as fitted, or NaN */
  SinoDoubt reason; /* why it was set aside, if it was significant */
} SinoMiss;

/* Both lists have the most significant first. */
typedef struct {
  SinoPulsar pulsars[SINO_MAX_PULSARS];
  SinoMiss misses[SINO_MAX_PULSARS + SINO_NEAR_MISSES];
  size_t found, missed, climbed;
  size_t set_aside; /* the first misses: significant, but taken for interference */
} SinoSifted;

/* For qsort(): the most significant first. */
int sino_candidate_compare(const void *a, const void *b);

/* `candidates` are reordered and overwritten. */
bool sino_sift(const SinoSift *sift, SinoCandidate *candidates, size_t count, SinoSifted *result,
               SinoError *error);

SINO_END_DECLS
