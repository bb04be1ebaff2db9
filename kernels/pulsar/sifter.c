#include "pulsar/sifter.h"

#include <math.h>
#include <stdlib.h>

enum { POINTS_PER_ROW = 4 };

/* A candidate is its own signal if it keeps this share of its power without the known ones. */
#define MIN_SHARE_KEPT 0.7

int sino_candidate_compare_dms(const void *a, const void *b) {
  size_t left = ((const SinoCandidate *)a)->dm_index, right = ((const SinoCandidate *)b)->dm_index;
  return left == right ? sino_candidate_compare(a, b) : (left > right) - (left < right);
}

bool sino_sifter_load(SinoSifter *sifter, size_t dm_index, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  if (sifter->loaded_dm == dm_index)
    return true;
  sifter->loaded_dm = dm_index;
  bool ok = sift->load(sift->user, dm_index, sino_bands_input(sift->bands), error) &&
            sino_bands_transform(sift->bands, error);
  for (size_t i = 0; ok && i < sifter->known; i++)
    ok =
        i == sifter->ignored || sino_footprint_subtract(&sifter->footprints[i], sift->bands, error);
  return ok;
}

SinoZap sino_sifter_band(const SinoSifter *sifter, const SinoOrbit *orbit, double margin_hz) {
  SinoZap band;
  sino_orbit_band(orbit, sifter->span_s, &band.low_hz, &band.high_hz);
  return (SinoZap){band.low_hz - margin_hz, band.high_hz + margin_hz};
}

/* Adds the prints, of footprints from `first` on, that touch `band`. */
static void add_zaps(SinoSifter *sifter, size_t first, SinoZap band, size_t rows) {
  for (size_t i = first; i < sifter->known; i++)
    for (size_t j = 0;
         j < sifter->footprints[i].count && sifter->zap_list.count < SINO_SIFTER_MAX_ZAPS; j++) {
      SinoZap zap = sino_footprint_range(&sifter->footprints[i], j, rows);
      if (i != sifter->ignored && sino_zaps_overlap(zap, band))
        sifter->zaps[sifter->zap_list.count++] = zap;
    }
}

size_t sino_sifter_list_zaps(SinoSifter *sifter, size_t first, const SinoCandidate *candidate,
                             double reach) {
  SinoZap spin = sino_sifter_band(sifter, &candidate->orbit, 0);
  double margin_hz = reach * (double)candidate->rows / sifter->span_s;
  sifter->zap_list = (SinoZapList){sifter->zaps, 0};
  for (int h = 1; h <= candidate->harmonics; h++)
    add_zaps(sifter, first, (SinoZap){h * spin.low_hz - margin_hz, h * spin.high_hz + margin_hz},
             candidate->rows);
  return sifter->zap_list.count;
}

bool sino_sifter_refine(SinoSifter *sifter, const SinoCandidate *views, size_t count,
                        SinoPulsar *pulsar, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  SinoZap spin = sino_sifter_band(sifter, &views->orbit, 0);
  sifter->zap_list = (SinoZapList){sifter->zaps, 0};
  add_zaps(sifter, 0, (SinoZap){0, SINO_FOLD_HARMONICS * spin.high_hz}, 1);
  SinoRefineSettings settings = {sift->bounds->orbit, sift->topocentric, &sifter->zap_list};
  return sino_sifter_load(sifter, views->dm_index, error) &&
         sino_refine(sift->bands, &settings, views, count, pulsar, error);
}

static bool stands_alone(SinoSifter *sifter, size_t first, const SinoCandidate *candidate,
                         bool *stands, SinoError *error) {
  double snr = 0;
  for (size_t i = first; i < sifter->known; i++)
    snr = fmax(snr, sifter->footprints[i].snr);
  *stands = true;
  /* A strong line's skirts fall as the square of distance, and in a row they reach further. */
  if (!sino_sifter_list_zaps(sifter, first, candidate, 2 + snr / sqrt((double)candidate->rows)))
    return true;
  if (!sino_sifter_load(sifter, candidate->dm_index, error))
    return false;

  SinoComplex values[SINO_HOUGH_MAX_ROWS * POINTS_PER_ROW];
  size_t points = candidate->rows * POINTS_PER_ROW;
  double excess = 0;
  sino_sifter_list_zaps(sifter, 0, candidate,
                        SINO_MAX(POINTS_PER_ROW, 64.0 / (double)candidate->rows));
  for (int harmonic = 1; harmonic <= candidate->harmonics; harmonic++) {
    if (!sino_bands_follow(sifter->sift->bands, &candidate->orbit, harmonic, &sifter->zap_list,
                           values, points, error))
      return false;
    double power = sino_segment_power(values, points, candidate->rows);
    excess += fmax(power - (double)candidate->rows, -sqrt((double)candidate->rows));
  }
  *stands = excess > MIN_SHARE_KEPT * candidate->excess;
  return true;
}

bool sino_sifter_prune(SinoSifter *sifter, size_t first, SinoCandidate *candidates, size_t *count,
                       SinoError *error) {
  size_t kept = 0;
  qsort(candidates, *count, sizeof *candidates, sino_candidate_compare_dms);
  for (size_t i = 0; i < *count; i++) {
    bool stands = false;
    if (!stands_alone(sifter, first, &candidates[i], &stands, error))
      return false;
    if (stands)
      candidates[kept++] = candidates[i];
  }
  *count = kept;
  return true;
}
