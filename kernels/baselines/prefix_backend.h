/* What the two backends of prefix.h share. */
#pragma once

#include "baselines/prefix.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

/* By method. NULL where a backend lacks it. */
typedef struct {
  bool (*run[SINO_PREFIX_METHODS])(SinoQueue *queue, const SinoPrefix *task, SinoError *error);
} SinoPrefixOps;

extern const SinoPrefixOps sino_prefix_cpu, sino_prefix_cuda;

SINO_INLINE void sino_prefix_naive_entry(const SinoPrefix *task, size_t entry) {
  size_t last_row = entry / task->columns, last_column = entry % task->columns;
  uint32_t sum = 0;
  for (size_t row = 0; row <= last_row; row++)
    for (size_t column = 0; column <= last_column; column++)
      sum += task->image[row * task->columns + column];
  task->table[entry] = sum;
}

SINO_END_DECLS
