/* The candidates that the Hough transform alone cannot make significant. */
#include "pulsar/sifter.h"
#include "pulsar/significance.h"

#include <math.h>
#include <stdlib.h>

void sino_sifter_weigh(const SinoSifter *sifter, const double *powers, int count,
                       SinoCandidate *candidate) {
  const SinoSift *sift = sifter->sift;
  const SinoSearchBounds *bounds = sift->bounds;
  int most = SINO_MIN(bounds->harmonics, SINO_CLIMB_MAX_HARMONICS);
  double sum = 0, bin_hz = sino_bands_view(sift->bands).bin_hz, sums_tried = 1 + ceil(log2(most));
  for (int harmonics = 1; sift->climb && harmonics <= SINO_MIN(count, most); harmonics++) {
    sum +=
        sino_spectrum_fair_power(powers[harmonics - 1], harmonics * candidate->orbit.f0_hz, bin_hz);
    if (harmonics != most && (harmonics & (harmonics - 1)))
      continue;
    double log_expected = sino_log_chance(sum, harmonics) +
                          log(sums_tried * (double)bounds->dm_count / SINO_CLIMB_SHARE);
    if (log_expected < candidate->log_expected) /* the trials take a while to count */
      log_expected += sino_climb_log_trials(sift->climb, bounds->spin_low_hz, bounds->spin_high_hz,
                                            harmonics, sum);
    if (log_expected < candidate->log_expected)
      *candidate = (SinoCandidate){candidate->orbit, candidate->dm_index, 1,
                                   harmonics,        sum - harmonics,     log_expected};
  }
}

/* Leaves the candidates that no known signal comes near. */
static size_t keep_clear(SinoSifter *sifter, SinoCandidate *candidates, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (!sino_sifter_list_zaps(sifter, 0, &candidates[i], 2))
      candidates[kept++] = candidates[i];
  return kept;
}

static bool climb_dm(SinoSifter *sifter, SinoCandidate *candidates, size_t count,
                     SinoError *error) {
  const SinoSift *sift = sifter->sift;
  SinoClimber *climbers = sino_calloc(count, sizeof *climbers, error);
  if (!climbers)
    return false;
  for (size_t i = 0; i < count; i++) /* a second harmonic nearly always helps */
    climbers[i] =
        (SinoClimber){candidates[i].orbit, candidates[i].rows,
                      SINO_MIN(SINO_MAX(candidates[i].harmonics, 2), sift->bounds->harmonics)};
  bool ok = sino_sifter_load(sifter, candidates->dm_index, error) &&
            sino_climb_run(sift->climb, sift->bands, climbers, count, error);
#pragma omp parallel for
  for (size_t i = 0; i < count; i++) {
    double powers[SINO_CLIMB_MAX_HARMONICS];
    for (int h = 0; h < SINO_CLIMB_MAX_HARMONICS; h++)
      powers[h] = climbers[i].powers[h];
    candidates[i].orbit = climbers[i].orbit;
    candidates[i].log_expected = INFINITY;
    sino_sifter_weigh(sifter, powers, climbers[i].harmonics, &candidates[i]);
  }
  free(climbers);
  return ok;
}

bool sino_sifter_climb(SinoSifter *sifter, SinoCandidate *candidates, size_t *count,
                       SinoError *error) {
  size_t clear = keep_clear(sifter, candidates, *count), climbable = 0;
  for (size_t i = 0; i < clear && climbable < 2 * sifter->sift->bounds->candidates; i++)
    if (candidates[i].harmonics <= SINO_CLIMB_MAX_HARMONICS &&
        candidates[i].rows * (size_t)SINO_MAX(candidates[i].harmonics, 2) <= SINO_CLIMB_MAX_TERMS)
      candidates[climbable++] = candidates[i];
  *count = sifter->result->climbed = climbable;

  qsort(candidates, climbable, sizeof *candidates, sino_candidate_compare_dms);
  for (size_t first = 0, end = 0; first < climbable; first = end) {
    while (end < climbable && candidates[end].dm_index == candidates[first].dm_index)
      end++;
    if (!climb_dm(sifter, candidates + first, end - first, error))
      return false;
  }
  return true;
}

void sino_sifter_list_misses(SinoSifter *sifter, SinoCandidate *candidates, size_t count) {
  SinoSifted *result = sifter->result;
  size_t most = result->missed + SINO_NEAR_MISSES;
  count = keep_clear(sifter, candidates, SINO_MIN(count, (size_t)10 * SINO_NEAR_MISSES));
  for (size_t i = 0; i < count && result->missed < most; i++) {
    SinoZap band = sino_sifter_band(sifter, &candidates[i].orbit, 1 / sifter->span_s);
    bool fresh = true;
    for (size_t j = 0; j < result->missed; j++)
      fresh = fresh && !sino_zaps_overlap(
                           band, sino_sifter_band(sifter, &result->misses[j].candidate.orbit, 0));
    if (fresh)
      result->misses[result->missed++] = (SinoMiss){candidates[i], NAN, SINO_DOUBT_NONE};
  }
}
