#include "pulsar/sifter.h"
#include "pulsar/significance.h"

#include <math.h>
#include <stdlib.h>

enum { VIEWS = 4 }; /* of one signal, that are each fitted */

int sino_candidate_compare(const void *a, const void *b) {
  double left = ((const SinoCandidate *)a)->log_expected;
  double right = ((const SinoCandidate *)b)->log_expected;
  return (left > right) - (left < right);
}

/* The best candidate, and others of its DM and frequency from other rungs. */
static size_t list_views(const SinoSifter *sifter, const SinoCandidate *candidates, size_t count,
                         SinoCandidate *views) {
  SinoZap band = sino_sifter_band(sifter, &candidates[0].orbit, 1 / sifter->span_s);
  size_t listed = 0;
  for (size_t i = 0; i < count && listed < VIEWS; i++) {
    bool fresh = candidates[i].dm_index == candidates[0].dm_index &&
                 sino_zaps_overlap(band, sino_sifter_band(sifter, &candidates[i].orbit, 0));
    for (size_t j = 0; j < listed; j++)
      fresh = fresh && views[j].rows != candidates[i].rows;
    if (fresh)
      views[listed++] = candidates[i];
  }
  return listed;
}

static bool is_known(const SinoSifter *sifter, const SinoPulsar *pulsar) {
  for (size_t i = 0; i < sifter->known; i++)
    if (sino_footprint_explains(&sifter->footprints[i], pulsar))
      return true;
  return false;
}

/* A track can gather a bright pulsar's skirts from row to row, but nothing folds along it. */
static bool is_ghost(SinoSifter *sifter, const SinoPulsar *pulsar) {
  const double faint_snr = 7, reach = 8;
  return pulsar->fold.snr < faint_snr &&
         sino_sifter_list_zaps(sifter, 0, &pulsar->candidate, reach);
}

static void trace_dms(const SinoSifter *sifter, const SinoCandidate *candidates, size_t count,
                      SinoPulsar *pulsar) {
  size_t dms = sino_sift_dms(sifter->sift), points = SINO_MIN(dms, (size_t)SINO_DM_POINTS);
  SinoZap band = sino_sifter_band(sifter, &candidates[0].orbit, 1 / sifter->span_s);
  memset(pulsar->dm_sigmas, 0, sizeof pulsar->dm_sigmas);
  for (size_t i = 0; i < count; i++) { /* the most significant come first */
    float *sigma = &pulsar->dm_sigmas[candidates[i].dm_index * points / dms];
    if (*sigma == 0 && sino_zaps_overlap(band, sino_sifter_band(sifter, &candidates[i].orbit, 0)))
      *sigma = (float)sino_sigma(candidates[i].log_expected);
  }
}

static bool sift_all(SinoSifter *sifter, SinoCandidate *candidates, size_t count,
                     SinoError *error) {
  SinoSifted *result = sifter->result;
  while (count && result->found < SINO_MAX_PULSARS) {
    SinoPulsar *pulsar = &result->pulsars[result->found];
    SinoCandidate views[VIEWS];
    qsort(candidates, count, sizeof *candidates, sino_candidate_compare);
    trace_dms(sifter, candidates, count, pulsar);
    if (!sino_sifter_refine(sifter, views, list_views(sifter, candidates, count, views), pulsar,
                            error))
      return false;
    candidates++, count--;
    if (is_known(sifter, pulsar) || is_ghost(sifter, pulsar))
      continue;

    SinoFootprint *footprint = &sifter->footprints[sifter->known];
    sino_sifter_weigh(sifter, pulsar->fold.powers, SINO_FOLD_HARMONICS, &pulsar->candidate);
    if (!sino_footprint_take(footprint, sifter->sift->bands, pulsar, error))
      return false;
    pulsar->extent = footprint->count ? sino_footprint_range(footprint, 0, 1)
                                      : sino_sifter_band(sifter, &pulsar->fit.orbit, 0);
    result->found++;
    if (!sino_sifter_prune(sifter, sifter->known++, candidates, &count, error))
      return false;
  }
  return true;
}

