/* What the two backends of fold.h share. */
#pragma once

#include "device/backend.h"
#include "pulsar/fold.h"

SINO_BEGIN_DECLS

enum { SINO_FOLD_SHOWN_HARMONICS = 4, SINO_FOLD_ROW_POINTS = 64 };

/* The traced harmonics, and the pictures that are drawn from them. */
typedef struct {
  SinoComplex harmonics[SINO_FOLD_HARMONICS][SINO_FOLD_SUBINTS];
  SinoComplex shown[SINO_FOLD_SHOWN_HARMONICS][SINO_FOLD_MAX_ROWS * SINO_FOLD_ROW_POINTS];
  float subints[SINO_FOLD_SUBINTS][SINO_FOLD_PHASES];
  float dps[SINO_FOLD_MAX_ROWS][SINO_FOLD_COLUMNS];
} SinoFoldWork;

typedef struct {
  SinoFoldWork *work; /* device memory */
  SinoOrbit orbit;
  int profile_harmonics, dps_harmonics;
  size_t rows;
  double row_s, low_hz, column_hz;
} SinoFoldJob;

void sino_fold_cpu(SinoQueue *queue, const SinoFoldJob *job);
void sino_fold_cuda(SinoQueue *queue, const SinoFoldJob *job);

SINO_INLINE void sino_fold_subint(const SinoFoldJob *job, size_t subint, size_t phase) {
  SinoComplex step = sino_complex_turned((double)phase / SINO_FOLD_PHASES), turn = step;
  float sum = 0, count = (float)job->profile_harmonics;
  for (int h = 0; h < job->profile_harmonics; h++) {
    float along = (float)h / count, taper = 1 - along * along * along; /* or a narrow pulse rings */
    sum += taper * sino_complex_product(job->work->harmonics[h][subint], turn).re;
    turn = sino_complex_product(turn, step);
  }
  job->work->subints[subint][phase] = sum * sqrtf(2 * SINO_FOLD_SUBINTS / count);
}

/* A row is drawn about the orbit's own frequency in it, so that a wide orbit needs no more points
 * than a narrow one. */
SINO_INLINE void sino_fold_pixel(const SinoFoldJob *job, size_t row, size_t column) {
  double centre_hz = sino_orbit_frequency_hz(&job->orbit, ((double)row + 0.5) * job->row_s);
  double hz = job->low_hz + job->column_hz * ((double)column + 0.5);
  float total = 0;
  for (int h = 0; h < job->dps_harmonics; h++) {
    const SinoComplex *values = job->work->shown[h] + row * SINO_FOLD_ROW_POINTS;
    double turns_per_point = (h + 1) * (centre_hz - hz) * job->row_s / SINO_FOLD_ROW_POINTS;
    SinoComplex sum = {0, 0}, step = sino_complex_turned(turns_per_point);
    for (int i = SINO_FOLD_ROW_POINTS - 1; i >= 0; i--) {
      sum = sino_complex_product(sum, step);
      sum.re += values[i].re, sum.im += values[i].im;
    }
    if (fabs(turns_per_point) < 0.5)
      total += sino_power_of(sum) * (float)job->rows - 1;
  }
  job->work->dps[row][column] = total;
}

SINO_END_DECLS
