#include "ct/filter_backend.h"

#include <math.h>
#include <stdlib.h>

struct SinoFilter {
  SinoQueue *queue;
  SinoFft *forward, *inverse;
  float *response; /* device memory */
  int columns;
  SinoColumns wanted;
};

/* Long enough that no wanted column meets a detector column the wrong way round. */
static size_t padded_length(int columns, SinoColumns wanted) {
  int reach = SINO_MAX(SINO_MAX(wanted.first + wanted.count, columns - wanted.first), columns);
  return sino_fft_fast_length(2 * (size_t)reach);
}

/* The transform of the band-limited ramp: 1/4 at 0, and -1 / (π n)² at odd n. */
static float *make_response(SinoQueue *queue, size_t length, SinoError *error) {
  size_t count = length / 2 + 1;
  float *response = sino_calloc(count, sizeof *response, error);
  if (!response)
    return NULL;
#pragma omp parallel for
  for (size_t k = 0; k < count; k++) {
    double angle = 2 * SINO_PI * (double)k / (double)length, twice_cos = 2 * cos(2 * angle);
    double sum = 0.25, wave = cos(angle), before = wave;
    for (size_t n = 1; n < length / 2; n += 2) {
      double next = twice_cos * wave - before;
      sum -= 2 * wave / (SINO_PI * SINO_PI * (double)n * (double)n);
      before = wave;
      wave = next;
    }
    response[k] = (float)(sum / (double)length);
  }
  float *on_device = sino_queue_alloc_copy(queue, response, count * sizeof *response, error);
  free(response);
  return on_device;
}

SinoFilter *sino_filter_create(SinoQueue *queue, int columns, SinoColumns wanted, size_t max_rows,
                               SinoError *error) {
  SinoFilter *filter = sino_calloc(1, sizeof *filter, error);
  if (!filter)
    return NULL;
  size_t length = padded_length(columns, wanted);
  *filter = (SinoFilter){.queue = queue,
                         .forward = sino_fft_create(queue, length, max_rows, false, error),
                         .inverse = sino_fft_create(queue, length, max_rows, true, error),
                         .response = make_response(queue, length, error),
                         .columns = columns,
                         .wanted = wanted};
  if (filter->forward && filter->inverse && filter->response)
    return filter;
  sino_filter_destroy(filter);
  return NULL;
}

void sino_filter_destroy(SinoFilter *filter) {
  if (!filter)
    return;
  sino_fft_destroy(filter->forward);
  sino_fft_destroy(filter->inverse);
  sino_device_free(filter->queue->device, filter->response);
  free(filter);
}

size_t sino_filter_workspace_bytes(int columns, SinoColumns wanted, size_t max_rows) {
  return 2 * max_rows * sino_fft_pitch(padded_length(columns, wanted)) * sizeof(float) + 1024;
}

bool sino_filter_run(SinoFilter *filter, const SinoHalf *const *views, size_t view_count,
                     size_t first_row, size_t rows, SinoFiltered *result, SinoError *error) {
  const SinoFft *fft = filter->forward;
  if (view_count * rows > fft->rows)
    return SINO_REFUSE(error, "%zu rows exceed the %zu that the filter was planned for.",
                       view_count * rows, fft->rows);
  size_t bytes[] = {fft->rows * fft->pitch * sizeof(float),
                    SINO_MAX(fft->workspace_bytes, filter->inverse->workspace_bytes)};
  void *parts[SINO_COUNT(bytes)];
  if (!sino_queue_workspace_parts(filter->queue, bytes, parts, SINO_COUNT(bytes), error))
    return false;

  SinoFilterTask task = {.views = views,
                         .first_row = first_row,
                         .rows = rows,
                         .used_lines = view_count * rows,
                         .lines = fft->rows,
                         .columns = filter->columns,
                         .length = (int)fft->length,
                         .lead = ((int)fft->length - filter->columns) / 2,
                         .pitch = fft->pitch,
                         .data = parts[0],
                         .response = filter->response};
  const SinoFilterOps *ops = SINO_PICK(filter->queue, sino_filter);
  ops->pad(filter->queue, &task);
  sino_fft_run(filter->forward, task.data, parts[1]);
  ops->multiply(filter->queue, &task);
  sino_fft_run(filter->inverse, task.data, parts[1]);
  *result =
      (SinoFiltered){task.data + task.lead + filter->wanted.first, view_count, rows, fft->pitch};
  return sino_queue_check(filter->queue, error);
}
