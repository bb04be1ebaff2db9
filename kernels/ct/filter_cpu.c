#include "ct/filter_backend.h"

SINO_VECTORISED static void pad_line(SinoFilterTask task, size_t line) {
  float *data = task.data + line * task.pitch;
  if (line >= task.used_lines) {
    memset(data, 0, task.pitch * sizeof *data);
    return;
  }
  const SinoHalf *source = sino_line_source(&task, line);
  for (int i = 0; i < task.columns; i++)
    data[task.lead + i] = sino_half_to_float(source[i]);
  float left = sino_half_to_float(source[0]), right = sino_half_to_float(source[task.columns - 1]);
  for (int i = 0; i < task.lead; i++)
    data[i] = left;
  for (int i = task.lead + task.columns; i < task.length; i++)
    data[i] = right;
}

static void pad(SinoQueue *queue, const SinoFilterTask *task) {
  (void)queue;
#pragma omp parallel for
  for (size_t line = 0; line < task->lines; line++)
    pad_line(*task, line);
}

static void multiply(SinoQueue *queue, const SinoFilterTask *task) {
  (void)queue;
#pragma omp parallel for
  for (size_t line = 0; line < task->used_lines; line++) {
    SinoComplex *spectrum = (SinoComplex *)(task->data + line * task->pitch);
    for (int k = 0; k <= task->length / 2; k++)
      spectrum[k] =
          (SinoComplex){spectrum[k].re * task->response[k], spectrum[k].im * task->response[k]};
  }
}

const SinoFilterOps sino_filter_cpu = {pad, multiply};
