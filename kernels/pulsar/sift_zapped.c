/* A zapped source is measured as a pulsar is, so that what lies outside its notches goes too. */
#include "pulsar/sifter.h"

#include <math.h>
#include <stdlib.h>

/* A fainter line leaves nothing outside its notch. */
#define BRIGHT_POWER 100.0

static int strongest_first(const void *a, const void *b) {
  double left = ((const SinoBandPeak *)a)->power, right = ((const SinoBandPeak *)b)->power;
  return (left < right) - (left > right);
}

static bool is_zapped(const SinoZapList *zaps, SinoZap band) {
  for (size_t i = 0; i < zaps->count; i++)
    if (sino_zaps_overlap(zaps->ranges[i], band))
      return true;
  return false;
}

/* A source whose first two harmonics are zapped goes whole. Any other may be a pulsar that meets a
 * notch by chance, and keeps the harmonics that do not. */
static void keep_zapped_prints(const SinoSifter *sifter, SinoFootprint *footprint) {
  const SinoZapList *zaps = &sifter->sift->bounds->zaps;
  SinoZap first = sino_sifter_band(sifter, &footprint->orbit, 1 / sifter->span_s);
  if (is_zapped(zaps, first) && is_zapped(zaps, (SinoZap){2 * first.low_hz, 2 * first.high_hz}))
    return;
  size_t kept = 0;
  for (size_t i = 0; i < footprint->count; i++) {
    int harmonic = footprint->prints[i].harmonic;
    if (is_zapped(zaps, (SinoZap){harmonic * first.low_hz, harmonic * first.high_hz}))
      footprint->prints[kept++] = footprint->prints[i];
  }
  footprint->count = kept;
  footprint->is_whole = false;
}

static bool take_source(SinoSifter *sifter, double hz, SinoError *error) {
  SinoCandidate line = {.orbit = {hz, sifter->sift->bounds->orbit.pb_high_s},
                        .dm_index = sifter->loaded_dm,
                        .rows = 4,
                        .harmonics = 1};
  if (sino_sifter_list_zaps(sifter, 0, &line, 1))
    return true;
  SinoPulsar *source = sifter->result->pulsars; /* which is still free */
  SinoFootprint *footprint = &sifter->footprints[sifter->known];
  if (!sino_sifter_refine(sifter, &line, 1, source, error) ||
      !sino_footprint_take(footprint, sifter->sift->bands, source, error))
    return false;
  keep_zapped_prints(sifter, footprint);
  sifter->known++;
  return true;
}

static bool take_sources(SinoSifter *sifter, size_t dm_index, SinoError *error) {
  const SinoZapList *zaps = &sifter->sift->bounds->zaps;
  SinoBands *bands = sifter->sift->bands;
  SinoBandPeak *peaks = sino_calloc(zaps->count, sizeof *peaks, error);
  bool ok = peaks && sino_bands_zap(bands, &(SinoZapList){0}, error) &&
            sino_sifter_load(sifter, dm_index, error);
  for (size_t i = 0; ok && i < zaps->count; i++)
    ok = sino_bands_peak(bands, zaps->ranges[i], &peaks[i], error);
  if (ok)
    qsort(peaks, zaps->count, sizeof *peaks, strongest_first);
  for (size_t i = 0; ok && i < zaps->count && sifter->known < SINO_MAX_ZAPPED_SOURCES; i++)
    if (peaks[i].power > BRIGHT_POWER && peaks[i].hz * sifter->span_s > 4)
      ok = take_source(sifter, peaks[i].hz, error);
  free(peaks);
  sifter->loaded_dm = SIZE_MAX;
  return ok;
}

bool sino_sifter_zap(SinoSifter *sifter, size_t dm_index, SinoError *error) {
  const SinoZapList *zaps = &sifter->sift->bounds->zaps;
  return (!zaps->count || take_sources(sifter, dm_index, error)) &&
         sino_bands_zap(sifter->sift->bands, zaps, error);
}
