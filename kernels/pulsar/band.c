#include "device/fft.h"
#include "pulsar/band_backend.h"

#include <math.h>
#include <stdlib.h>

enum { SCRATCH_BYTES = 1 << 19 }; /* as much as a fit or a fold takes */

struct SinoBands {
  SinoQueue *queue;
  SinoDpsShape shape;
  SinoSpectrum *spectrum;
  SinoComplex *amplitudes; /* device memory; holds the series until it is transformed */
  SinoFft *inverses[64];   /* by log2(length), each planned when it is first needed */
  void *scratch;
  size_t scratch_bytes;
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
  for (size_t i = 0; i < SINO_COUNT(bands->inverses); i++)
    sino_fft_destroy(bands->inverses[i]);
  sino_device_free(bands->queue->device, bands->scratch);
  sino_device_free(bands->queue->device, bands->amplitudes);
  free(bands);
}

size_t sino_bands_bytes(size_t samples) {
  SinoDpsShape shape = sino_dps_shape(samples, 1, 1, INFINITY);
  return shape.bins * sizeof(SinoComplex) + sino_spectrum_workspace_bytes(&shape) + SCRATCH_BYTES;
}

bool sino_bands_zap(SinoBands *bands, const SinoZapList *zaps, SinoError *error) {
  return sino_spectrum_zap(bands->spectrum, zaps, error);
}