/* A fainter pulsar close by passes for a misfit until it is found. */
static bool refit_crowded(SinoSifter *sifter, SinoError *error) {
  const double reach = 128;
  for (size_t i = 0; i < sifter->result->found; i++) {
    SinoPulsar *pulsar = &sifter->result->pulsars[i];
    SinoCandidate found = pulsar->candidate;
    SinoCandidate view = {pulsar->fit.orbit, found.dm_index, 1, pulsar->fold.harmonics};
    size_t place = sino_sifter_place(sifter, i);
    if (pulsar->fit.misfit == 0 || pulsar->is_lost ||
        !sino_sifter_list_zaps(sifter, place + 1, &view, reach))
      continue;
    sifter->ignored = place, sifter->loaded_dm = SIZE_MAX;
    view.rows = found.rows;
    bool ok = sino_sifter_refine(sifter, &view, 1, pulsar, error);
    sifter->ignored = sifter->loaded_dm = SIZE_MAX;
    pulsar->candidate = found;
    if (!ok)
      return false;
  }
  return true;
}

/* Orders the candidates, and returns how many are significant. */
static size_t count_significant(const SinoSifter *sifter, SinoCandidate *candidates, size_t count) {
  size_t significant = 0;
  qsort(candidates, count, sizeof *candidates, sino_candidate_compare);
  while (significant < count &&
         candidates[significant].log_expected <= log(sifter->sift->bounds->false_alarms))
    significant++;
  return significant;
}

static int by_significance(const void *a, const void *b) {
  return sino_candidate_compare(&((const SinoPulsar *)a)->candidate,
                                &((const SinoPulsar *)b)->candidate);
}

/* Moves interference from the pulsars to the near misses. */
static void set_interference_aside(SinoSifted *result) {
  size_t kept = 0;
  for (SinoPulsar *signal = result->pulsars; signal < result->pulsars + result->found; signal++) {
    if (!signal->is_interference) {
      memmove(&result->pulsars[kept++], signal, sizeof *signal);
      continue;
    }
    SinoMiss *miss = &result->misses[result->missed++];
    *miss = (SinoMiss){signal->candidate, signal->dm.dm, signal->doubt};
    miss->candidate.orbit = signal->fit.orbit;
  }
  result->found = kept;
  result->set_aside = result->missed;
}

static bool judge_all(SinoSifter *sifter, SinoError *error) {
  SinoSifted *result = sifter->result;
  if (!refit_crowded(sifter, error) || !sino_sifter_fit_dms(sifter, error))
    return false;
  qsort(result->pulsars, result->found, sizeof *result->pulsars, by_significance);
  sino_judge(result->pulsars, result->found, &sifter->sift->cleaning, sifter->span_s);
  set_interference_aside(result);
  return true;
}

static bool run(SinoSifter *sifter, SinoCandidate *candidates, size_t count, SinoError *error) {
  size_t strong = count_significant(sifter, candidates, count);
  size_t faint_count = sifter->sift->climb ? count - strong : 0;
  SinoCandidate *faint = candidates + strong;
  if (!sino_sifter_zap(sifter, candidates->dm_index, error) ||
      !sino_sifter_prune(sifter, 0, candidates, &strong, error) ||
      !sift_all(sifter, candidates, strong, error) ||
      !sino_sifter_climb(sifter, faint, &faint_count, error))
    return false;
  size_t risen = count_significant(sifter, faint, faint_count);
  if (!sift_all(sifter, faint, risen, error) || !judge_all(sifter, error))
    return false;
  sino_sifter_list_misses(sifter, faint + risen, faint_count - risen);
  return true;
}

bool sino_sift(const SinoSift *sift, SinoCandidate *candidates, size_t count, SinoSifted *result,
               SinoError *error) {
  result->found = result->missed = result->climbed = result->set_aside = 0;
  if (!count)
    return true;
  SinoSifter *sifter = sino_calloc(1, sizeof *sifter, error);
  if (!sifter)
    return false;
  sifter->sift = sift;
  sifter->result = result;
  sifter->span_s = sino_bands_span_s(sift->bands);
  sifter->loaded_dm = sifter->ignored = SIZE_MAX;
  bool ok = run(sifter, candidates, count, error);
  free(sifter);
  return ok;
}
