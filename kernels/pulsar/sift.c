#include "pulsar/sift.h"
#include "pulsar/footprint.h"
#include "pulsar/mains.h"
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
  SinoFootprint footprints[SINO_MAX_PULSARS];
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

/* A track can gather a bright pulsar's skirts from row to row, but nothing folds along it. */
static bool is_ghost(Sifter *sifter, const SinoPulsar *pulsar) {
  const double faint_snr = 7, reach = 8;
  list_zaps(sifter, 0, &pulsar->candidate, reach);
  return sifter->zap_list.count && pulsar->fold.snr < faint_snr;
}

static void trace_dms(const Sifter *sifter, const SinoCandidate *candidates, size_t count,
                      SinoPulsar *pulsar) {
  size_t dms = sifter->sift->bounds->dm_count, points = SINO_MIN(dms, (size_t)SINO_DM_POINTS);
  SinoZap band = band_of(sifter, &candidates[0].orbit, 1 / sifter->span_s);
  memset(pulsar->dm_sigmas, 0, sizeof pulsar->dm_sigmas);
  for (size_t i = 0; i < count; i++) { /* the most significant come first */
    float *sigma = &pulsar->dm_sigmas[candidates[i].dm_index * points / dms];
    if (*sigma == 0 && overlap(band, band_of(sifter, &candidates[i].orbit, 0)))
      *sigma = (float)sino_sigma(candidates[i].log_expected);
  }
}

static bool refine_best(Sifter *sifter, const SinoCandidate *candidates, size_t count,
                        SinoError *error) {
  trace_dms(sifter, candidates, count, &sifter->pulsars[sifter->found]);
  SinoCandidate views[VIEWS];
  size_t listed = list_views(sifter, candidates, count, views);
  SinoZap spin = band_of(sifter, &candidates[0].orbit, 0);
  sifter->zap_list = (SinoZapList){sifter->zaps, 0};
  add_zaps(sifter, 0, (SinoZap){0, SINO_FOLD_HARMONICS * spin.high_hz}, 1);
  SinoRefineSettings settings = {sifter->sift->bounds->orbit, sifter->sift->topocentric,
                                 &sifter->zap_list};
  return load(sifter, candidates[0].dm_index, error) &&
         sino_refine(sifter->sift->bands, &settings, views, listed, &sifter->pulsars[sifter->found],
                     error);
}

