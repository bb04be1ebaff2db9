#include "pulsar/ladder.h"
#include "pulsar/climb.h"
#include "pulsar/hough.h"
#include "pulsar/significance.h"

#include <math.h>

/* A row loses 5.5% of a track's power times the square of its drift, in resolved bins. Up to this
 * root-mean-square drift, that costs less than shorter rows would. */
#define MAX_DRIFT_BINS 1.8

/* Neighbouring templates and bins pass a threshold together. */
#define VOXELS_PER_PEAK 2.0

/* It keeps the level of a bright cell well above that of a zapped one. */
#define MAX_BRIGHT_SHARE 0.25

enum {
  MIN_TURNS = 4, /* of the fundamental in a row: below that, harmonics share bins */
  LARGEST_BANK = 3000000,
};

static size_t rows_of_rung(size_t rung) { /* 1, 2, 3, 4, 6, 8, 12, 16, ... */
  if (rung == 0)
    return 1;
  return (size_t)(rung % 2 ? 2 : 3) << (rung - 1) / 2;
}

static double max_slope(const SinoDpsShape *shape) {
  return MAX_DRIFT_BINS / (shape->bin_hz * shape->row_s);
}

static void list_passes(const SinoLadder *ladder, SinoRung *rung, size_t rows_before,
                        int max_harmonics) {
  const SinoSearchBounds *bounds = &ladder->bounds;
  const SinoDpsShape *shape = &rung->shape;
  double needed_from = 0;
  if (rows_before) {
    double ratio = (double)rows_before / (double)shape->rows;
    needed_from = max_slope(shape) * ratio * ratio / sino_bank_slope_per_bin(shape, &bounds->orbit);
  }
  double low_hz = fmax(bounds->spin_low_hz, MIN_TURNS / shape->row_s);
  rung->pass_count = 0;
  for (int power = 1; power < 2 * max_harmonics; power *= 2) {
    int harmonics = SINO_MIN(power, max_harmonics);
    double first = floor(fmax(harmonics * low_hz / shape->bin_hz, needed_from));
    double end = fmin(ceil(harmonics * bounds->spin_high_hz / shape->bin_hz) + 1,
                      0.5 * (double)shape->fft_length);
    if (first < end)
      rung->passes[rung->pass_count++] =
          (SinoPass){.harmonics = harmonics, .first_bin = (size_t)first, .end_bin = (size_t)end};
  }
}

/* Each doubling of harmonics doubles the bins, and adds less as rows get shorter. */
static size_t bank_limit(int harmonics) {
  if (harmonics <= 2)
    return harmonics == 1 ? LARGEST_BANK : 750000;
  return harmonics <= 4 ? 100000 : 25000;
}

/* Makes the rung's bank, giving up its highest passes while that is very large. */
static bool fill_rung(SinoLadder *ladder, SinoRung *rung, size_t rows_before, SinoError *error) {
  for (;;) {
    list_passes(ladder, rung, rows_before, ladder->fewest_harmonics);
    if (!rung->pass_count)
      return true;
    const SinoPass *top = &rung->passes[rung->pass_count - 1];
    size_t limit = bank_limit(top->harmonics);
    if (rung->shape.rows <= SINO_HOUGH_MAX_ROWS) {
      if (!sino_bank_make(&rung->bank, &rung->shape, &ladder->bounds.orbit, max_slope(&rung->shape),
                          top->end_bin, limit, error))
        return false;
      if (rung->bank.count <= limit)
        return true;
      sino_bank_clear(&rung->bank);
    }
    if (top->harmonics == 1)
      return SINO_REFUSE(error,
                         "these orbits need over %d templates or %d rows. Narrow --spin, --pb, "
                         "--a1-max or --companion-max, or shorten --window.",
                         LARGEST_BANK, SINO_HOUGH_MAX_ROWS);
    ladder->fewest_harmonics = (int)sino_power_of_two_up((size_t)top->harmonics) / 2;
  }
}

/* Keeps only the bins that some track reaches. */
static void trim_shape(SinoRung *rung, const SinoOrbitBounds *bounds) {
  double swing = sino_orbit_swing_limit(bounds, bounds->pb_low_s);
  double end = (double)rung->passes[rung->pass_count - 1].end_bin * (1 + 2 * swing) + 8;
  rung->shape.bins = (size_t)fmin(end, (double)rung->shape.bins);
}

/* A pass's claim on the climbs. The more rows, the more coherence can add; and few faint pulsars
 * show over two harmonics. */
static double climb_weight(const SinoRung *rung, const SinoPass *pass) {
  size_t rows = rung->shape.rows;
  if (rows == 1 || pass->harmonics > 4 ||
      rows * (size_t)SINO_MAX(pass->harmonics, 2) > SINO_CLIMB_MAX_TERMS)
    return 0;
  return (double)rows * (pass->harmonics > 2 ? 0.25 : 1);
}

