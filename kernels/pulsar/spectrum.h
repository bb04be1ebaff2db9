/* Cuts a series into rows, and makes each row's whitened spectrum.
 *
 * Rows are padded with zeros to at least twice their length, so bins are about half as wide as a
 * row resolves. Noise is measured per row, by medians over blocks of bins that widen with
 * frequency. A row of zeros has no noise to measure, and gets no weight. */
#pragma once

#include "device/device.h"
#include "device/half.h"

SINO_BEGIN_DECLS

/* No value in a dynamic power spectrum exceeds this. */
#define SINO_DPS_MAX 256.0f
/* Above this, a power P is kept as KNEE (1 + ln(P / KNEE)). */
#define SINO_DPS_KNEE 32.0f

typedef struct {
  size_t samples;           /* in the whole series */
  size_t rows, row_samples; /* the last row may be short */
  size_t fft_length;
  size_t bins; /* kept, from 0 Hz */
  double row_s, bin_hz;
} SinoDpsShape;

/* A dynamic power spectrum in device memory, as [row][bin].
 *
 * A value is whitened power less 1. In noise, the power is exponential with mean 1. In the lowest
 * few hundred bins, where few measure the noise, it errs a little to the weak side. Above the knee
 * it grows only as a logarithm: one bright row cannot swamp a track, and bright tracks still keep
 * their order. */
typedef struct {
  const SinoHalf *power;
  size_t rows, bins;
} SinoDps;

/* The shape that has `rows` rows and reaches `max_hz`, or the Nyquist frequency if that is less. */
SinoDpsShape sino_dps_shape(size_t samples, double tsamp_s, size_t rows, double max_hz);

/* Takes the uncertainty of the measured noise out of a power from sino_spectrum_amplitudes(), as a
 * SinoDps has it taken out. */
double sino_spectrum_fair_power(double power, double hz, double bin_hz);

typedef struct SinoSpectrum SinoSpectrum;

SinoSpectrum *sino_spectrum_create(SinoQueue *queue, const SinoDpsShape *shape, SinoError *error);
void sino_spectrum_destroy(SinoSpectrum *spectrum);

/* A range of frequencies to leave out. */
typedef struct {
  double low_hz, high_hz;
} SinoZap;

SINO_INLINE bool sino_zaps_overlap(SinoZap a, SinoZap b) {
  return a.low_hz <= b.high_hz && b.low_hz <= a.high_hz;
}

typedef struct {
  const SinoZap *ranges;
  size_t count;
} SinoZapList;

/* From now on, gives no weight to these ranges, or to the bins that a line in one would spread to.
 */
bool sino_spectrum_zap(SinoSpectrum *spectrum, const SinoZapList *zaps, SinoError *error);

/* An upper bound. */
size_t sino_spectrum_workspace_bytes(const SinoDpsShape *shape);

/* Writes the values of a SinoDps. Both pointers are device memory. */
bool sino_spectrum_power(SinoSpectrum *spectrum, const float *series, SinoHalf *power,
                         SinoError *error);

/* Writes [row][bin][real, imaginary], scaled so that noise has a mean power of 1. `amplitudes` may
 * overlap `series`. */
bool sino_spectrum_amplitudes(SinoSpectrum *spectrum, const float *series, float *amplitudes,
                              SinoError *error);

/* The same, but neither scaled nor zapped. */
bool sino_spectrum_raw(SinoSpectrum *spectrum, const float *series, float *amplitudes,
                       SinoError *error);

SINO_END_DECLS
