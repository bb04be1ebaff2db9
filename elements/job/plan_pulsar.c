#include "formats/zap.h"
#include "job/plan.h"
#include "pulsar/band.h"
#include "pulsar/hough.h"

#include <math.h>

#define DEFAULT_COMPANION_MSUN 0.2
enum { MAX_DMS = 20000 };

SinoLadder *sino_ladder_new(const SinoSearchBounds *bounds, size_t samples, double tsamp_s,
                            SinoError *error) {
  SinoLadder *ladder = g_atomic_rc_box_new0(SinoLadder);
  if (!sino_ladder_make(ladder, bounds, samples, tsamp_s, error))
    g_clear_pointer(&ladder, sino_ladder_unref);
  return ladder;
}

SinoLadder *sino_ladder_ref(SinoLadder *ladder) {
  return g_atomic_rc_box_acquire(ladder);
}

void sino_ladder_unref(SinoLadder *ladder) {
  g_atomic_rc_box_release_full(ladder, (GDestroyNotify)sino_ladder_clear);
}

static SinoSearchBounds bounds_of(const SinoOptions *settings, double window_s) {
  const SinoOptionValue *at = settings->at;
  const SinoOptionValue *pb = &at[SINO_SET_PB];
  double companion = at[SINO_SET_A1_MAX].given ? INFINITY : DEFAULT_COMPANION_MSUN;
  return (SinoSearchBounds){.spin_low_hz = at[SINO_SET_SPIN].value,
                            .spin_high_hz = at[SINO_SET_SPIN].high,
                            .orbit = {pb->given ? pb->value : fmax(window_s / 2, 1800),
                                      pb->given ? pb->high : fmax(window_s * 4, 14400),
                                      sino_option_or(settings, SINO_SET_A1_MAX, INFINITY),
                                      sino_option_or(settings, SINO_SET_COMPANION_MAX, companion)},
                            .harmonics = (int)at[SINO_SET_HARMONICS].value,
                            .false_alarms = at[SINO_SET_FALSE_ALARMS].value,
                            .candidates = (size_t)at[SINO_SET_CANDIDATES].value,
                            .statistic = (SinoStatistic)at[SINO_SET_STATISTIC].value};
}

static bool check_bounds(const SinoSearchBounds *bounds, const SinoStream *stream,
                         SinoError *error) {
  double nyquist_hz = 0.5 / stream->radio.band.tsamp_s, pb_s = bounds->orbit.pb_low_s;
  if (bounds->spin_low_hz == bounds->spin_high_hz)
    return SINO_REFUSE(error, "--spin needs a range, LOW:HIGH, in Hz.");
  if (bounds->spin_low_hz >= nyquist_hz)
    return SINO_REFUSE(error, "%s: its samples reach only %.6g Hz. Lower --spin.", stream->name,
                       nyquist_hz);
  if (sino_orbit_swing_limit(&bounds->orbit, pb_s) > 0.05)
    return SINO_REFUSE(error, "these orbits move at over 5%% of the speed of light. Lower "
                              "--a1-max or --companion-max, or raise --pb.");
  return true;
}

static bool list_even_dms(GArray *dms, const SinoOptionValue *asked, size_t count,
                          SinoError *error) {
  if ((count == 1) != (asked->value == asked->high))
    return SINO_REFUSE(error, "--dm-trials must be 1 for one DM, and 2 or more for a range.");
  for (size_t i = 0; i < count; i++)
    g_array_append_vals(dms,
                        &(double){asked->value + (asked->high - asked->value) * (double)i /
                                                     (double)MAX(count - 1, 1)},
                        1);
  return true;
}

static bool list_dms(GArray *dms, const SinoOptions *settings, const SinoStream *stream,
                     const SinoSearchBounds *bounds, SinoError *error) {
  const SinoOptionValue *asked = &settings->at[SINO_SET_DM];
  const SinoBand *band = &stream->radio.band;
  if (band->nchans == 1) {
    double dm = sino_option_or(settings, SINO_SET_DM, stream->radio.dm);
    g_array_append_val(dms, dm);
    return asked->value == asked->high ||
           SINO_REFUSE(error,
                       "%s has one channel, so a range of DMs cannot be searched. Drop --dm.",
                       stream->name);
  }
  if (!asked->given)
    return SINO_REFUSE(error, "%s has %d channels. Give a DM or a range with --dm, such as 0:300.",
                       stream->name, band->nchans);

  if (settings->at[SINO_SET_DM_TRIALS].given)
    return list_even_dms(dms, asked, (size_t)settings->at[SINO_SET_DM_TRIALS].value, error);

  double resolution_s = fmax(band->tsamp_s, 0.25 / (bounds->harmonics * bounds->spin_high_hz));
  double dm = asked->value;
  while (dm < asked->high) {
    g_array_append_val(dms, dm);
    dm = sino_next_dm(band, dm, resolution_s);
    if (dms->len >= MAX_DMS)
      return SINO_REFUSE(error, "--dm %s takes over %d trials. Narrow it.", asked->text, MAX_DMS);
  }
  g_array_append_val(dms, asked->high);
  return true;
}

