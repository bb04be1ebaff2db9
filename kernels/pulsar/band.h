/* Narrow complex bands around a candidate's harmonics, for coherent work.
 *
 * One transform of the whole series stays on the device, and each band is cut from it there. */
#pragma once

#include "device/complex.h"
#include "device/device.h"
#include "pulsar/orbit.h"
#include "pulsar/spectrum.h"

SINO_BEGIN_DECLS

typedef struct SinoBands SinoBands;

SinoBands *sino_bands_create(SinoQueue *queue, size_t samples, double tsamp_s, SinoError *error);
void sino_bands_destroy(SinoBands *bands);

/* What such a plan holds on the device, with its workspace. */
size_t sino_bands_bytes(size_t samples);

/* See sino_spectrum_zap(). */
bool sino_bands_zap(SinoBands *bands, const SinoZapList *zaps, SinoError *error);

SinoQueue *sino_bands_queue(const SinoBands *bands);
double sino_bands_span_s(const SinoBands *bands);
double sino_bands_nyquist_hz(const SinoBands *bands);

/* The device memory in which to put a series, and the call that then transforms it. */
float *sino_bands_input(SinoBands *bands);
bool sino_bands_transform(SinoBands *bands, SinoError *error);
/* The same without whitening or zaps, so that noise has no known power. */
bool sino_bands_transform_raw(SinoBands *bands, SinoError *error);

/* Device memory for a caller's work on the bands, which unlike the queue's workspace outlasts
 * sino_bands_trace(). It is valid until the next call of this or of sino_bands_follow(). */
void *sino_bands_scratch(SinoBands *bands, size_t bytes, SinoError *error);

/* Writes one harmonic of the series, with the phase of `orbit` taken out, as `points` equal steps
 * of time. What follows the orbit is then constant. Noise has a power of 1 in the sum of all
 * points. Frequencies past Nyquist give zeros. `zaps` may be NULL.
 *
 * The first only queues the work, and `values` is device memory. The second waits, and writes to
 * the host; on the CPU backend, many threads may call it at once. */
bool sino_bands_trace(SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                      const SinoZapList *zaps, SinoComplex *values, size_t points,
                      SinoError *error);
bool sino_bands_follow(SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                       const SinoZapList *zaps, SinoComplex *values, size_t points,
                       SinoError *error);

/* Writes the spectrum of such a series to the host, as 2 `points` values that lie half a cycle a
 * window apart. The first is on the orbit's track, the next lies below it and the last above it.
 * `points` is a power of two. */
bool sino_bands_beside(SinoBands *bands, const SinoOrbit *orbit, int harmonic, SinoComplex *values,
                       size_t points, SinoError *error);

/* Widens `range` on each side for as long as the spectrum there stays clearly above noise, but by
 * no more than `most_hz`. If `evenly`, only for as long as both sides do. */
bool sino_bands_grow(SinoBands *bands, SinoZap *range, double most_hz, bool evenly,
                     SinoError *error);

/* Fits a harmonic of steady amplitude along `orbit`, and takes it out of the transform, with its
 * skirts as far as `reach_hz`. Zapped bins stay so. */
bool sino_bands_subtract(SinoBands *bands, const SinoOrbit *orbit, int harmonic, double reach_hz,
                         SinoError *error);

typedef struct {
  double hz, power;
} SinoBandPeak;

/* The strongest bin in `range`. Its power is 0 if there is none. */
bool sino_bands_peak(SinoBands *bands, SinoZap range, SinoBandPeak *peak, SinoError *error);

/* For kernels that read the transform where it is. */
typedef struct {
  const SinoComplex *amplitudes; /* device memory */
  size_t bins;
  double bin_hz, span_s;
} SinoBandView;

typedef struct {
  size_t first, count;
} SinoBinRange;

SinoBandView sino_bands_view(const SinoBands *bands);

/* The bins that sino_bands_follow() takes. */
SINO_INLINE SinoBinRange sino_band_bins(const SinoBandView *view, const SinoOrbit *orbit,
                                        int harmonic, size_t points) {
  double low_hz = 0, high_hz = 0, margin_hz = 0.5 * (double)SINO_MAX(points, 64) / view->span_s;
  sino_orbit_band(orbit, view->span_s, &low_hz, &high_hz);
  /* In a short window, keep clear of the neighbouring harmonics. */
  margin_hz = fmin(margin_hz, fmax(0.5 * low_hz, 2 / view->span_s));
  double low = fmax(floor((harmonic * low_hz - margin_hz) / view->bin_hz), 1.0);
  double end = fmin(ceil((harmonic * high_hz + margin_hz) / view->bin_hz), (double)view->bins);
  SinoBinRange range = {0, 0};
  if (low < end && harmonic * low_hz < (double)view->bins * view->bin_hz)
    range.first = (size_t)low, range.count = (size_t)(end - low);
  return range;
}

/* The total power of `segments` equal parts of such a series. Noise gives 1 for each part. */
double sino_segment_power(const SinoComplex *values, size_t points, size_t segments);

SINO_END_DECLS
