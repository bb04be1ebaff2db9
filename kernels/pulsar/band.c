#include "pulsar/band.h"
#include "device/fft.h"

#include <math.h>
#include <stdlib.h>

struct SinoBands {
  SinoQueue *queue;
  SinoDpsShape shape;
  SinoSpectrum *spectrum;
  SinoComplex *amplitudes; /* device memory; holds the series until it is transformed */
};

SinoBands *sino_bands_create(SinoQueue *queue, size_t samples, double tsamp_s, SinoError *error) {
  SinoBands *bands = sino_calloc(1, sizeof *bands, error);
  if (!bands)
    return NULL;
  bands->queue = queue;
  bands->shape = sino_dps_shape(samples, tsamp_s, 1, INFINITY);
  bands->spectrum = sino_spectrum_create(queue, &bands->shape, error);
  if (bands->spectrum)
    bands->amplitudes =
        sino_device_alloc(queue->device, bands->shape.bins * sizeof(SinoComplex), error);
  if (bands->amplitudes)
    return bands;
  sino_bands_destroy(bands);
  return NULL;
}

void sino_bands_destroy(SinoBands *bands) {
  if (!bands)
    return;
  sino_spectrum_destroy(bands->spectrum);
  sino_device_free(bands->queue->device, bands->amplitudes);
  free(bands);
}

size_t sino_bands_bytes(size_t samples) {
  SinoDpsShape shape = sino_dps_shape(samples, 1, 1, INFINITY);
  return shape.bins * sizeof(SinoComplex) + sino_spectrum_workspace_bytes(&shape);
}

bool sino_bands_zap(SinoBands *bands, const SinoZapList *zaps, SinoError *error) {
  return sino_spectrum_zap(bands->spectrum, zaps, error);
}

double sino_bands_span_s(const SinoBands *bands) {
  return bands->shape.row_s;
}

double sino_bands_nyquist_hz(const SinoBands *bands) {
  return (double)bands->shape.bins * bands->shape.bin_hz;
}

SinoBandView sino_bands_view(const SinoBands *bands) {
  return (SinoBandView){bands->amplitudes, bands->shape.bins, bands->shape.bin_hz,
                        bands->shape.row_s};
}

float *sino_bands_input(SinoBands *bands) {
  return (float *)bands->amplitudes;
}

bool sino_bands_transform(SinoBands *bands, SinoError *error) {
  float *data = sino_bands_input(bands);
  return sino_spectrum_amplitudes(bands->spectrum, data, data, error);
}

bool sino_bands_transform_raw(SinoBands *bands, SinoError *error) {
  float *data = sino_bands_input(bands);
  return sino_spectrum_raw(bands->spectrum, data, data, error);
}

static bool fetch(SinoBands *bands, SinoComplex *to, size_t first, size_t count, SinoError *error) {
  if (sino_device_info(bands->queue->device)->backend != SINO_BACKEND_CPU)
    return sino_queue_download(bands->queue, to, bands->amplitudes + first, count * sizeof *to,
                               error);
  memcpy(to, bands->amplitudes + first, count * sizeof *to); /* many threads may climb at once */
  return true;
}

static void apply_zaps(const SinoZapList *zaps, double bin_hz, size_t first, size_t count,
                       SinoComplex *band) {
  for (size_t i = 0; zaps && i < zaps->count; i++) {
    double low = fmax(floor(zaps->ranges[i].low_hz / bin_hz) - (double)first, 0);
    double end = fmin(ceil(zaps->ranges[i].high_hz / bin_hz) + 1 - (double)first, (double)count);
    if (low < end)
      memset(band + (size_t)low, 0, (size_t)(end - low) * sizeof *band);
  }
}

