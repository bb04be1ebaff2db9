#include "pulsar/sift.h"
#include "pulsar/footprint.h"
#include "pulsar/significance.h"

#include <math.h>
#include <stdlib.h>

enum {
  VIEWS = 4, /* of one signal, that are each fitted */
  MAX_ZAPS = 4096,
  POINTS_PER_ROW = 4,
};

/* A candidate is its own signal if it keeps this share of its power without the known ones. */
#define MIN_SHARE_KEPT 0.7

typedef struct {
  const SinoSift *sift;
  double span_s;
  size_t loaded_dm;
  SinoPulsar *pulsars;
  SinoFootprint *footprints;
  size_t found;
  SinoZap zaps[MAX_ZAPS];
  SinoZapList zap_list;
  SinoComplex values[SINO_HOUGH_MAX_ROWS * POINTS_PER_ROW];
} Sifter;

SinoCandidate sino_candidate_of(const SinoRung *rung, const SinoPass *pass, const SinoPeak *peak,
                                size_t dm_index) {
  double terms = (double)rung->shape.rows * pass->harmonics;
  return (SinoCandidate){.orbit = sino_template_orbit(&rung->bank.templates[peak->track],
                                                      &rung->shape, peak->bin, pass->harmonics),
                         .dm_index = dm_index,
                         .rows = rung->shape.rows,
                         .harmonics = pass->harmonics,
                         .excess = peak->sum,
                         .log_expected =
                             sino_log_chance(peak->sum + terms, terms) + pass->log_trials};
}

int sino_candidate_compare(const void *a, const void *b) {
  double left = ((const SinoCandidate *)a)->log_expected;
  double right = ((const SinoCandidate *)b)->log_expected;
  return (left > right) - (left < right);
}

static int by_dm(const void *a, const void *b) {
  size_t left = ((const SinoCandidate *)a)->dm_index, right = ((const SinoCandidate *)b)->dm_index;
  return left == right ? sino_candidate_compare(a, b) : (left > right) - (left < right);
}

static bool load(Sifter *sifter, size_t dm_index, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  if (sifter->loaded_dm == dm_index)
    return true;
  sifter->loaded_dm = dm_index;
  return sift->load(sift->user, dm_index, sino_bands_input(sift->bands), error) &&
         sino_bands_transform(sift->bands, error);
}

static SinoZap band_of(const Sifter *sifter, const SinoOrbit *orbit, double margin_hz) {
  SinoZap band;
  sino_orbit_band(orbit, sifter->span_s, &band.low_hz, &band.high_hz);
  return (SinoZap){band.low_hz - margin_hz, band.high_hz + margin_hz};
}

static bool overlap(SinoZap a, SinoZap b) {
  return a.low_hz <= b.high_hz && b.low_hz <= a.high_hz;
}

/* Adds the prints, of pulsars from `first` on, that touch `band`. */
static void add_zaps(Sifter *sifter, size_t first, SinoZap band, size_t rows) {
  for (size_t i = first; i < sifter->found; i++)
    for (size_t j = 0; j < sifter->footprints[i].count && sifter->zap_list.count < MAX_ZAPS; j++) {
      SinoZap zap = sino_footprint_range(&sifter->footprints[i], j, rows);
      if (overlap(zap, band))
        sifter->zaps[sifter->zap_list.count++] = zap;
    }
}

/* Lists the footprints near a candidate's harmonics: within `reach` of what a row resolves. */
static void list_zaps(Sifter *sifter, size_t first, const SinoCandidate *candidate, double reach) {
  SinoZap spin = band_of(sifter, &candidate->orbit, 0);
  double margin_hz = reach * (double)candidate->rows / sifter->span_s;
  sifter->zap_list = (SinoZapList){sifter->zaps, 0};
  for (int h = 1; h <= candidate->harmonics; h++)
    add_zaps(sifter, first, (SinoZap){h * spin.low_hz - margin_hz, h * spin.high_hz + margin_hz},
             candidate->rows);
}

