#include "pulsar/excise_backend.h"

#include <stdlib.h>

/* No pulsar is known below a DM of 2. */
#define LEAST_PULSAR_DM 1.0
enum { FEWEST_LINE_SPECTRA = 256, MOST_SPECTRA = 1 << 24 };

struct SinoExcise {
  SinoQueue *queue;
  size_t max_spectra;
  char *memory;
  SinoLines *lines;
  SinoExciseBlock block;
};

static void *take(char *memory, size_t *used, size_t bytes) {
  void *part = memory ? memory + *used : NULL;
  *used += sino_round_up(bytes, 256);
  return part;
}

/* Points the block's arrays into `memory`, which may be NULL. Returns the bytes that they need. */
static size_t lay_out(SinoExciseBlock *block, char *memory, size_t nchans, size_t spectra) {
  size_t stretches = sino_divide_up(spectra, SINO_CLEAN_STRETCH), used = 0;
  size_t row = spectra * sizeof(float);
  block->scores = take(memory, &used, SINO_PLANES * nchans * stretches * sizeof(float));
  block->scatters = take(memory, &used, SINO_PLANES * (nchans + 1) * sizeof(float));
  for (size_t plane = 0; plane < SINO_PLANES; plane++)
    block->tables[plane] = (SinoSat){nchans, stretches, 1 / 256.0f,
                                     take(memory, &used, sino_sat_bytes(nchans, stretches, false))};
  block->bad_cells = take(memory, &used, nchans * stretches);
  block->sums = take(memory, &used, SINO_SUBBANDS * row);
  block->live = take(memory, &used, SINO_SUBBANDS * row);
  block->levels = take(memory, &used, (SINO_SUBBANDS + 1) * row);
  block->baselines = take(memory, &used, (SINO_SUBBANDS + 2) * sizeof(float));
  block->impulses = take(memory, &used, spectra);
  block->recurrences = take(memory, &used, stretches * sizeof(float));
  block->series = take(memory, &used, row);
  block->shared = take(memory, &used, SINO_SUBBANDS * row);
  block->lines = take(memory, &used, SINO_EXCISE_LINES * sizeof(SinoLine));
  block->masked = take(memory, &used, nchans * sizeof(uint64_t));
  block->birdies = take(memory, &used, sizeof(SinoBirdies));
  return used;
}

size_t sino_excise_bytes(int nchans, size_t max_spectra) {
  return lay_out(&(SinoExciseBlock){0}, NULL, (size_t)nchans, max_spectra) +
         sino_lines_bytes(&(SinoLinesShape){.series = 1, .max_samples = max_spectra});
}

SinoZeroDm sino_zero_dm_choose(const SinoBand *band, double lowest_dm, double lowest_hz) {
  /* The mean holds about sinc² of the turns that a pulse makes across the band, which is under 5%
   * after the first, and one channel's worth besides. */
  double turns = (double)sino_dispersion_sweep(band, lowest_dm) * band->tsamp_s * lowest_hz;
  return band->nchans >= 32 && turns >= 1 ? SINO_ZERO_DM_ALL : SINO_ZERO_DM_BIRDIES;
}

static bool prepare(SinoExcise *plan, const SinoExcision *excision, SinoError *error) {
  const SinoBand *band = &excision->band;
  size_t nchans = (size_t)band->nchans, spectra = excision->max_spectra;
  if (band->nchans < SINO_EXCISE_FEWEST_CHANNELS || !spectra || spectra > MOST_SPECTRA)
    return SINO_REFUSE(error, "cannot remove interference from %zu spectra of %d channels.",
                       spectra, band->nchans);
  SinoExciseBlock *block = &plan->block;
  *block = (SinoExciseBlock){.nchans = nchans,
                             .mask = excision->mask,
                             .zero_dm = excision->zero_dm,
                             .tsamp_s = (float)band->tsamp_s,
                             .least_dm = (float)fmax(LEAST_PULSAR_DM, excision->lowest_dm / 2)};
  for (size_t i = 0; i < SINO_SUBBANDS; i++) {
    size_t first = sino_subband_start(nchans, i), end = sino_subband_start(nchans, i + 1);
    for (size_t channel = first; channel < end; channel++)
      block->delays_s[i] +=
          (float)(sino_dispersion_delay_s(band, (int)channel, 1) / (double)(end - first));
  }
  size_t bytes = lay_out(block, NULL, nchans, spectra);
  plan->memory = sino_device_alloc(plan->queue->device, bytes, error);
  if (!plan->memory)
    return false;
  lay_out(block, plan->memory, nchans, spectra);
  sino_queue_clear(plan->queue, plan->memory, bytes);
  if (excision->zero_dm == SINO_ZERO_DM_KEEP || spectra < FEWEST_LINE_SPECTRA)
    return true;
  double lowest = fmin(fmax(excision->lowest_hz * band->tsamp_s, 8 / (double)spectra), 0.5);
  plan->lines = sino_lines_create(
      plan->queue, &(SinoLinesShape){1, spectra, SINO_EXCISE_LINES, (float)lowest}, error);
  return plan->lines != NULL;
}