/* `series` is the band from bin `first` as `length` samples over the padded transform's span. */
static void unwind(const SinoBands *bands, const SinoOrbit *orbit, int harmonic, size_t first,
                   const SinoComplex *series, size_t length, SinoComplex *values, size_t points) {
  double step_s = 1 / (bands->shape.bin_hz * (double)length);
  double first_hz = (double)first * bands->shape.bin_hz;
  double steps_per_point = bands->shape.row_s / step_s / (double)points;
  for (size_t point = 0; point < points; point++) {
    /* Sample i stands for the times within half a step of it, and is shared out by overlap. */
    double from = (double)point * steps_per_point, to = from + steps_per_point, re = 0, im = 0;
    for (size_t i = (size_t)lround(from); i <= (size_t)lround(to); i++) {
      double share = fmin((double)i + 0.5, to) - fmax((double)i - 0.5, from);
      double t_s = (double)i * step_s;
      double turns = first_hz * t_s - harmonic * sino_orbit_phase(orbit, t_s);
      float angle = (float)(2 * SINO_PI * (turns - floor(turns))), c = cosf(angle), s = sinf(angle);
      re += share * (series[i].re * c - series[i].im * s);
      im += share * (series[i].re * s + series[i].im * c);
    }
    values[point] = (SinoComplex){(float)(re / (double)length), (float)(im / (double)length)};
  }
}

bool sino_bands_follow(SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                       const SinoZapList *zaps, SinoComplex *values, size_t points,
                       SinoError *error) {
  const SinoDpsShape *shape = &bands->shape;
  SinoBandView view = sino_bands_view(bands);
  SinoBinRange range = sino_band_bins(&view, orbit, harmonic, points);
  size_t first = range.first, count = range.count;
  if (!count) {
    memset(values, 0, points * sizeof *values);
    return true;
  }

  size_t length = sino_power_of_two_up(SINO_MAX(count + count / 2, 4 * points));
  SinoComplex *band = sino_calloc(length, sizeof *band, error);
  bool ok = band && fetch(bands, band, first, count, error);
  if (ok) {
    apply_zaps(zaps, shape->bin_hz, first, count, band);
    ok = sino_fft_host_inverse(band, length, error);
  }
  if (ok)
    unwind(bands, orbit, harmonic, first, band, length, values, points);
  free(band);
  return ok;
}

/* How far from `hz`, in the direction `sign`, the power stays raised. */
static bool raised_reach(SinoBands *bands, double hz, int sign, double most_hz, double *reach_hz,
                         SinoError *error) {
  enum { CHUNK = 64 };
  const int raised = 33; /* of a chunk's bins above 1. Noise gives 24, and a line adds few */
  double step_hz = CHUNK * bands->shape.bin_hz;
  *reach_hz = 0;
  for (int chunk = 0, quiet = 0; quiet < 2 + chunk / 4 && chunk * step_hz < most_hz; chunk++) {
    double first = floor(hz / bands->shape.bin_hz) + sign * (chunk + 0.5) * CHUNK - 0.5 * CHUNK;
    SinoComplex values[CHUNK];
    if (first < 1 || first + CHUNK > (double)bands->shape.bins)
      break;
    if (!fetch(bands, values, (size_t)first, CHUNK, error))
      return false;
    int above = 0;
    for (int i = 0; i < CHUNK; i++)
      above += sino_power_of(values[i]) > 1;
    quiet = above > raised ? 0 : quiet + 1;
    *reach_hz = quiet ? *reach_hz : (chunk + 1) * step_hz;
  }
  *reach_hz = fmin(2 * *reach_hz, most_hz); /* and the tail that is too faint to measure */
  return true;
}

bool sino_bands_grow(SinoBands *bands, SinoZap *range, double most_hz, bool evenly,
                     SinoError *error) {
  double below_hz = 0, above_hz = 0;
  bool ok = raised_reach(bands, range->low_hz, -1, most_hz, &below_hz, error) &&
            raised_reach(bands, range->high_hz, 1, most_hz, &above_hz, error);
  if (evenly)
    below_hz = above_hz = fmin(below_hz, above_hz);
  *range = (SinoZap){range->low_hz - below_hz, range->high_hz + above_hz};
  return ok;
}

static SinoBinRange bins_of(const SinoBands *bands, SinoZap range) {
  double first = fmax(floor(range.low_hz / bands->shape.bin_hz), 1);
  double end = fmin(ceil(range.high_hz / bands->shape.bin_hz) + 1, (double)bands->shape.bins);
  return first < end ? (SinoBinRange){(size_t)first, (size_t)(end - first)} : (SinoBinRange){0};
}

