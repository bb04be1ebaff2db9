#include "ct/filter_backend.h"

#include <math.h>
#include <stdlib.h>

struct SinoFilter {
  SinoQueue *queue;
  SinoFft *forward, *inverse;
  SinoGain *gains; /* device memory */
  SinoFilterShape shape;
  SinoLines lines;
  void *workspace;
};

/* Long enough that no wanted column meets a detector column the wrong way round. */
static size_t padded_length(int columns, SinoColumns wanted) {
  int reach = SINO_MAX(SINO_MAX(wanted.first + wanted.count, columns - wanted.first), columns);
  return sino_fft_fast_length(2 * (size_t)reach);
}

/* `x` runs from 0 to 1 at the Nyquist frequency. */
static double window_at(SinoFilterWindow window, double x) {
  switch (window) {
  case SINO_FILTER_SHEPP_LOGAN:
    return x > 0 ? sin(0.5 * SINO_PI * x) / (0.5 * SINO_PI * x) : 1;
  case SINO_FILTER_COSINE:
    return cos(0.5 * SINO_PI * x);
  case SINO_FILTER_HAMMING:
    return 0.54 + 0.46 * cos(SINO_PI * x);
  case SINO_FILTER_HANN:
    return 0.5 + 0.5 * cos(SINO_PI * x);
  case SINO_FILTER_PARZEN:
    return x < 0.5 ? 1 - 6 * x * x * (1 - x) : 2 * pow(1 - x, 3);
  default:
    return 1;
  }
}

/* The transform of the band-limited ramp: 1/4 at 0, and -1 / (π n)² at odd n. */
static double response_at(size_t k, size_t length, SinoFilterWindow window) {
  double angle = 2 * SINO_PI * (double)k / (double)length, twice_cos = 2 * cos(2 * angle);
  double sum = 0.25, wave = cos(angle), before = wave;
  for (size_t n = 1; n < length / 2; n += 2) {
    double next = twice_cos * wave - before;
    sum -= 2 * wave / (SINO_PI * SINO_PI * (double)n * (double)n);
    before = wave;
    wave = next;
  }
  return sum * window_at(window, angle / SINO_PI) / (double)length;
}

static SinoGain *make_gains(SinoQueue *queue, size_t length, SinoFilterWindow window,
                            SinoError *error) {
  size_t count = length / 2;
  SinoGain *gains = sino_calloc(count, sizeof *gains, error);
  if (!gains)
    return NULL;
#pragma omp parallel for
  for (size_t k = 0; k < count; k++) {
    double own = response_at(k, length, window), image = response_at(count - k, length, window);
    double angle = SINO_PI * (double)k / (double)count;
    gains[k] = (SinoGain){(float)(own + image - (own - image) * sin(angle)),
                          (float)((own - image) * cos(angle))};
  }
  SinoGain *on_device = sino_queue_alloc_copy(queue, gains, count * sizeof *gains, error);
  free(gains);
  return on_device;
}

SinoFilter *sino_filter_create(SinoQueue *queue, const SinoFilterShape *shape, SinoError *error) {
  SinoFilter *filter = sino_calloc(1, sizeof *filter, error);
  if (!filter)
    return NULL;
  size_t length = padded_length(shape->columns, shape->wanted), pitch = sino_fft_pitch(length);
  *filter = (SinoFilter){
      .queue = queue,
      .forward = sino_fft_create_complex(queue, length / 2, shape->max_lines, pitch, false, error),
      .inverse = sino_fft_create_complex(queue, length / 2, shape->max_lines, pitch, true, error),
      .gains = make_gains(queue, length, shape->window, error),
      .shape = *shape,
      .lines = {NULL, pitch, (int)length, ((int)length - shape->columns) / 2}};
  if (filter->forward && filter->inverse && filter->gains)
    return filter;
  sino_filter_destroy(filter);
  return NULL;
}

void sino_filter_destroy(SinoFilter *filter) {
  if (!filter)
    return;
  sino_fft_destroy(filter->forward);
  sino_fft_destroy(filter->inverse);
  sino_device_free(filter->queue->device, filter->gains);
  free(filter);
}

size_t sino_filter_line_bytes(int columns, SinoColumns wanted) {
  return 2 * sino_fft_pitch(padded_length(columns, wanted)) * sizeof(float);
}

bool sino_filter_begin(SinoFilter *filter, SinoLines *lines, SinoError *error) {
  size_t bytes[] = {filter->shape.max_lines * filter->lines.pitch * sizeof(float),
                    SINO_MAX(filter->forward->workspace_bytes, filter->inverse->workspace_bytes)};
  void *parts[SINO_COUNT(bytes)];
  if (!sino_queue_workspace_parts(filter->queue, bytes, parts, SINO_COUNT(bytes), error))
    return false;
  filter->lines.values = parts[0];
  filter->workspace = parts[1];
  *lines = filter->lines;
  return true;
}

bool sino_filter_run(SinoFilter *filter, size_t views, size_t rows, SinoFiltered *result,
                     SinoError *error) {
  SinoLines lines = filter->lines;
  size_t used = views * rows, planned = filter->shape.max_lines;
  if (!lines.values || !used || used > planned)
    return SINO_REFUSE(error, "the filter takes 1 to %zu lines, once they have been begun.",
                       planned);
  if (used < planned)
    sino_queue_clear(filter->queue, lines.values + used * lines.pitch,
                     (planned - used) * lines.pitch * sizeof(float));
  sino_fft_run(filter->forward, lines.values, filter->workspace);
  SINO_PICK(filter->queue, sino_filter)->multiply(filter->queue, lines, used, filter->gains);
  sino_fft_run(filter->inverse, lines.values, filter->workspace);
  *result = (SinoFiltered){lines.values + lines.lead + filter->shape.wanted.first, views, rows,
                           lines.pitch};
  return sino_queue_check(filter->queue, error);
}
