/* What the CPU's two backprojectors of cone.h share. */
#pragma once

#include "ct/cone_backend.h"

/* A layer is [column][row], with a spare row and column that only ever get a weight of 0. */
static inline float *sino_cone_layer(void *store, const SinoConeShape *shape, size_t layer) {
  return (float *)store + layer * (size_t)(shape->rows + 1) * (size_t)(shape->columns + 1);
}

/* Does the task if it is one for between_cpu.h, and returns whether it was. */
bool sino_cone_run_upright(const SinoConeTask *task);