/* About a second, so that a live stream moves steadily, or a 64th of a file. But never so little
 * that launches cost more than the work, nor over 16M samples. */
static size_t block_spectra(const SinoRadioStream *radio, size_t dm_count) {
  size_t width = SINO_MAX((size_t)radio->band.nchans * (size_t)radio->samples.products, dm_count);
  size_t second = sino_power_of_two_up(
      (size_t)fmin(fmax(1 / radio->band.tsamp_s, (double)radio->spectra / 64), 1 << 18));
  size_t most = ((size_t)1 << 24) / sino_power_of_two_up(width);
  return SINO_MAX(SINO_MIN(SINO_MAX(second, 16384), most), (size_t)SINO_CLEAN_STRETCH);
}

size_t sino_plan_live_block(const SinoPlan *plan, const SinoBand *band, uint64_t position) {
  const GArray *dms = plan->pulsar.all_dms;
  size_t sweep = sino_dispersion_sweep(band, g_array_index(dms, double, dms->len - 1));
  /* The first block sets the levels, so it is never very short. */
  uint64_t least = MAX(position + 1, SINO_CLEAN_STRETCH), hop = plan->hop;
  uint64_t end = least + (plan->window + sweep + hop - least % hop) % hop;
  return MIN(end - position, plan->block);
}

static size_t kept_bytes(const SinoPlan *plan, const SinoRadioStream *radio) {
  const SinoPulsarPlan *pulsar = &plan->pulsar;
  size_t spectra = plan->window + MIN(plan->hop, plan->window / SINO_AHEAD_PARTS) + 5 * plan->block;
  /* A block's room is a power of two, as is that of the short one which ends a live hop. */
  size_t rest = radio->is_live ? plan->hop % plan->block : 0;
  if (rest)
    spectra += (spectra / plan->hop + 1) * (sino_power_of_two_up(rest) - rest);
  size_t room = sino_power_of_two_up(sino_divide_up(plan->block, pulsar->series.downsample));
  return sino_divide_up(spectra, plan->block) * room * pulsar->most_dms *
         pulsar->series.sample_bytes;
}

static size_t memory_bytes(const SinoPlan *plan, const SinoRadioStream *radio) {
  const GArray *dms = plan->pulsar.all_dms;
  const SinoLadder *ladder = plan->pulsar.ladder;
  size_t channels = plan->block * (size_t)radio->band.nchans * sizeof(float);
  size_t front = 2 * plan->block_bytes * (SINO_QUEUED_BLOCKS + 2) + channels +
                 sino_clean_workspace_bytes(&radio->samples, plan->block) +
                 sino_dedisperse_bytes(&radio->band, g_array_index(dms, double, dms->len - 1),
                                       dms->len, plan->block);
  size_t series =
             kept_bytes(plan, radio) + (ladder->samples + plan->block * dms->len) * sizeof(float),
         transform = 0, banks = 0;
  for (const SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++) {
    transform = SINO_MAX(transform, sino_spectrum_workspace_bytes(&rung->shape));
    banks += sino_hough_plan_bytes(rung->bank.count, rung->shape.rows);
  }
  size_t votes = ladder->bounds.statistic == SINO_STATISTIC_VOTES ? plan->pulsar.dps_bytes : 0;
  return front + series + transform + plan->pulsar.dps_bytes + votes + banks +
         sino_hough_workspace_bytes() + sino_bands_bytes(ladder->samples);
}

static bool try_format(SinoPlan *plan, const SinoSearchBounds *bounds, const SinoRadioStream *radio,
                       SinoError *error) {
  SinoPulsarPlan *pulsar = &plan->pulsar;
  size_t downsample = pulsar->series.downsample, samples = sino_divide_up(plan->window, downsample);
  g_clear_pointer(&pulsar->ladder, sino_ladder_unref);
  pulsar->ladder =
      sino_ladder_new(bounds, samples, (double)downsample * radio->band.tsamp_s, error);
  /* Padding to a fast length adds at most a quarter. */
  pulsar->dps_bytes = (samples + samples / 4 + 16 * (size_t)SINO_HOUGH_MAX_ROWS) * sizeof(SinoHalf);
  if (pulsar->ladder)
    plan->memory_bytes = memory_bytes(plan, radio);
  return pulsar->ladder != NULL;
}