SinoExcise *sino_excise_create(SinoQueue *queue, const SinoExcision *excision, SinoError *error) {
  SinoExcise *plan = sino_calloc(1, sizeof *plan, error);
  if (!plan)
    return NULL;
  plan->queue = queue;
  plan->max_spectra = excision->max_spectra;
  if (prepare(plan, excision, error))
    return plan;
  sino_excise_destroy(plan);
  return NULL;
}

void sino_excise_destroy(SinoExcise *plan) {
  if (!plan)
    return;
  sino_device_free(plan->queue->device, plan->memory);
  sino_lines_destroy(plan->lines);
  free(plan);
}

static void run(SinoExcise *plan, SinoExciseStep step, size_t teams) {
  SINO_PICK(plan->queue, sino_excise)(plan->queue, &plan->block, step, teams);
}

static void mask_cells(SinoExcise *plan) {
  SinoExciseBlock *block = &plan->block;
  size_t cells = block->nchans * block->stretches;
  run(plan, SINO_EXCISE_SCORE, cells);
  run(plan, SINO_EXCISE_CENTRE_CHANNELS, block->nchans);
  run(plan, SINO_EXCISE_CENTRE_STRETCHES, SINO_PLANES * block->stretches);
  run(plan, SINO_EXCISE_CHANNEL_SCATTER, SINO_PLANES * block->nchans);
  run(plan, SINO_EXCISE_BAND_SCATTER, SINO_PLANES);
  run(plan, SINO_EXCISE_NORMALISE, SINO_PLANES * block->nchans);
  for (size_t plane = 0; plane < SINO_PLANES; plane++) {
    block->tables[plane].columns = block->stretches;
    sino_sat_build(plan->queue, &block->tables[plane], block->scores + plane * cells);
  }
  run(plan, SINO_EXCISE_JUDGE, block->nchans);
}

static bool subtract_birdies(SinoExcise *plan, SinoError *error) {
  /* Under the window, a line of amplitude A has A² N / 6 times the power of unit noise. */
  float spectra = (float)plan->block.spectra, least = sqrtf(6 * (logf(spectra) + 3) / spectra);
  /* Around a gap, a strong line's sidelobes can fill the first round's list. */
  for (int round = 0; round < 2; round++) {
    if (!sino_lines_run(plan->lines, plan->block.series, plan->block.spectra, least,
                        plan->block.lines, error))
      return false;
    run(plan, SINO_EXCISE_BIRDIES, 1);
  }
  return true;
}

bool sino_excise_run(SinoExcise *plan, float *channels, size_t spectra, SinoError *error) {
  if (spectra > plan->max_spectra)
    return SINO_FAIL(error, "%zu spectra came in a block planned for %zu.", spectra,
                     plan->max_spectra);
  if (!spectra)
    return true;
  SinoExciseBlock *block = &plan->block;
  block->channels = channels;
  block->spectra = spectra;
  block->stretches = sino_divide_up(spectra, SINO_CLEAN_STRETCH);
  if (block->mask)
    mask_cells(plan);
  run(plan, SINO_EXCISE_SUM, SINO_SUBBANDS * block->stretches);
  if (block->mask) {
    run(plan, SINO_EXCISE_BASELINE, SINO_SUBBANDS + 1);
    run(plan, SINO_EXCISE_IMPULSES, block->stretches);
  }
  run(plan, SINO_EXCISE_SERIES, block->stretches);
  if (plan->lines && spectra >= FEWEST_LINE_SPECTRA && !subtract_birdies(plan, error))
    return false;
  if (block->zero_dm == SINO_ZERO_DM_ALL)
    run(plan, SINO_EXCISE_MEAN, block->stretches);
  run(plan, SINO_EXCISE_APPLY, block->nchans);
  return sino_queue_check(plan->queue, error);
}

bool sino_excise_report(SinoExcise *plan, uint64_t *masked, SinoBirdies *birdies,
                        SinoError *error) {
  const SinoExciseBlock *block = &plan->block;
  uint64_t *counts = sino_calloc(block->nchans, sizeof *counts, error);
  bool ok = counts &&
            sino_queue_download(plan->queue, counts, block->masked, block->nchans * sizeof *counts,
                                error) &&
            sino_queue_download(plan->queue, birdies, block->birdies, sizeof *birdies, error);
  *masked = 0;
  for (size_t channel = 0; ok && channel < block->nchans; channel++)
    *masked += counts[channel];
  free(counts);
  return ok;
}
