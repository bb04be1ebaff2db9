#include "ct/regularise_backend.h"

/* The first or last column is taken apart, so that the rest of a row vectorises. */
SINO_VECTORISED static void smooth_row(SinoRegulariseTask task, int slice, int row) {
  sino_smooth_voxel(&task, slice, row, 0);
#pragma omp simd
  for (int column = 1; column < task.size; column++)
    sino_smooth_voxel(&task, slice, row, column);
}

SINO_VECTORISED static void steepen_row(SinoRegulariseTask task, int slice, int row) {
#pragma omp simd
  for (int column = 0; column < task.size - 1; column++)
    sino_steepen_voxel(&task, slice, row, column);
  sino_steepen_voxel(&task, slice, row, task.size - 1);
}

static void each_row(const SinoRegulariseTask *task, void (*step)(SinoRegulariseTask, int, int)) {
#pragma omp parallel for collapse(2)
  for (int slice = 0; slice < task->slices; slice++)
    for (int row = 0; row < task->size; row++)
      step(*task, slice, row);
}

static void smooth(SinoQueue *queue, const SinoRegulariseTask *task) {
  (void)queue;
  each_row(task, smooth_row);
}

static void steepen(SinoQueue *queue, const SinoRegulariseTask *task) {
  (void)queue;
  each_row(task, steepen_row);
}

const SinoRegulariseOps sino_regularise_cpu = {smooth, steepen};
