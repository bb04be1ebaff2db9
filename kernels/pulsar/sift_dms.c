/* Measures each pulsar's harmonics at a few of the trial DMs, for dm_fit.h. Each of those costs a
 * transform of the whole window, so pulsars choose from the same ones where they can. */
#include "pulsar/sifter.h"

#include <math.h>
#include <stdlib.h>

enum { EVEN_STEPS = 8 };

/* Trials are taken evenly over the range, and ever more closely towards the one that found it. */
static bool is_wanted(size_t index, size_t found, size_t count) {
  size_t distance = index > found ? index - found : found - index;
  size_t coarsest = sino_power_of_two_up(sino_divide_up(count, EVEN_STEPS));
  size_t step = SINO_MIN(sino_power_of_two_up(SINO_MAX(distance, 1)), coarsest);
  return index % step == 0 || distance <= 2 || index == count - 1;
}

static bool measure(const SinoSifter *sifter, const SinoPulsar *pulsar, double dm,
                    SinoDmResponse *response, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  if (response->trials == SINO_DM_FIT_MAX_TRIALS)
    return true;
  for (int h = 0; h < response->harmonics; h++) {
    SinoComplex values[SINO_FOLD_SUBINTS];
    if (!sino_bands_follow(sift->bands, &pulsar->fit.orbit, h + 1, &sift->bounds->zaps, values,
                           SINO_FOLD_SUBINTS, error))
      return false;
    response->amplitudes[h][response->trials] = sino_complex_sum(values, 0, SINO_FOLD_SUBINTS);
  }
  response->dms[response->trials++] = dm;
  return true;
}

/* Whitening would give each DM an error of its own, far above the noise between neighbours. As in
 * its fold, each pulsar is measured without those that were found before it. */
static bool measure_trial(SinoSifter *sifter, size_t index, SinoDmResponse *responses,
                          SinoError *error) {
  const SinoSift *sift = sifter->sift;
  bool loaded = false;
  for (size_t i = 0, subtracted = 0; i < sifter->result->found; i++) {
    const SinoPulsar *pulsar = &sifter->result->pulsars[i];
    if (!is_wanted(index, pulsar->candidate.dm_index, sino_sift_dms(sift)))
      continue;
    loaded = loaded || (sift->load(sift->user, index, sino_bands_input(sift->bands), error) &&
                        sino_bands_transform_raw(sift->bands, error));
    bool ok = loaded;
    while (ok && subtracted < sino_sifter_place(sifter, i))
      ok = sino_footprint_subtract(&sifter->footprints[subtracted++], sift->bands, error);
    if (!ok || !measure(sifter, pulsar, sift->dms[index], &responses[i], error))
      return false;
  }
  return true;
}

/* The fold has the same harmonics at the DM that found them, in units of the noise. */
static void scale_to_noise(SinoDmResponse *response, const SinoFold *fold) {
  size_t found = 0;
  while (found + 1 < response->trials && response->dms[found] < response->found_dm)
    found++;
  for (int h = 0; h < response->harmonics; h++) {
    SinoComplex *amplitudes = response->amplitudes[h];
    double raw = sino_power_of(amplitudes[found]);
    SinoComplex scale = {raw > 0 ? (float)sqrt(fold->powers[h] / raw) : 0, 0};
    for (size_t trial = 0; trial < response->trials; trial++)
      amplitudes[trial] = sino_complex_product(amplitudes[trial], scale);
  }
}

bool sino_sifter_fit_dms(SinoSifter *sifter, SinoError *error) {
  const SinoSift *sift = sifter->sift;
  SinoPulsar *pulsars = sifter->result->pulsars;
  size_t count = sifter->result->found;
  for (size_t i = 0; i < count; i++)
    pulsars[i].has_dm = sino_sift_dms(sift) >= SINO_DM_FIT_FEWEST_TRIALS;
  if (!count || !pulsars->has_dm)
    return true;

  SinoDmResponse *responses = sino_calloc(count, sizeof *responses, error);
  if (!responses)
    return false;
  for (size_t i = 0; i < count; i++) {
    responses[i].hz = sino_orbit_frequency_hz(&pulsars[i].fit.orbit, 0.5 * sifter->span_s);
    responses[i].span_s = sifter->span_s;
    responses[i].found_dm = sift->dms[pulsars[i].candidate.dm_index];
    responses[i].harmonics = SINO_MIN(pulsars[i].fold.harmonics + 1, SINO_DM_FIT_HARMONICS);
  }
  bool ok = true;
  sifter->loaded_dm = SIZE_MAX;
  for (size_t index = 0; ok && index < sino_sift_dms(sift); index++)
    ok = measure_trial(sifter, index, responses, error);
  for (size_t i = 0; ok && i < count; i++) {
    scale_to_noise(&responses[i], &pulsars[i].fold);
    ok = sino_dm_fit(sift->band, sift->cleaning.mean_subtracted, &responses[i], &pulsars[i].dm,
                     error);
  }
  free(responses);
  return ok;
}