/* Keeps the series whole if that fits. Else it takes 8 bits, and then halves the rate again and
 * again, but never so far that the fastest spin loses its second harmonic. */
static bool choose_format(SinoPlan *plan, const SinoOptions *settings,
                          const SinoSearchBounds *bounds, const SinoRadioStream *radio,
                          SinoError *error) {
  const SinoOptionValue *bits = &settings->at[SINO_SET_SERIES_BITS],
                        *downsample = &settings->at[SINO_SET_DOWNSAMPLE];
  SinoSeriesFormat *format = &plan->pulsar.series;
  *format = (SinoSeriesFormat){downsample->given ? (size_t)downsample->value : 1,
                               bits->value > 0 ? 1 : sizeof(float)};
  double coarsest =
      fmin(0.5 / (MIN(bounds->harmonics, 2) * bounds->spin_high_hz * radio->band.tsamp_s), 64);
  for (;;) {
    bool may_narrow = !bits->given && format->sample_bytes > 1,
         may_halve = !downsample->given && 2 * (double)format->downsample <= coarsest;
    bool too_long = plan->window / format->downsample > SINO_MAX_SAMPLES;
    bool is_last = !may_halve && (!may_narrow || too_long);
    if (is_last || (!too_long && kept_bytes(plan, radio) < plan->budget_bytes)) {
      if (!try_format(plan, bounds, radio, error))
        return false;
      if (is_last || plan->memory_bytes <= plan->budget_bytes)
        break;
    }
    if (may_narrow && !too_long)
      format->sample_bytes = 1;
    else
      format->downsample *= 2;
  }
  plan->window = sino_round_up(plan->window, format->downsample);
  plan->hop = sino_round_up(plan->hop, format->downsample);
  return true;
}

/* The narrowest pulse that it allows for is a tenth of the shortest period. */
static bool may_share(const SinoPlan *plan, const SinoOptions *settings, double tsamp_s) {
  enum { AUTO, OFF, ON };
  int asked = (int)settings->at[SINO_SET_SUBBANDS].value;
  double loss = sino_sharing_loss(tsamp_s, plan->pulsar.series.downsample,
                                  0.1 / plan->pulsar.ladder->bounds.spin_high_hz);
  return asked == ON || (asked == AUTO && loss < 0.03);
}

static void warn_of_limits(const SinoPlan *plan, const SinoStream *stream, GPtrArray *warnings) {
  const SinoLadder *ladder = plan->pulsar.ladder;
  const GArray *dms = plan->pulsar.all_dms;
  if (!ladder->rung_count)
    sino_warn(warnings, "%.3g s of data are too few for any frequency in --spin.",
              (double)plan->window * plan->seconds_each);
  if (plan->pulsar.series.downsample > 1 &&
      ladder->bounds.harmonics * ladder->bounds.spin_high_hz > 0.5 / ladder->tsamp_s)
    sino_warn(warnings, "the series are kept at %.6g us, so harmonics above %.0f Hz are lost.",
              1e6 * ladder->tsamp_s, 0.5 / ladder->tsamp_s);
  double dm = g_array_index(dms, double, dms->len - 1);
  if (stream->radio.spectra &&
      sino_dispersion_sweep(&stream->radio.band, dm) > stream->radio.spectra / 5)
    sino_warn(warnings,
              "%s: DM %g sweeps across the band for over a fifth of it, so its end is searched "
              "with few channels.",
              stream->name, dm);
}

