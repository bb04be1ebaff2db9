#include "pulsar/lines_backend.h"

#include <stdlib.h>

enum { FEWEST_SAMPLES = 4, MOST_SAMPLES = 1 << 28 };

struct SinoLines {
  SinoQueue *queue;
  SinoFft *fft;
  void *fft_workspace;
  SinoLinesWork work;
};

/* Twofold padding keeps a line that falls between bins from seeming weaker than it is. */
static size_t padded_length(const SinoLinesShape *shape) {
  return sino_power_of_two_up(2 * shape->max_samples);
}

size_t sino_lines_bytes(const SinoLinesShape *shape) {
  /* At a power of two, a transform's workspace is at most twice its rows. */
  size_t floats = shape->max_samples + 3 * sino_fft_pitch(padded_length(shape));
  return shape->series * floats * sizeof(float) + 4096;
}

static bool prepare(SinoLines *plan, const SinoLinesShape *shape, SinoError *error) {
  if (!shape->series || shape->max_samples < FEWEST_SAMPLES || shape->max_samples > MOST_SAMPLES ||
      !(shape->lowest_cycles >= 0 && shape->lowest_cycles <= 0.5f))
    return SINO_REFUSE(error, "cannot find lines in %zu series of %zu samples, from %g cycles.",
                       shape->series, shape->max_samples, shape->lowest_cycles);
  plan->fft = sino_fft_create(plan->queue, padded_length(shape), shape->series, false, error);
  if (!plan->fft)
    return false;
  SinoDevice *device = plan->queue->device;
  size_t column_bytes = shape->series * sizeof(float);
  plan->work =
      (SinoLinesWork){.shape = *shape,
                      .length = plan->fft->length,
                      .pitch = plan->fft->pitch,
                      .rest = sino_device_alloc(device, shape->max_samples * column_bytes, error),
                      .rows = sino_device_alloc(device, plan->fft->pitch * column_bytes, error)};
  plan->fft_workspace = sino_device_alloc(device, SINO_MAX(plan->fft->workspace_bytes, 64), error);
  return plan->work.rest && plan->work.rows && plan->fft_workspace;
}

SinoLines *sino_lines_create(SinoQueue *queue, const SinoLinesShape *shape, SinoError *error) {
  SinoLines *plan = sino_calloc(1, sizeof *plan, error);
  if (!plan)
    return NULL;
  plan->queue = queue;
  if (prepare(plan, shape, error))
    return plan;
  sino_lines_destroy(plan);
  return NULL;
}

void sino_lines_destroy(SinoLines *plan) {
  if (!plan)
    return;
  sino_device_free(plan->queue->device, plan->work.rest);
  sino_device_free(plan->queue->device, plan->work.rows);
  sino_device_free(plan->queue->device, plan->fft_workspace);
  sino_fft_destroy(plan->fft);
  free(plan);
}

bool sino_lines_run(SinoLines *plan, const float *series, size_t samples, float least_amplitude,
                    SinoLine *lines, SinoError *error) {
  SinoLinesWork work = plan->work;
  if (samples < FEWEST_SAMPLES || samples > work.shape.max_samples)
    return SINO_REFUSE(error, "this plan finds lines in %d to %zu samples, not %zu.",
                       FEWEST_SAMPLES, work.shape.max_samples, samples);
  work.series = series;
  work.samples = samples;
  work.least_amplitude = least_amplitude;
  work.lines = lines;
  sino_queue_clear(plan->queue, lines, work.shape.series * work.shape.lines * sizeof *lines);
  for (size_t round = 0; round <= work.shape.lines; round++) {
    if (round)
      sino_fft_run(plan->fft, work.rows, plan->fft_workspace);
    if (!SINO_PICK(plan->queue, sino_lines)(plan->queue, &work, round))
      break;
  }
  return sino_queue_check(plan->queue, error);
}
