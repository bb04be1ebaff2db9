/* What the two backends of filter.h share. */
#pragma once

#include "ct/filter.h"
#include "device/fft.h"

SINO_BEGIN_DECLS

typedef struct {
  const SinoHalf *const *views;
  size_t first_row, rows;
  size_t used_lines, lines;  /* a line is one row of one view; the unused are zeroed */
  int columns, length, lead; /* column 0 is at index `lead` of a line */
  size_t pitch;
  float *data;
  const float *response; /* [length / 2 + 1] */
} SinoFilterTask;

typedef struct {
  void (*pad)(SinoQueue *queue, const SinoFilterTask *task);
  void (*multiply)(SinoQueue *queue, const SinoFilterTask *task);
} SinoFilterOps;

extern const SinoFilterOps sino_filter_cpu, sino_filter_cuda;

SINO_INLINE const SinoHalf *sino_line_source(const SinoFilterTask *task, size_t line) {
  return task->views[line / task->rows] +
         (task->first_row + line % task->rows) * (size_t)task->columns;
}

SINO_END_DECLS
