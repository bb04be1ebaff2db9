#include "pulsar/fold_backend.h"
#include "pulsar/significance.h"

#include <math.h>
#include <string.h>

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

/* Sums the subintegrations, and turns them all so that the peak is at the middle. */
static void centre_profiles(SinoFold *fold) {
  int peak = 0;
  for (int phase = 0; phase < SINO_FOLD_PHASES; phase++) {
    for (int i = 0; i < SINO_FOLD_SUBINTS; i++)
      fold->profile[phase] += fold->subints[i][phase] / sqrtf(SINO_FOLD_SUBINTS);
    peak = fold->profile[phase] > fold->profile[peak] ? phase : peak;
  }
  for (int i = 0; i <= SINO_FOLD_SUBINTS; i++) {
    float *row = i < SINO_FOLD_SUBINTS ? fold->subints[i] : fold->profile, old[SINO_FOLD_PHASES];
    memcpy(old, row, sizeof old);
    for (int phase = 0; phase < SINO_FOLD_PHASES; phase++)
      row[phase] = old[(phase + peak + SINO_FOLD_PHASES / 2) % SINO_FOLD_PHASES];
  }
}

static void lay_out_dps(SinoFold *fold, const SinoOrbit *orbit, double span_s) {
  double low_hz = 0, high_hz = 0;
  sino_orbit_band(orbit, span_s, &low_hz, &high_hz);
  /* Enough rows for the track's slope, or else as many as stay bright. */
  double rows = fmax(2 * sqrt((high_hz - low_hz) * span_s), fmin(fold->snr * fold->snr / 30, 24));
  fold->rows = (size_t)fmin(fmax(rows, 4), SINO_FOLD_MAX_ROWS);
  double row_s = span_s / (double)fold->rows;
  double margin_hz = fmin(fmax(0.25 * (high_hz - low_hz), 3 / row_s), 0.45 * low_hz);
  fold->low_hz = low_hz - margin_hz;
  fold->high_hz = high_hz + margin_hz;
}

static bool measure_harmonics(SinoBands *bands, const SinoOrbit *orbit, const SinoZapList *zaps,
                              SinoFoldWork *work, SinoFold *fold, SinoError *error) {
  SinoComplex harmonics[SINO_FOLD_HARMONICS][SINO_FOLD_SUBINTS];
  for (int h = 0; h < SINO_FOLD_HARMONICS; h++)
    if (!sino_bands_trace(bands, orbit, h + 1, zaps, work->harmonics[h], SINO_FOLD_SUBINTS, error))
      return false;
  if (!sino_queue_download(sino_bands_queue(bands), harmonics, work->harmonics, sizeof harmonics,
                           error))
    return false;
  for (int h = 0; h < SINO_FOLD_HARMONICS; h++)
    fold->powers[h] = sino_segment_power(harmonics[h], SINO_FOLD_SUBINTS, 1);
  measure(fold);
  return true;
}

static bool draw(SinoBands *bands, const SinoOrbit *orbit, SinoFoldWork *work, SinoFold *fold,
                 SinoError *error) {
  SinoQueue *queue = sino_bands_queue(bands);
  double span_s = sino_bands_span_s(bands);
  lay_out_dps(fold, orbit, span_s);
  /* A few more harmonics than are significant let the noise show beside the pulse. */
  SinoFoldJob job = {.work = work,
                     .orbit = *orbit,
                     .profile_harmonics = SINO_MIN(2 * fold->harmonics + 4, SINO_FOLD_HARMONICS),
                     .dps_harmonics = SINO_MIN(fold->harmonics, SINO_FOLD_SHOWN_HARMONICS),
                     .rows = fold->rows,
                     .row_s = span_s / (double)fold->rows,
                     .low_hz = fold->low_hz,
                     .column_hz = (fold->high_hz - fold->low_hz) / SINO_FOLD_COLUMNS};
  for (int h = 0; h < job.dps_harmonics; h++)
    if (!sino_bands_trace(bands, orbit, h + 1, NULL, work->shown[h],
                          fold->rows * SINO_FOLD_ROW_POINTS, error))
      return false;
  SINO_PICK(queue, sino_fold)(queue, &job);
  if (!sino_queue_download(queue, fold->subints, work->subints, sizeof fold->subints, error) ||
      !sino_queue_download(queue, fold->dps, work->dps, fold->rows * sizeof *fold->dps, error))
    return false;
  centre_profiles(fold);
  return true;
}

bool sino_fold(SinoBands *bands, const SinoOrbit *orbit, const SinoZapList *zaps, SinoFold *fold,
               SinoError *error) {
  SinoFoldWork *work = sino_bands_scratch(bands, sizeof *work, error);
  memset(fold, 0, sizeof *fold);
  return work && measure_harmonics(bands, orbit, zaps, work, fold, error) &&
         draw(bands, orbit, work, fold, error);
}
