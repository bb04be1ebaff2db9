#include "ct/paganin_backend.h"

#include <stdlib.h>

enum { BATCH_FLOATS = 1 << 22, LEAST_PADDING = 8, MAX_MARGIN = 1 << 20 };

static const double HC_KEV_MM = 1.23984198e-6;

struct SinoPaganin {
  SinoQueue *queue;
  SinoFft *forward, *inverse;
  SinoPaganinTask task;
};

double sino_paganin_length(double ratio, double energy_kev, double distance_mm, double pixel_mm) {
  return sqrt(ratio * HC_KEV_MM / energy_kev * distance_mm / (4 * SINO_PI)) / pixel_mm;
}

/* Beyond a straight line at distance d lies exp(-d / L) / 2 of the kernel. */
int sino_paganin_margin(double length_pixels) {
  return (int)fmin(ceil(log(500) * length_pixels), MAX_MARGIN);
}

static size_t padded(int size, double length_pixels) {
  size_t margin = (size_t)sino_paganin_margin(length_pixels) + LEAST_PADDING;
  return sino_fft_fast_length((size_t)size + 2 * margin);
}

static SinoPaganinTask layout_of(const SinoPaganinShape *shape) {
  const SinoSampling *sampling = &shape->sampling;
  double length_rows = shape->length_pixels * sampling->bin_columns / sampling->bin_rows;
  size_t height = sampling->rows > 1 ? padded(sampling->rows, length_rows) : 1;
  size_t length = padded(sampling->columns, shape->length_pixels);
  return (SinoPaganinTask){.rows = (size_t)sampling->rows,
                           .columns = (size_t)sampling->columns,
                           .height = height,
                           .length = length,
                           .pitch = sino_fft_pitch(length),
                           .down_step = (float)(2 * SINO_PI * length_rows / (double)height),
                           .across_step =
                               (float)(2 * SINO_PI * shape->length_pixels / (double)length)};
}

/* Batches are as even as they can be. */
static size_t batch_planes(const SinoPaganinShape *shape, const SinoPaganinTask *task) {
  size_t most = sino_divide_up(BATCH_FLOATS, task->height * task->pitch);
  return sino_divide_up(shape->frames, sino_divide_up(shape->frames, most));
}

/* It never falls as the rows grow, so the tallest band's will do for all. cuFFT takes as much
 * again as the planes. */
size_t sino_paganin_bytes(const SinoPaganinShape *shape) {
  SinoPaganinTask task = layout_of(shape);
  size_t plane = task.height * task.pitch;
  return 2 * SINO_MIN(shape->frames * plane, BATCH_FLOATS + plane) * sizeof(float) + 1024;
}

SinoPaganin *sino_paganin_create(SinoQueue *queue, const SinoPaganinShape *shape,
                                 SinoError *error) {
  SinoPaganin *paganin = sino_calloc(1, sizeof *paganin, error);
  if (!paganin)
    return NULL;
  SinoPaganinTask task = layout_of(shape);
  size_t planes = batch_planes(shape, &task);
  *paganin = (SinoPaganin){
      queue, sino_fft_create_planes(queue, task.length, task.height, planes, false, error),
      sino_fft_create_planes(queue, task.length, task.height, planes, true, error), task};
  if (paganin->forward && paganin->inverse)
    return paganin;
  sino_paganin_destroy(paganin);
  return NULL;
}

void sino_paganin_destroy(SinoPaganin *paganin) {
  if (!paganin)
    return;
  sino_fft_destroy(paganin->forward);
  sino_fft_destroy(paganin->inverse);
  free(paganin);
}

bool sino_paganin_run(SinoPaganin *paganin, float *frames, size_t count, SinoError *error) {
  SinoQueue *queue = paganin->queue;
  SinoPaganinTask task = paganin->task;
  const size_t lines = paganin->forward->rows, planes = lines / task.height;
  size_t bytes[] = {lines * task.pitch * sizeof(float),
                    SINO_MAX(paganin->forward->workspace_bytes, paganin->inverse->workspace_bytes)};
  void *parts[SINO_COUNT(bytes)];
  if (!sino_queue_workspace_parts(queue, bytes, parts, SINO_COUNT(bytes), error))
    return false;

  const SinoPaganinOps *ops = SINO_PICK(queue, sino_paganin);
  task.planes = parts[0];
  for (size_t first = 0; first < count; first += planes) {
    task.frames = frames + first * task.rows * task.columns;
    task.count = SINO_MIN(planes, count - first);
    ops->run(queue, &task, SINO_PAGANIN_PAD, lines);
    sino_fft_run(paganin->forward, task.planes, parts[1]);
    ops->run(queue, &task, SINO_PAGANIN_DAMP, task.count * task.height);
    sino_fft_run(paganin->inverse, task.planes, parts[1]);
    ops->run(queue, &task, SINO_PAGANIN_CROP, task.count * task.rows);
  }
  return sino_queue_check(queue, error);
}