SinoQueue *sino_bands_queue(const SinoBands *bands) {
  return bands->queue;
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

void *sino_bands_scratch(SinoBands *bands, size_t bytes, SinoError *error) {
  if (!bands->scratch || bytes > bands->scratch_bytes) {
    sino_device_free(bands->queue->device, bands->scratch);
    bands->scratch_bytes = SINO_MAX(bytes, (size_t)SCRATCH_BYTES);
    bands->scratch = sino_device_alloc(bands->queue->device, bands->scratch_bytes, error);
  }
  return bands->scratch;
}

static bool is_on_cpu(const SinoBands *bands) {
  return sino_device_info(bands->queue->device)->backend == SINO_BACKEND_CPU;
}

/* Zeros in device memory, and the means to transform them. */
typedef struct {
  SinoComplex *values;
  SinoFft *fft;
  void *workspace, *owned;
} Room;

/* `length` is a power of two. CPU threads climb at once, so they cannot share the workspace. */
static bool take_room(SinoBands *bands, size_t length, Room *room, SinoError *error) {
  SinoFft **slot = &bands->inverses[__builtin_ctzll(length)];
  *room = (Room){0};
#pragma omp critical(sino_bands_plans)
  room->fft = *slot =
      *slot ? *slot : sino_fft_create_complex(bands->queue, length, 1, 2 * length, true, error);
  if (!room->fft)
    return false;
  size_t bytes[] = {length * sizeof *room->values, room->fft->workspace_bytes};
  void *parts[SINO_COUNT(bytes)] = {0};
  if (is_on_cpu(bands)) {
    parts[0] = room->owned = aligned_alloc(64, sino_round_up(bytes[0], 64));
    if (!room->owned)
      return SINO_FAIL(error, "out of host memory for a band of %zu points.", length);
  } else if (!sino_queue_workspace_parts(bands->queue, bytes, parts, SINO_COUNT(bytes), error)) {
    return false;
  }
  room->values = parts[0], room->workspace = parts[1];
  sino_queue_clear(bands->queue, room->values, bytes[0]);
  return true;
}

static void fill_room(SinoBands *bands, const Room *room, const SinoComplex *from, size_t count) {
  size_t bytes = count * sizeof *from;
  sino_queue_copy(bands->queue, room->values, bytes, from, bytes, bytes, 1);
}

static void transform_room(const Room *room) {
  sino_fft_run(room->fft, (float *)room->values, room->workspace);
}

static void apply_zaps(SinoBands *bands, const SinoZapList *zaps, SinoBinRange bins,
                       SinoComplex *band) {
  double bin_hz = bands->shape.bin_hz, first = (double)bins.first;
  for (size_t i = 0; zaps && i < zaps->count; i++) {
    double low = fmax(floor(zaps->ranges[i].low_hz / bin_hz) - first, 0);
    double end = fmin(ceil(zaps->ranges[i].high_hz / bin_hz) + 1 - first, (double)bins.count);
    if (low < end)
      sino_queue_clear(bands->queue, band + (size_t)low, (size_t)(end - low) * sizeof *band);
  }
}

static SinoBandSeries series_in(const SinoBands *bands, const Room *room, const SinoOrbit *orbit,
                                int harmonic, size_t origin) {
  size_t length = room->fft->length;
  double step_s = 1 / (bands->shape.bin_hz * (double)length);
  return (SinoBandSeries){
      *orbit, harmonic, origin, length, step_s, bands->shape.row_s / step_s, room->values};
}

bool sino_bands_trace(SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                      const SinoZapList *zaps, SinoComplex *values, size_t points,
                      SinoError *error) {
  SinoBandView view = sino_bands_view(bands);
  SinoBinRange bins = sino_band_bins(&view, orbit, harmonic, points);
  if (!bins.count) {
    sino_queue_clear(bands->queue, values, points * sizeof *values);
    return sino_queue_check(bands->queue, error);
  }
  Room room;
  if (!take_room(bands, sino_power_of_two_up(SINO_MAX(bins.count + bins.count / 2, 4 * points)),
                 &room, error))
    return false;
  SinoBandSeries series = series_in(bands, &room, orbit, harmonic, bins.first);
  fill_room(bands, &room, bands->amplitudes + bins.first, bins.count);
  apply_zaps(bands, zaps, bins, room.values);
  transform_room(&room);
  SINO_PICK(bands->queue, sino_band)->unwind(bands->queue, &series, values, points);
  free(room.owned);
  return sino_queue_check(bands->queue, error);
}

bool sino_bands_follow(SinoBands *bands, const SinoOrbit *orbit, int harmonic,
                       const SinoZapList *zaps, SinoComplex *values, size_t points,
                       SinoError *error) {
  if (is_on_cpu(bands))
    return sino_bands_trace(bands, orbit, harmonic, zaps, values, points, error);
  SinoComplex *traced = sino_bands_scratch(bands, points * sizeof *traced, error);
  return traced && sino_bands_trace(bands, orbit, harmonic, zaps, traced, points, error) &&
         sino_queue_download(bands->queue, values, traced, points * sizeof *values, error);
}

bool sino_bands_beside(SinoBands *bands, const SinoOrbit *orbit, int harmonic, SinoComplex *values,
                       size_t points, SinoError *error) {
  SinoComplex *traced = sino_bands_scratch(bands, points * sizeof *traced, error);
  Room room;
  if (!traced || !sino_bands_trace(bands, orbit, harmonic, NULL, traced, points, error) ||
      !take_room(bands, 2 * points, &room, error))
    return false;
  fill_room(bands, &room, traced, points);
  transform_room(&room);
  bool ok =
      sino_queue_download(bands->queue, values, room.values, 2 * points * sizeof *values, error);
  free(room.owned);
  return ok;
}

static bool fetch(SinoBands *bands, SinoComplex *to, size_t first, size_t count, SinoError *error) {
  return sino_queue_download(bands->queue, to, bands->amplitudes + first, count * sizeof *to,
                             error);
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

bool sino_bands_subtract(SinoBands *bands, const SinoOrbit *orbit, int harmonic, double reach_hz,
                         SinoError *error) {
  double low_hz = 0, high_hz = 0;
  sino_orbit_band(orbit, bands->shape.row_s, &low_hz, &high_hz);
  SinoBinRange range =
      bins_of(bands, (SinoZap){harmonic * low_hz - reach_hz, harmonic * high_hz + reach_hz});
  if (!range.count)
    return true;
  Room room; /* of four times the band, or the model's skirts would alias */
  if (!take_room(bands, sino_power_of_two_up(4 * range.count), &room, error))
    return false;
  const SinoBandOps *ops = SINO_PICK(bands->queue, sino_band);
  SinoBandSeries model = series_in(bands, &room, orbit, harmonic, range.first + range.count / 2);
  ops->model(bands->queue, &model);
  transform_room(&room);
  ops->subtract(bands->queue, &model, bands->amplitudes + range.first, range.count);
  free(room.owned);
  return sino_queue_check(bands->queue, error);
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