/* Whether a candidate stands without the pulsars found so far. */
static bool stands_alone(Sifter *sifter, const SinoCandidate *candidate, bool *stands,
                         SinoError *error) {
  const SinoPulsar *newest = &sifter->pulsars[sifter->found - 1];
  /* A strong line's skirts fall as the square of distance, and in a row they reach further. */
  list_zaps(sifter, sifter->found - 1, candidate,
            2 + newest->fold.snr / sqrt((double)candidate->rows));
  *stands = true;
  if (!sifter->zap_list.count)
    return true;
  if (!load(sifter, candidate->dm_index, error))
    return false;

  size_t points = candidate->rows * POINTS_PER_ROW;
  double excess = 0;
  list_zaps(sifter, 0, candidate, SINO_MAX(POINTS_PER_ROW, 64.0 / (double)candidate->rows));
  for (int harmonic = 1; harmonic <= candidate->harmonics; harmonic++) {
    if (!sino_bands_follow(sifter->sift->bands, &candidate->orbit, harmonic, &sifter->zap_list,
                           sifter->values, points, error))
      return false;
    double power = sino_segment_power(sifter->values, points, candidate->rows);
    excess += fmax(power - (double)candidate->rows, -sqrt((double)candidate->rows));
  }
  *stands = excess > MIN_SHARE_KEPT * candidate->excess;
  return true;
}

/* The best candidate, and others of its DM and frequency from other rungs. */
static size_t list_views(const Sifter *sifter, const SinoCandidate *candidates, size_t count,
                         SinoCandidate *views) {
  SinoZap band = band_of(sifter, &candidates[0].orbit, 1 / sifter->span_s);
  size_t listed = 0;
  for (size_t i = 0; i < count && listed < VIEWS; i++) {
    bool fresh = candidates[i].dm_index == candidates[0].dm_index &&
                 overlap(band, band_of(sifter, &candidates[i].orbit, 0));
    for (size_t j = 0; j < listed; j++)
      fresh = fresh && views[j].rows != candidates[i].rows;
    if (fresh)
      views[listed++] = candidates[i];
  }
  return listed;
}

static bool is_known(const Sifter *sifter, const SinoPulsar *pulsar) {
  SinoZap band = band_of(sifter, &pulsar->fit.orbit, 0);
  for (size_t i = 0; i < sifter->found; i++)
    if (overlap(band, sino_footprint_range(&sifter->footprints[i], 0, 1)))
      return true;
  return false;
}

static bool refine_best(Sifter *sifter, const SinoCandidate *candidates, size_t count,
                        SinoError *error) {
  SinoCandidate views[VIEWS];
  size_t listed = list_views(sifter, candidates, count, views);
  SinoZap spin = band_of(sifter, &candidates[0].orbit, 0);
  sifter->zap_list = (SinoZapList){sifter->zaps, 0};
  add_zaps(sifter, 0, (SinoZap){0, SINO_FOLD_HARMONICS * spin.high_hz}, 1);
  SinoRefineSettings settings = {sifter->sift->bounds, sifter->sift->topocentric,
                                 &sifter->zap_list};
  return load(sifter, candidates[0].dm_index, error) &&
         sino_refine(sifter->sift->bands, &settings, views, listed, &sifter->pulsars[sifter->found],
                     error);
}

static bool sift_all(Sifter *sifter, SinoCandidate *candidates, size_t count, size_t capacity,
                     SinoError *error) {
  while (count && sifter->found < capacity) {
    qsort(candidates, count, sizeof *candidates, sino_candidate_compare);
    if (!refine_best(sifter, candidates, count, error))
      return false;
    candidates++, count--;
    if (is_known(sifter, &sifter->pulsars[sifter->found]))
      continue;
    if (!sino_footprint_measure(&sifter->footprints[sifter->found], sifter->sift->bands,
                                &sifter->pulsars[sifter->found], error))
      return false;
    sifter->found++;

    qsort(candidates, count, sizeof *candidates, by_dm); /* each DM is then transformed once */
    size_t kept = 0;
    for (size_t i = 0; i < count; i++) {
      bool stands = false;
      if (!stands_alone(sifter, &candidates[i], &stands, error))
        return false;
      if (stands)
        candidates[kept++] = candidates[i];
    }
    count = kept;
  }
  return true;
}

bool sino_sift(const SinoSift *sift, SinoCandidate *candidates, size_t count, SinoPulsar *pulsars,
               size_t capacity, size_t *found, SinoError *error) {
  *found = 0;
  Sifter *sifter = sino_calloc(1, sizeof *sifter, error);
  if (!sifter)
    return false;
  sifter->sift = sift;
  sifter->span_s = sino_bands_span_s(sift->bands);
  sifter->loaded_dm = SIZE_MAX;
  sifter->pulsars = pulsars;
  sifter->footprints = sino_calloc(capacity, sizeof *sifter->footprints, error);
  bool ok = sifter->footprints && sift_all(sifter, candidates, count, capacity, error);
  *found = sifter->found;
  free(sifter->footprints);
  free(sifter);
  return ok;
}