/* Sets a candidate's significance from coherent `powers`, if that is more than it has. */
static void weigh_coherently(const Sifter *sifter, const double *powers, int count,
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

static bool sift_all(Sifter *sifter, SinoCandidate *candidates, size_t count, SinoError *error) {
  while (count && sifter->found < SINO_MAX_PULSARS) {
    qsort(candidates, count, sizeof *candidates, sino_candidate_compare);
    if (!refine_best(sifter, candidates, count, error))
      return false;
    candidates++, count--;
    if (is_known(sifter, &sifter->pulsars[sifter->found]) ||
        is_ghost(sifter, &sifter->pulsars[sifter->found]))
      continue;
    SinoPulsar *pulsar = &sifter->pulsars[sifter->found];
    pulsar->may_be_hum = false;
    weigh_coherently(sifter, pulsar->fold.powers, SINO_FOLD_HARMONICS, &pulsar->candidate);
    if (!sino_footprint_measure(&sifter->footprints[sifter->found], sifter->sift->bands, pulsar,
                                error))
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

/* Leaves the candidates that no pulsar found so far comes near. */
static size_t keep_clear(Sifter *sifter, SinoCandidate *candidates, size_t count) {
  size_t kept = 0;
  for (size_t i = 0; i < count; i++) {
    list_zaps(sifter, 0, &candidates[i], 2);
    if (!sifter->zap_list.count)
      candidates[kept++] = candidates[i];
  }
  return kept;
}

static bool climb_dm(Sifter *sifter, SinoCandidate *candidates, size_t count, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  SinoClimber *climbers = sino_calloc(count, sizeof *climbers, error);
  if (!climbers)
    return false;
  for (size_t i = 0; i < count; i++) /* a second harmonic nearly always helps */
    climbers[i] =
        (SinoClimber){candidates[i].orbit, candidates[i].rows,
                      SINO_MIN(SINO_MAX(candidates[i].harmonics, 2), sift->bounds->harmonics)};
  bool ok = load(sifter, candidates->dm_index, error) &&
            sino_climb_run(sift->climb, sift->bands, climbers, count, error);
#pragma omp parallel for
  for (size_t i = 0; i < count; i++) {
    double powers[SINO_CLIMB_MAX_HARMONICS];
    for (int h = 0; h < SINO_CLIMB_MAX_HARMONICS; h++)
      powers[h] = climbers[i].powers[h];
    candidates[i].orbit = climbers[i].orbit;
    candidates[i].log_expected = INFINITY;
    weigh_coherently(sifter, powers, climbers[i].harmonics, &candidates[i]);
  }
  free(climbers);
  return ok;
}

/* Orders the candidates, and returns how many are significant. */
static size_t count_significant(const Sifter *sifter, SinoCandidate *candidates, size_t count) {
  size_t significant = 0;
  qsort(candidates, count, sizeof *candidates, sino_candidate_compare);
  while (significant < count &&
         candidates[significant].log_expected <= log(sifter->sift->bounds->false_alarms))
    significant++;
  return significant;
}

static void list_near_misses(Sifter *sifter, SinoCandidate *candidates, size_t count,
                             SinoSifted *result) {
  count = keep_clear(sifter, candidates, SINO_MIN(count, (size_t)10 * SINO_NEAR_MISSES));
  for (size_t i = 0; i < count && result->missed < SINO_NEAR_MISSES; i++) {
    bool fresh = true;
    for (size_t j = 0; j < result->missed; j++)
      fresh = fresh && !overlap(band_of(sifter, &candidates[i].orbit, 1 / sifter->span_s),
                                band_of(sifter, &result->near_misses[j].orbit, 0));
    if (fresh)
      result->near_misses[result->missed++] = candidates[i];
  }
}

static bool sift_faint(Sifter *sifter, SinoCandidate *candidates, size_t count, SinoSifted *result,
                       SinoError *error) {
  size_t climbable = 0;
  count = keep_clear(sifter, candidates, count);
  for (size_t i = 0; i < count && climbable < 2 * sifter->sift->bounds->candidates; i++)
    if (candidates[i].harmonics <= SINO_CLIMB_MAX_HARMONICS &&
        candidates[i].rows * (size_t)SINO_MAX(candidates[i].harmonics, 2) <= SINO_CLIMB_MAX_TERMS)
      candidates[climbable++] = candidates[i];
  count = result->climbed = climbable;

  qsort(candidates, count, sizeof *candidates, by_dm);
  for (size_t first = 0, end = 0; first < count; first = end) {
    while (end < count && candidates[end].dm_index == candidates[first].dm_index)
      end++;
    if (!climb_dm(sifter, candidates + first, end - first, error))
      return false;
  }
  size_t significant = count_significant(sifter, candidates, count);
  if (!sift_all(sifter, candidates, significant, error))
    return false;
  list_near_misses(sifter, candidates + significant, count - significant, result);
  return true;
}

static int by_significance(const void *a, const void *b) {
  return sino_candidate_compare(&((const SinoPulsar *)a)->candidate,
                                &((const SinoPulsar *)b)->candidate);
}

/* Moves the signals that are strongest at DM 0 to the head of the near misses. */
static void set_interference_aside(SinoSifted *result) {
  size_t kept = 0;
  for (size_t i = 0; i < result->found; i++) {
    SinoCandidate candidate = result->pulsars[i].candidate;
    if (candidate.dm_index > 0) {
      memmove(&result->pulsars[kept++], &result->pulsars[i], sizeof *result->pulsars);
      continue;
    }
    SinoCandidate *place = &result->near_misses[result->undispersed++];
    memmove(place + 1, place,
            (result->missed++ - (size_t)(place - result->near_misses)) * sizeof *place);
    candidate.orbit = result->pulsars[i].fit.orbit;
    *place = candidate;
  }
  result->found = kept;
}

bool sino_sift(const SinoSift *sift, SinoCandidate *candidates, size_t count, SinoSifted *result,
               SinoError *error) {
  result->found = result->missed = result->climbed = result->undispersed = 0;
  Sifter *sifter = sino_calloc(1, sizeof *sifter, error);
  if (!sifter)
    return false;
  sifter->sift = sift;
  sifter->span_s = sino_bands_span_s(sift->bands);
  sifter->loaded_dm = SIZE_MAX;
  sifter->pulsars = result->pulsars;
  size_t significant = count_significant(sifter, candidates, count);
  bool ok = sino_bands_zap(sift->bands, &sift->bounds->zaps, error) &&
            sift_all(sifter, candidates, significant, error) &&
            (!sift->climb ||
             sift_faint(sifter, candidates + significant, count - significant, result, error));
  result->found = sifter->found;
  qsort(result->pulsars, result->found, sizeof *result->pulsars, by_significance);
  if (sift->starts_at_dm_zero)
    set_interference_aside(result);
  else
    sino_mark_hum(result->pulsars, result->found, sifter->span_s);
  free(sifter);
  return ok;
}