bool sino_plan_pulsar(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                      GPtrArray *warnings, SinoError *error) {
  const SinoRadioStream *radio = &stream->radio;
  double tsamp_s = radio->band.tsamp_s;
  if (!radio->spectra && !settings->at[SINO_SET_WINDOW_S].given)
    return SINO_REFUSE(error, "%s is a stream of unknown length. Give --window, such as 10m.",
                       stream->name);
  if (!sino_plan_window(plan, ceil(sino_option_or(settings, SINO_SET_WINDOW_S, 0) / tsamp_s - 1e-3),
                        ceil(sino_option_or(settings, SINO_SET_HOP_S, 0) / tsamp_s - 1e-3),
                        radio->spectra, error))
    return false;
  if (!plan->window)
    return SINO_REFUSE(error, "--window is shorter than one sample of %s.", stream->name);

  SinoSearchBounds bounds = bounds_of(settings, (double)plan->window * tsamp_s);
  plan->pulsar.all_dms = g_array_new(FALSE, FALSE, sizeof(double));
  if (!check_bounds(&bounds, stream, error) ||
      !list_dms(plan->pulsar.all_dms, settings, stream, &bounds, error))
    return false;
  bounds.dm_count = plan->pulsar.all_dms->len;
  sino_plan_shard_dms(plan);
  if (settings->at[SINO_SET_ZAP].given) {
    plan->pulsar.zaps = sino_zap_read(settings->at[SINO_SET_ZAP].text, radio->barycentric, error);
    if (!plan->pulsar.zaps)
      return false;
    bounds.zaps = (SinoZapList){(const SinoZap *)plan->pulsar.zaps->data, plan->pulsar.zaps->len};
  }

  plan->seconds_each = tsamp_s;
  plan->block = block_spectra(radio, bounds.dm_count);
  plan->block_bytes = plan->block * sino_spectrum_bits(&radio->samples) / 8;
  if (radio->is_live) /* for the marks of lost spectra */
    plan->block_bytes += plan->block;
  if (!choose_format(plan, settings, &bounds, radio, error))
    return false;
  if (!plan->pulsar.ladder->rung_count && (!radio->spectra || plan->window < radio->spectra))
    return SINO_REFUSE(error,
                       "--window is too short for any frequency in --spin to turn four times.");
  plan->pulsar.may_share = may_share(plan, settings, tsamp_s);
  sino_plan_shard_spins(plan);
  warn_of_limits(plan, stream, warnings);
  return true;
}

static void describe_range(JsonObject *object, const char *name, double low, double high) {
  if (isnan(low)) {
    json_object_set_null_member(object, name);
    return;
  }
  JsonArray *range = sino_json_array(object, name);
  json_array_add_double_element(range, low);
  json_array_add_double_element(range, high);
}

void sino_plan_describe_pulsar(const SinoPlan *plan, JsonObject *object) {
  const SinoLadder *ladder = plan->pulsar.ladder;
  const SinoSearchBounds *bounds = &ladder->bounds;
  const GArray *dms = plan->pulsar.all_dms;
  sino_json_number(object, "window_s", (double)plan->window * plan->seconds_each);
  sino_json_number(object, "hop_s", (double)plan->hop * plan->seconds_each);
  describe_range(object, "dm", g_array_index(dms, double, 0),
                 g_array_index(dms, double, dms->len - 1));
  sino_json_count(object, "dm_trials", dms->len);
  if (plan->shard.count) {
    const GArray *own = plan->pulsar.dms;
    describe_range(object, "shard_dm", g_array_index(own, double, 0),
                   g_array_index(own, double, own->len - 1));
    describe_range(object, "shard_spin_hz", fmax(plan->pulsar.spins.low_hz, bounds->spin_low_hz),
                   fmin(plan->pulsar.spins.high_hz, bounds->spin_high_hz));
  }
  sino_json_count(object, "downsample", plan->pulsar.series.downsample);
  sino_json_count(object, "series_bits", 8 * plan->pulsar.series.sample_bytes);
  sino_json_count(object, "zapped_ranges", bounds->zaps.count);
  describe_range(object, "spin_hz", bounds->spin_low_hz, bounds->spin_high_hz);
  describe_range(object, "pb_s", bounds->orbit.pb_low_s, bounds->orbit.pb_high_s);
  sino_json_number(object, "a1_max_lts", bounds->orbit.a1_max_lts);
  sino_json_number(object, "companion_max_msun", bounds->orbit.companion_max_msun);
  sino_json_count(object, "harmonics", (uint64_t)bounds->harmonics);
  sino_json_count(object, "harmonics_at_highest_acceleration", (uint64_t)ladder->fewest_harmonics);
  sino_json_number(object, "false_alarms", bounds->false_alarms);
  sino_json_count(object, "candidates", ladder->candidates);
  sino_json_text(object, "statistic",
                 bounds->statistic == SINO_STATISTIC_VOTES ? "votes" : "power");

  JsonArray *rungs = sino_json_array(object, "rungs");
  for (const SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++) {
    JsonObject *entry = json_object_new();
    double voxels = 0;
    for (size_t i = 0; i < rung->pass_count; i++)
      voxels += rung->passes[i].voxels;
    sino_json_count(entry, "rows", rung->shape.rows);
    sino_json_number(entry, "row_s", rung->shape.row_s);
    sino_json_count(entry, "templates", rung->bank.count);
    sino_json_count(entry, "voxels", (uint64_t)voxels);
    json_array_add_object_element(rungs, entry);
  }
}
