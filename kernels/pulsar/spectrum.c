#include "pulsar/spectrum_backend.h"

#include <stdlib.h>

/* A median of n powers is as good as a mean of 0.48 n, and interpolating two gains half as much. */
#define MEDIAN_WORTH 0.72

struct SinoSpectrum {
  SinoQueue *queue;
  SinoDpsShape shape;
  SinoFft *fft;
  SinoNoiseBlock *blocks; /* device memory */
  size_t block_count;
  SinoZappedBins *zapped; /* device memory */
  size_t zapped_count;
};

SinoDpsShape sino_dps_shape(size_t samples, double tsamp_s, size_t rows, double max_hz) {
  SinoDpsShape shape = {.samples = samples, .rows = rows};
  shape.row_samples = sino_divide_up(samples, rows);
  shape.fft_length = sino_fft_fast_length(SINO_MAX(2 * shape.row_samples, 16));
  shape.row_s = (double)shape.row_samples * tsamp_s;
  shape.bin_hz = 1 / ((double)shape.fft_length * tsamp_s);
  shape.bins = (size_t)fmin(ceil(max_hz / shape.bin_hz) + 1, 0.5 * (double)shape.fft_length);
  return shape;
}

/* Blocks start narrow, to follow red noise. They widen to 1 Hz or more, so that a bright binary's
 * band does not pass for noise. Returns their number, and writes them unless `blocks` is NULL. */
static size_t lay_out_blocks(const SinoDpsShape *shape, SinoNoiseBlock *blocks) {
  size_t nyquist = shape->fft_length / 2, count = 0;
  size_t widest = (size_t)fmax(SINO_MEDIAN_VALUES, fmin(1 / shape->bin_hz, 1e6));
  widest = SINO_MIN(widest, (nyquist - 1) / 2);
  for (size_t first = 1, centre = 0; count < 2 || centre < shape->bins; count++) {
    size_t width = SINO_MIN(SINO_MAX(first / 2, 16), widest);
    if (first + width > nyquist && count >= 2)
      break;
    if (count >= 1 && first + 2 * width > nyquist)
      width = nyquist - first;
    /* An odd stride meets both the bins of an unpadded transform and those between them. */
    size_t stride = sino_divide_up(width, SINO_MEDIAN_VALUES) | 1,
           values = (width / stride - 1) | 1;
    double independent = fmin((double)values, 0.6 * (double)width);
    centre = first + width / 2;
    if (blocks)
      blocks[count] = (SinoNoiseBlock){(uint32_t)first,
                                       (uint32_t)values,
                                       (uint32_t)stride,
                                       (uint32_t)centre,
                                       logf((float)centre),
                                       (float)(independent * MEDIAN_WORTH),
                                       (float)(1 / (M_LN2 + 0.5 / independent))};
    first += width;
  }
  return count;
}

double sino_spectrum_fair_power(double power, double hz, double bin_hz) {
  double width = fmin(fmax(0.4 * hz / bin_hz, 16), fmax(SINO_MEDIAN_VALUES, 1 / bin_hz));
  double certainty = MEDIAN_WORTH * fmin(0.6 * width, 0.7 * SINO_MEDIAN_VALUES);
  return certainty * log1p(power / certainty);
}

SinoSpectrum *sino_spectrum_create(SinoQueue *queue, const SinoDpsShape *shape, SinoError *error) {
  size_t count = lay_out_blocks(shape, NULL);
  SinoSpectrum *spectrum = sino_calloc(1, sizeof *spectrum, error);
  if (!spectrum)
    return NULL;
  *spectrum = (SinoSpectrum){.queue = queue, .shape = *shape, .block_count = count};
  SinoNoiseBlock *blocks = sino_calloc(count, sizeof *blocks, error);
  if (blocks) {
    lay_out_blocks(shape, blocks);
    spectrum->blocks = sino_queue_alloc_copy(queue, blocks, count * sizeof *blocks, error);
    free(blocks);
  }
  if (spectrum->blocks)
    spectrum->fft = sino_fft_create(queue, shape->fft_length, shape->rows, false, error);
  if (spectrum->fft)
    return spectrum;
  sino_spectrum_destroy(spectrum);
  return NULL;
}

void sino_spectrum_destroy(SinoSpectrum *spectrum) {
  if (!spectrum)
    return;
  sino_fft_destroy(spectrum->fft);
  sino_device_free(spectrum->queue->device, spectrum->zapped);
  sino_device_free(spectrum->queue->device, spectrum->blocks);
  free(spectrum);
}