/* Radar's rule of thumb for the count that loses least against summed power is 0.955 n^0.8 of n.
 * This share makes just that count significant, so whole votes waste no false alarms. */
static double choose_bright_share(double log_chance, double terms) {
  return sino_share_for_chance(log_chance, round(0.955 * pow(terms, 0.8)), terms, MAX_BRIGHT_SHARE);
}

static float threshold_for(const SinoLadder *ladder, const SinoPass *pass, double terms,
                           double log_chance) {
  if (ladder->bounds.statistic == SINO_STATISTIC_POWER)
    return (float)(sino_sum_for_chance(log_chance, terms) - terms);
  return (float)(sino_votes_for_chance(log_chance, terms, pass->bright_share) - 0.5);
}

static void set_thresholds(SinoLadder *ladder) {
  const SinoSearchBounds *bounds = &ladder->bounds;
  double passes = 0, weights = 0, voxels = 0, dms = (double)bounds->dm_count;
  for (SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++)
    for (SinoPass *pass = rung->passes; pass < rung->passes + rung->pass_count; pass++) {
      pass->voxels = sino_bank_voxels(&rung->bank, pass->first_bin, pass->end_bin);
      passes++;
      weights += climb_weight(rung, pass);
      voxels += climb_weight(rung, pass) > 0 ? pass->voxels * dms : 0;
    }
  /* A small search is nearly complete with a few climbs, and more would only slow it. */
  ladder->candidates = (size_t)fmin((double)bounds->candidates, ceil(0.1 * sqrt(voxels)));
  double share = (ladder->candidates ? 1 - SINO_CLIMB_SHARE : 1) / passes;

  for (SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++)
    for (SinoPass *pass = rung->passes; pass < rung->passes + rung->pass_count; pass++) {
      double terms = (double)rung->shape.rows * pass->harmonics;
      pass->log_trials = log(pass->voxels * dms / share);
      double log_chance = log(bounds->false_alarms) - pass->log_trials;
      if (bounds->statistic == SINO_STATISTIC_VOTES)
        pass->bright_share = choose_bright_share(log_chance, terms);
      pass->threshold = threshold_for(ladder, pass, terms, log_chance);
      pass->faint_threshold = pass->threshold;
      if (!ladder->candidates || climb_weight(rung, pass) == 0)
        continue;
      double above =
          VOXELS_PER_PEAK * (double)ladder->candidates * climb_weight(rung, pass) / weights;
      double chance = fmin(above / (pass->voxels * dms), 1e-3);
      pass->faint_threshold =
          fminf(pass->threshold, threshold_for(ladder, pass, terms, log(chance)));
    }
}

bool sino_ladder_make(SinoLadder *ladder, const SinoSearchBounds *bounds, size_t samples,
                      double tsamp_s, SinoError *error) {
  *ladder = (SinoLadder){.bounds = *bounds,
                         .samples = samples,
                         .tsamp_s = tsamp_s,
                         .fewest_harmonics = bounds->harmonics};
  if (samples > SINO_MAX_SAMPLES)
    return SINO_REFUSE(error, "a window of %zu samples exceeds the limit of %d. Shorten --window.",
                       samples, SINO_MAX_SAMPLES);
  for (size_t index = 0; rows_of_rung(index) * 2 * MIN_TURNS < samples; index++) {
    SinoRung rung = {.shape = sino_dps_shape(samples, tsamp_s, rows_of_rung(index), INFINITY)};
    if (!fill_rung(ladder, &rung, index ? rows_of_rung(index - 1) : 0, error)) {
      sino_ladder_clear(ladder);
      return false;
    }
    if (!rung.pass_count)
      break;
    trim_shape(&rung, &bounds->orbit);
    ladder->rungs[ladder->rung_count++] = rung;
  }
  set_thresholds(ladder);
  return true;
}

void sino_ladder_clear(SinoLadder *ladder) {
  for (size_t i = 0; i < ladder->rung_count; i++)
    sino_bank_clear(&ladder->rungs[i].bank);
  ladder->rung_count = 0;
}

static size_t bin_within(const SinoRung *rung, const SinoPass *pass, double hz) {
  double bin = ceil(hz * pass->harmonics / rung->shape.bin_hz);
  return (size_t)fmin(fmax(bin, (double)pass->first_bin), (double)pass->end_bin);
}

SinoPass sino_pass_within(const SinoRung *rung, SinoPass pass, SinoSpins spins) {
  SinoPass part = pass;
  part.first_bin = bin_within(rung, &pass, spins.low_hz);
  part.end_bin = bin_within(rung, &pass, spins.high_hz);
  return part;
}

double sino_ladder_voxels(const SinoLadder *ladder, SinoSpins spins) {
  double voxels = 0;
  for (const SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++)
    for (size_t i = 0; i < rung->pass_count; i++) {
      SinoPass part = sino_pass_within(rung, rung->passes[i], spins);
      voxels += sino_bank_voxels(&rung->bank, part.first_bin, part.end_bin);
    }
  return voxels;
}
