/* What the two backends of shrink.h share. */
#pragma once

#include "ct/shrink.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

typedef struct {
  void (*run)(SinoQueue *queue, const SinoShrink *task);
} SinoShrinkOps;

extern const SinoShrinkOps sino_shrink_cpu, sino_shrink_cuda;

/* A line is one row of one of the results. */
SINO_INLINE void sino_shrink_pixel(const SinoShrink *task, size_t line, int column) {
  const SinoSampling *sampling = &task->sampling;
  size_t image = line / (size_t)sampling->rows, columns = (size_t)task->columns;
  size_t row = (size_t)sampling->top + line % (size_t)sampling->rows * (size_t)sampling->bin_rows;
  size_t at = (image * (size_t)task->rows + row) * columns +
              (size_t)(sampling->left + column * sampling->bin_columns);
  float sum = 0;
  for (int i = 0; i < sampling->bin_rows; i++, at += columns)
    for (size_t j = at; j < at + (size_t)sampling->bin_columns; j++)
      sum += task->are_halves ? sino_half_value(((const SinoHalf *)task->from)[j])
                              : ((const float *)task->from)[j];
  sum *= task->scale / (float)(sampling->bin_rows * sampling->bin_columns);
  at = line * (size_t)sampling->columns + (size_t)column;
  if (task->are_halves)
    ((SinoHalf *)task->to)[at] = sino_half_nearest(sum);
  else
    ((float *)task->to)[at] = sum;
}

SINO_END_DECLS
