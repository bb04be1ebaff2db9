/* What the stages of sift.h share: the spectrum at hand, and the signals that are known so far. */
#pragma once

#include "pulsar/footprint.h"
#include "pulsar/sift.h"

enum { SINO_MAX_ZAPPED_SOURCES = 16, SINO_SIFTER_MAX_ZAPS = 4096 };

typedef struct {
  const SinoSift *sift;
  SinoSifted *result;
  double span_s;
  size_t loaded_dm; /* SIZE_MAX for none */
  /* Of the sources that the user zapped, and then of the pulsars. */
  SinoFootprint footprints[SINO_MAX_ZAPPED_SOURCES + SINO_MAX_PULSARS];
  size_t known;
  size_t ignored; /* a footprint that is for now neither subtracted nor zapped, or SIZE_MAX */
  SinoZap zaps[SINO_SIFTER_MAX_ZAPS];
  SinoZapList zap_list; /* as last listed */
} SinoSifter;

static inline size_t sino_sift_dms(const SinoSift *sift) {
  return sift->dm_count ? sift->dm_count : sift->bounds->dm_count;
}

/* sifter.c */

/* Transforms one DM's series, and subtracts the known signals from it. */
bool sino_sifter_load(SinoSifter *sifter, size_t dm_index, SinoError *error);

/* Of the footprint of a pulsar, by the order found. */
static inline size_t sino_sifter_place(const SinoSifter *sifter, size_t pulsar) {
  return sifter->known - sifter->result->found + pulsar;
}

SinoZap sino_sifter_band(const SinoSifter *sifter, const SinoOrbit *orbit, double margin_hz);

/* Lists the prints, of footprints from `first` on, that lie near a candidate's harmonics: within
 * `reach` of what a row resolves. Returns how many. */
size_t sino_sifter_list_zaps(SinoSifter *sifter, size_t first, const SinoCandidate *candidate,
                             double reach);

/* Refines views of one signal at their DM, without the known ones. */
bool sino_sifter_refine(SinoSifter *sifter, const SinoCandidate *views, size_t count,
                        SinoPulsar *pulsar, SinoError *error);

/* Leaves the candidates that stand without the footprints from `first` on. */
bool sino_sifter_prune(SinoSifter *sifter, size_t first, SinoCandidate *candidates, size_t *count,
                       SinoError *error);

/* For qsort(): by DM, so that each is transformed once. */
int sino_candidate_compare_dms(const void *a, const void *b);

/* sift_zapped.c */

/* Takes the footprints of the bright sources in the zapped ranges, whose skirts, sidebands and
 * higher harmonics lie outside them. Then zaps the ranges. */
bool sino_sifter_zap(SinoSifter *sifter, size_t dm_index, SinoError *error);

/* sift_faint.c */

/* Sets a candidate's significance from coherent `powers`, if that is more than it has. */
void sino_sifter_weigh(const SinoSifter *sifter, const double *powers, int count,
                       SinoCandidate *candidate);

/* Leaves the candidates that are worth a climb, as the climb left them. */
bool sino_sifter_climb(SinoSifter *sifter, SinoCandidate *candidates, size_t *count,
                       SinoError *error);

/* Adds the best of these, which must be in order, to the near misses. */
void sino_sifter_list_misses(SinoSifter *sifter, SinoCandidate *candidates, size_t count);

/* sift_dms.c */

/* Fits the DM of every pulsar, if there are enough trials. They must be in the order found. */
bool sino_sifter_fit_dms(SinoSifter *sifter, SinoError *error);
