#include "pulsar/fold.h"
#include "pulsar/significance.h"

#include <math.h>
#include <string.h>

enum { SHOWN_HARMONICS = 4, POINTS_PER_ROW = 64 };

typedef struct {
  SinoComplex at[SINO_FOLD_HARMONICS][SINO_FOLD_SUBINTS];
} Harmonics;

static SinoComplex turned(double turns) {
  return (SinoComplex){(float)cos(2 * SINO_PI * turns), (float)sin(2 * SINO_PI * turns)};
}

static void measure(SinoFold *fold) {
  double sum = 0, least = INFINITY;
  for (int count = 1; count <= SINO_FOLD_HARMONICS; count++) {
    sum += fold->powers[count - 1];
    double log_chance = sino_log_chance(sum, count);
    if (log_chance < least) {
      least = log_chance;
      fold->harmonics = count;
      fold->snr = sqrt(2 * fmax(sum - count, 0));
    }
  }
  fold->strongest = 1;
  for (int harmonic = 2; harmonic <= fold->harmonics; harmonic++)
    if (fold->powers[harmonic - 1] > fold->powers[fold->strongest - 1])
      fold->strongest = harmonic;
}

static void draw_profiles(SinoFold *fold, const Harmonics *harmonics) {
  /* A few more harmonics than are significant let the noise show beside the pulse. */
  int count = SINO_MIN(2 * fold->harmonics + 4, SINO_FOLD_HARMONICS);
  float subints[SINO_FOLD_SUBINTS][SINO_FOLD_PHASES] = {0}, profile[SINO_FOLD_PHASES] = {0};
  float scale = sqrtf(2.0f / (float)count);
  int peak = 0;
  for (int phase = 0; phase < SINO_FOLD_PHASES; phase++) {
    for (int h = 0; h < count; h++) {
      SinoComplex turn = turned((double)(h + 1) * phase / SINO_FOLD_PHASES);
      float taper = 1 - powf((float)h / (float)count, 3); /* or a narrow pulse would ring */
      for (int i = 0; i < SINO_FOLD_SUBINTS; i++) {
        float value = scale * taper * sino_complex_product(harmonics->at[h][i], turn).re;
        subints[i][phase] += value * sqrtf(SINO_FOLD_SUBINTS);
        profile[phase] += value;
      }
    }
    peak = profile[phase] > profile[peak] ? phase : peak;
  }
  for (int phase = 0; phase < SINO_FOLD_PHASES; phase++) {
    int from = (phase + peak + SINO_FOLD_PHASES / 2) % SINO_FOLD_PHASES;
    fold->profile[phase] = profile[from];
    for (int i = 0; i < SINO_FOLD_SUBINTS; i++)
      fold->subints[i][phase] = subints[i][from];
  }
}

/* Adds one harmonic's row. It is drawn about the orbit's own frequency in that row, so that a wide
 * orbit needs no more points than a narrow one. */
static void draw_dps_row(SinoFold *fold, size_t row, const SinoComplex *values, int harmonic,
                         double centre_hz, double row_s) {
  for (int column = 0; column < SINO_FOLD_COLUMNS; column++) {
    double hz = fold->low_hz + (fold->high_hz - fold->low_hz) * (column + 0.5) / SINO_FOLD_COLUMNS;
    double turns_per_point = harmonic * (centre_hz - hz) * row_s / POINTS_PER_ROW;
    SinoComplex sum = {0}, step = turned(turns_per_point);
    for (int i = POINTS_PER_ROW - 1; i >= 0; i--) {
      sum = sino_complex_product(sum, step);
      sum = (SinoComplex){sum.re + values[i].re, sum.im + values[i].im};
    }
    if (fabs(turns_per_point) < 0.5)
      fold->dps[row][column] += sino_power_of(sum) * (float)fold->rows - 1;
  }
}

static bool draw_dps(SinoBands *bands, const SinoOrbit *orbit, SinoFold *fold, SinoError *error) {
  double span_s = sino_bands_span_s(bands), low_hz = 0, high_hz = 0;
  sino_orbit_band(orbit, span_s, &low_hz, &high_hz);
  /* Enough rows for the track's slope, or else as many as stay bright. */
  double rows = fmax(2 * sqrt((high_hz - low_hz) * span_s), fmin(fold->snr * fold->snr / 30, 24));
  fold->rows = (size_t)fmin(fmax(rows, 4), SINO_FOLD_MAX_ROWS);
  double row_s = span_s / (double)fold->rows;
  double margin_hz = fmin(fmax(0.25 * (high_hz - low_hz), 3 / row_s), 0.45 * low_hz);
  fold->low_hz = low_hz - margin_hz;
  fold->high_hz = high_hz + margin_hz;

  SinoComplex values[SINO_FOLD_MAX_ROWS * POINTS_PER_ROW];
  for (int harmonic = 1; harmonic <= SINO_MIN(fold->harmonics, SHOWN_HARMONICS); harmonic++) {
    if (!sino_bands_follow(bands, orbit, harmonic, NULL, values, fold->rows * POINTS_PER_ROW,
                           error))
      return false;
    for (size_t row = 0; row < fold->rows; row++)
      draw_dps_row(fold, row, values + row * POINTS_PER_ROW, harmonic,
                   sino_orbit_frequency_hz(orbit, ((double)row + 0.5) * row_s), row_s);
  }
  return true;
}

bool sino_fold(SinoBands *bands, const SinoOrbit *orbit, const SinoZapList *zaps, SinoFold *fold,
               SinoError *error) {
  Harmonics harmonics;
  memset(fold, 0, sizeof *fold);
  for (int h = 0; h < SINO_FOLD_HARMONICS; h++) {
    if (!sino_bands_follow(bands, orbit, h + 1, zaps, harmonics.at[h], SINO_FOLD_SUBINTS, error))
      return false;
    fold->powers[h] = sino_segment_power(harmonics.at[h], SINO_FOLD_SUBINTS, 1);
  }
  measure(fold);
  draw_profiles(fold, &harmonics);
  return draw_dps(bands, orbit, fold, error);
}
