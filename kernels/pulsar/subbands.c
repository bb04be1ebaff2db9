#include "pulsar/subbands.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

/* How far sharing may move a subband's outermost channels, as a share of the series' resolution. */
#define MOST_STRAY 0.75

enum { SUBBANDS = 32, GROUP_DMS = 2 * SINO_BUNDLE_WIDTH, LEAST_SAVING = 4 };

typedef struct {
  const SinoTrials *trials;
  size_t nchans, sweep;
  double *rates; /* [channel]: samples of delay for each unit of DM */
  double sweep_rate;
  size_t subbands, channel_starts[SUBBANDS + 1];
  size_t groups, *dm_starts;
} Planner;

size_t sino_subbands_room(int nchans, size_t dm_count, size_t max_spectra) {
  /* Two rows for each DM, of a few thousand samples; or of more, as far as 32 MiB. */
  size_t enough = 4 * dm_count * (max_spectra + 2 * (size_t)SINO_ROW_TAIL);
  return nchans > LEAST_SAVING * SUBBANDS && dm_count > LEAST_SAVING
             ? SINO_MIN(enough, SINO_MAX(12288 * dm_count, (size_t)8 << 20))
             : 0;
}

/* Subbands have equal sweeps. */
static void divide(Planner *planner) {
  const SinoTrials *trials = planner->trials;
  for (size_t channel = 0, last = SIZE_MAX; channel < planner->nchans; channel++) {
    size_t part =
        (size_t)fmin(SUBBANDS * planner->rates[channel] / planner->sweep_rate, SUBBANDS - 1);
    if (part != last)
      planner->channel_starts[planner->subbands++] = channel;
    last = part;
  }
  planner->channel_starts[planner->subbands] = planner->nchans;
  for (size_t dm = 0, first = 0; dm < trials->dm_count; dm++) {
    double smear = trials->dms[first] * planner->sweep_rate / (double)planner->nchans;
    double stray = (trials->dms[dm] - trials->dms[first]) * planner->sweep_rate / (4 * SUBBANDS);
    if (!dm || dm - first == GROUP_DMS ||
        stray > MOST_STRAY * hypot((double)trials->multiple, smear))
      planner->dm_starts[planner->groups++] = first = dm;
  }
  planner->dm_starts[planner->groups] = trials->dm_count;
}

/* Sizes the sums between the stages, if two stages fit and pay. */
static void weigh(SinoSubbands *plan, const Planner *planner, size_t room) {
  const SinoTrials *trials = planner->trials;
  double widest = 0;
  for (const size_t *start = planner->dm_starts; *start < trials->dm_count; start++)
    widest = fmax(widest, trials->dms[start[1] - 1] - trials->dms[*start]);
  size_t rows = planner->groups * planner->subbands, pitch = room / rows / 32 * 32;
  size_t halo = (size_t)(widest * planner->sweep_rate) + 2;
  size_t chunk = pitch > halo + SINO_ROW_TAIL ? pitch - halo - SINO_ROW_TAIL : 0;
  chunk = chunk > SINO_ROW_TAIL ? chunk / SINO_ROW_TAIL * SINO_ROW_TAIL : chunk;
  double samples = (double)SINO_MIN(chunk, trials->max_spectra);
  double sums = (double)(planner->groups * planner->nchans) * (samples + (double)halo) +
                (double)(trials->dm_count * planner->subbands) * samples;
  if (LEAST_SAVING * sums < (double)(trials->dm_count * planner->nchans) * samples)
    plan->rows = rows, plan->pitch = pitch, plan->chunk = chunk, plan->halo = halo;
}

/* Makes room for `bundles` that have `inputs` between them. */
static bool begin_stage(SinoDelayStage *stage, size_t width, size_t output_step, size_t bundles,
                        size_t inputs, SinoError *error) {
  *stage = (SinoDelayStage){sino_calloc(bundles, sizeof(SinoBundle), error),
                            sino_calloc(inputs * width, sizeof(uint32_t), error), .width = width,
                            .output_step = output_step};
  return stage->bundles && stage->delays;
}

/* Cuts `all` into bundles. Its delays are [output][pitch]. Spare places repeat the last output's.
 */
static void add_bundles(SinoDelayStage *stage, SinoBundle all, const uint32_t *delays,
                        size_t pitch) {
  for (uint32_t first = 0; first < all.outputs; first += (uint32_t)stage->width) {
    stage->bundles[stage->bundle_count++] = (SinoBundle){
        all.first_input, all.inputs, all.first_output + first * (uint32_t)stage->output_step,
        SINO_MIN(all.outputs - first, (uint32_t)stage->width), stage->delay_count};
    for (size_t input = 0; input < all.inputs; input++)
      for (size_t output = first; output < first + stage->width; output++)
        stage->delays[stage->delay_count++] =
            delays[SINO_MIN(output, all.outputs - 1) * pitch + input];
  }
}

static size_t width_for(size_t outputs) {
  return outputs < SINO_BUNDLE_WIDTH / 2 ? 1 : SINO_BUNDLE_WIDTH;
}

static bool plan_directly(SinoSubbands *plan, const Planner *planner, SinoError *error) {
  const SinoTrials *trials = planner->trials;
  size_t nchans = planner->nchans, width = width_for(trials->dm_count);
  size_t bundles = sino_divide_up(trials->dm_count, width);
  for (size_t i = 0; i < trials->dm_count * nchans; i++) {
    double delay_s =
        sino_dispersion_delay_s(trials->band, (int)(i % nchans), trials->dms[i / nchans]);
    plan->delays[i] = (uint32_t)round(delay_s / trials->band->tsamp_s);
  }
  if (!begin_stage(plan->stages, width, 1, bundles, bundles * nchans, error))
    return false;
  add_bundles(plan->stages, (SinoBundle){0, (uint32_t)nchans, 0, (uint32_t)trials->dm_count},
              plan->delays, nchans);
  return true;
}