bool sino_spectrum_zap(SinoSpectrum *spectrum, const SinoZapList *zaps, SinoError *error) {
  const SinoDpsShape *shape = &spectrum->shape;
  SinoZappedBins *zapped = sino_calloc(zaps->count, sizeof *zapped, error);
  if (!zapped)
    return false;
  size_t count = 0;
  for (size_t i = 0; i < zaps->count; i++) {
    double first = fmax(ceil((zaps->ranges[i].low_hz - 1 / shape->row_s) / shape->bin_hz), 0);
    double end = fmin(floor((zaps->ranges[i].high_hz + 1 / shape->row_s) / shape->bin_hz) + 1,
                      (double)shape->bins);
    if (first < end)
      zapped[count++] = (SinoZappedBins){(uint32_t)first, (uint32_t)end};
  }
  sino_device_free(spectrum->queue->device, spectrum->zapped);
  spectrum->zapped =
      count ? sino_queue_alloc_copy(spectrum->queue, zapped, count * sizeof *zapped, error) : NULL;
  spectrum->zapped_count = spectrum->zapped ? count : 0;
  free(zapped);
  return spectrum->zapped_count == count;
}

static size_t rows_bytes(const SinoDpsShape *shape) {
  return shape->rows * sino_fft_pitch(shape->fft_length) * sizeof(float);
}

size_t sino_spectrum_workspace_bytes(const SinoDpsShape *shape) {
  /* For fast lengths, cuFFT takes as much again as the rows. */
  return 2 * rows_bytes(shape) + shape->rows * lay_out_blocks(shape, NULL) * sizeof(float) + 4096;
}

static void fill_rows(SinoSpectrum *spectrum, const float *series, float *rows) {
  const SinoDpsShape *shape = &spectrum->shape;
  size_t pitch = spectrum->fft->pitch, length = shape->row_samples;
  size_t whole = shape->samples / length;
  sino_queue_clear(spectrum->queue, rows, rows_bytes(shape));
  sino_queue_copy(spectrum->queue, rows, pitch * sizeof(float), series, length * sizeof(float),
                  length * sizeof(float), whole);
  sino_queue_copy(spectrum->queue, rows + whole * pitch, 0, series + whole * length, 0,
                  shape->samples % length * sizeof(float), 1);
}

/* Fills in all of `task` but its output. */
static bool transform(SinoSpectrum *spectrum, const float *series, SinoWhitening *task,
                      SinoError *error) {
  const SinoDpsShape *shape = &spectrum->shape;
  size_t noise_bytes = shape->rows * spectrum->block_count * sizeof(float);
  size_t parts[] = {rows_bytes(shape), noise_bytes, spectrum->fft->workspace_bytes};
  void *part[SINO_COUNT(parts)];
  if (!sino_queue_workspace_parts(spectrum->queue, parts, part, SINO_COUNT(parts), error))
    return false;

  fill_rows(spectrum, series, part[0]);
  sino_fft_run(spectrum->fft, part[0], part[2]);
  task->spectra = part[0];
  task->rows = shape->rows;
  task->pitch = spectrum->fft->pitch / 2;
  task->bins = shape->bins;
  task->blocks = spectrum->blocks;
  task->block_count = spectrum->block_count;
  task->noise = part[1];
  task->zapped = spectrum->zapped;
  task->zapped_count = spectrum->zapped_count;
  return true;
}

static bool run(SinoSpectrum *spectrum, const float *series, SinoWhitening task, SinoError *error) {
  if (!transform(spectrum, series, &task, error))
    return false;
  SINO_PICK(spectrum->queue, sino_whiten)(spectrum->queue, &task);
  return sino_queue_check(spectrum->queue, error);
}

bool sino_spectrum_power(SinoSpectrum *spectrum, const float *series, SinoHalf *power,
                         SinoError *error) {
  return run(spectrum, series, (SinoWhitening){.power = power}, error);
}

bool sino_spectrum_amplitudes(SinoSpectrum *spectrum, const float *series, float *amplitudes,
                              SinoError *error) {
  return run(spectrum, series, (SinoWhitening){.amplitudes = (SinoComplex *)amplitudes}, error);
}

bool sino_spectrum_raw(SinoSpectrum *spectrum, const float *series, float *amplitudes,
                       SinoError *error) {
  SinoWhitening task = {0};
  if (!transform(spectrum, series, &task, error))
    return false;
  size_t bytes = task.bins * sizeof(SinoComplex);
  sino_queue_copy(spectrum->queue, amplitudes, bytes, task.spectra,
                  task.pitch * sizeof(SinoComplex), bytes, task.rows);
  return sino_queue_check(spectrum->queue, error);
}
