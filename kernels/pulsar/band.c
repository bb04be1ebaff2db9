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

bool sino_bands_grow(SinoBands *bands, SinoZap *range, double most_hz, SinoError *error) {
  double below_hz = 0, above_hz = 0;
  bool ok = raised_reach(bands, range->low_hz, -1, most_hz, &below_hz, error) &&
            raised_reach(bands, range->high_hz, 1, most_hz, &above_hz, error);
  *range = (SinoZap){range->low_hz - below_hz, range->high_hz + above_hz};
  return ok;
}

double sino_segment_power(const SinoComplex *values, size_t points, size_t segments) {
  double total = 0;
  for (size_t i = 0; i < segments; i++)
    total +=
        sino_power_of(sino_complex_sum(values, i * points / segments, (i + 1) * points / segments));
  return total * (double)segments;
}