/* A subband keeps the shape that it has at the group's middle DM, and each DM takes the nearest
 * shift of that. No delay lies outside the sweep. */
static void fit_subband(uint32_t *delays, const Planner *planner, size_t group, size_t subband) {
  const double *dms = planner->trials->dms, *rates = planner->rates;
  size_t first_dm = planner->dm_starts[group], end_dm = planner->dm_starts[group + 1];
  size_t first = planner->channel_starts[subband], end = planner->channel_starts[subband + 1];
  double middle = 0.5 * (dms[first_dm] + dms[end_dm - 1]), mean_rate = 0, mean_delay = 0;
  double one_end = round(middle * rates[first]), other_end = round(middle * rates[end - 1]);
  for (size_t channel = first; channel < end; channel++) {
    mean_rate += rates[channel] / (double)(end - first);
    mean_delay += round(middle * rates[channel]) / (double)(end - first);
  }
  for (size_t dm = first_dm; dm < end_dm; dm++) {
    double shift = fmax(fmin(round(dms[dm] * mean_rate - mean_delay),
                             (double)planner->sweep - fmax(one_end, other_end)),
                        -fmin(one_end, other_end));
    for (size_t channel = first; channel < end; channel++)
      delays[dm * planner->nchans + channel] = (uint32_t)(round(middle * rates[channel]) + shift);
  }
}

/* The first stage has the delays of each group's first DM, and the second has the rest. */
static bool plan_in_stages(SinoSubbands *plan, const Planner *planner, SinoError *error) {
  size_t nchans = planner->nchans, groups = planner->groups, subbands = planner->subbands;
  size_t width = width_for(groups), bundles = sino_divide_up(groups, width);
  uint32_t *leading = sino_calloc(groups * nchans, sizeof *leading, error);
  bool ok =
      leading &&
      begin_stage(plan->stages, width, subbands, bundles * subbands, bundles * nchans, error) &&
      begin_stage(plan->stages + 1, SINO_BUNDLE_WIDTH, 1, 2 * groups, 2 * groups * subbands, error);
  for (size_t group = 0; ok && group < groups; group++) {
    size_t first_dm = planner->dm_starts[group], dms = planner->dm_starts[group + 1] - first_dm;
    const uint32_t *delays = plan->delays + first_dm * nchans;
    uint32_t shifts[GROUP_DMS][SUBBANDS] = {{0}};
    for (size_t subband = 0; subband < subbands; subband++) {
      size_t channel = planner->channel_starts[subband];
      fit_subband(plan->delays, planner, group, subband);
      for (size_t dm = 0; dm < dms; dm++)
        shifts[dm][subband] = delays[dm * nchans + channel] - delays[channel];
    }
    memcpy(leading + group * nchans, delays, nchans * sizeof *delays);
    SinoBundle all = {(uint32_t)(group * subbands), (uint32_t)subbands, (uint32_t)first_dm,
                      (uint32_t)dms};
    add_bundles(plan->stages + 1, all, (const uint32_t *)shifts, SUBBANDS);
  }
  for (uint32_t subband = 0; ok && subband < subbands; subband++) {
    uint32_t first = (uint32_t)planner->channel_starts[subband];
    SinoBundle all = {first, (uint32_t)planner->channel_starts[subband + 1] - first, subband,
                      (uint32_t)groups};
    add_bundles(plan->stages, all, leading + first, nchans);
  }
  free(leading);
  return ok;
}

bool sino_subbands_make(SinoSubbands *plan, const SinoTrials *trials, SinoError *error) {
  const SinoBand *band = trials->band;
  size_t nchans = (size_t)band->nchans;
  *plan = (SinoSubbands){.delays = sino_calloc(trials->dm_count * nchans, sizeof(uint32_t), error)};
  Planner planner = {trials, nchans, sino_dispersion_sweep(band, trials->dms[trials->dm_count - 1]),
                     sino_calloc(nchans, sizeof(double), error),
                     .dm_starts = sino_calloc(trials->dm_count + 1, sizeof(size_t), error)};
  bool ok = plan->delays && planner.rates && planner.dm_starts;
  for (size_t channel = 0; ok && channel < nchans; channel++) {
    planner.rates[channel] = sino_dispersion_delay_s(band, (int)channel, 1) / band->tsamp_s;
    planner.sweep_rate = fmax(planner.sweep_rate, planner.rates[channel]);
  }
  size_t room = sino_subbands_room(band->nchans, trials->dm_count, trials->max_spectra);
  if (ok && trials->may_share && room && planner.sweep_rate > 0) {
    divide(&planner);
    weigh(plan, &planner, room);
  }
  ok = ok && (plan->rows ? plan_in_stages : plan_directly)(plan, &planner, error);
  free(planner.rates);
  free(planner.dm_starts);
  return ok;
}

void sino_subbands_clear(SinoSubbands *plan) {
  for (size_t i = 0; i < SINO_COUNT(plan->stages); i++) {
    free(plan->stages[i].bundles);
    free(plan->stages[i].delays);
  }
  free(plan->delays);
  *plan = (SinoSubbands){0};
}