/* Writes the conjugate of a steady harmonic's spectrum, with bin `centre` first and those below it
 * last. `model` must hold zeros. */
static bool model_harmonic(const SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                           size_t centre, SinoComplex *model, size_t length, SinoError *error) {
  double step_s = 1 / (bands->shape.bin_hz * (double)length), steps = bands->shape.row_s / step_s;
  for (size_t i = 0; i <= (size_t)lround(steps); i++) {
    double share = fmin((double)i + 0.5, steps) - fmax((double)i - 0.5, 0);
    double turns = (double)(centre * i % length) / (double)length -
                   harmonic * sino_orbit_phase(orbit, (double)i * step_s);
    float angle = (float)(2 * SINO_PI * (turns - floor(turns)));
    model[i] = (SinoComplex){(float)share * cosf(angle), (float)share * sinf(angle)};
  }
  return sino_fft_host_inverse(model, length, error);
}

static void subtract_model(SinoComplex *band, size_t count, const SinoComplex *model,
                           size_t length) {
  double re = 0, im = 0, norm = 1e-30;
  for (size_t i = 0; i < count; i++) {
    SinoComplex conjugate = model[(i + length - count / 2) % length];
    SinoComplex match = sino_complex_product(band[i], conjugate);
    re += match.re, im += match.im;
    norm += sino_power_of(band[i]) > 0 ? sino_power_of(conjugate) : 0;
  }
  SinoComplex amplitude = {(float)(re / norm), (float)(im / norm)};
  for (size_t i = 0; i < count; i++) {
    SinoComplex conjugate = model[(i + length - count / 2) % length];
    SinoComplex part = sino_complex_product(amplitude, (SinoComplex){conjugate.re, -conjugate.im});
    if (sino_power_of(band[i]) > 0)
      band[i] = (SinoComplex){band[i].re - part.re, band[i].im - part.im};
  }
}

bool sino_bands_subtract(SinoBands *bands, const SinoOrbit *orbit, int harmonic, double reach_hz,
                         SinoError *error) {
  double low_hz = 0, high_hz = 0;
  sino_orbit_band(orbit, bands->shape.row_s, &low_hz, &high_hz);
  SinoBinRange range =
      bins_of(bands, (SinoZap){harmonic * low_hz - reach_hz, harmonic * high_hz + reach_hz});
  if (!range.count)
    return true;
  size_t length = sino_power_of_two_up(4 * range.count); /* or the model's skirts would alias */
  SinoComplex *model = sino_calloc(length + range.count, sizeof *model, error);
  if (!model)
    return false;
  SinoComplex *band = model + length;
  bool ok =
      fetch(bands, band, range.first, range.count, error) &&
      model_harmonic(bands, orbit, harmonic, range.first + range.count / 2, model, length, error);
  if (ok) {
    subtract_model(band, range.count, model, length);
    sino_queue_upload(bands->queue, bands->amplitudes + range.first, band,
                      range.count * sizeof *band);
  }
  free(model);
  return ok;
}

bool sino_bands_peak(SinoBands *bands, SinoZap range, SinoBandPeak *peak, SinoError *error) {
  enum { CHUNK = 4096 };
  SinoComplex values[CHUNK];
  SinoBinRange bins = bins_of(bands, range);
  *peak = (SinoBandPeak){0};
  for (size_t first = bins.first, end = first + bins.count; first < end; first += CHUNK) {
    size_t count = SINO_MIN(end - first, (size_t)CHUNK);
    if (!fetch(bands, values, first, count, error))
      return false;
    for (size_t i = 0; i < count; i++)
      if (sino_power_of(values[i]) > peak->power)
        *peak = (SinoBandPeak){(double)(first + i) * bands->shape.bin_hz, sino_power_of(values[i])};
  }
  return true;
}

double sino_segment_power(const SinoComplex *values, size_t points, size_t segments) {
  double total = 0;
  for (size_t i = 0; i < segments; i++)
    total +=
        sino_power_of(sino_complex_sum(values, i * points / segments, (i + 1) * points / segments));
  return total * (double)segments;
}
