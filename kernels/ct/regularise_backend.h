/* What the two backends of regularise.h share. */
#pragma once

#include "ct/regularise.h"
#include "device/backend.h"

#include <math.h>

SINO_BEGIN_DECLS

/* The dual is a vector of length 1 or less at each voxel, kept as multiples of this. */
#define SINO_DUAL_UNIT (1.0f / 32000)

typedef struct {
  int size, slices;
  int16_t *duals[3]; /* towards the next column, row and slice; 0 where there is none */
  const float *noisy;
  float *smooth; /* may be `noisy`, in the last step */
  float weight, rate, least;
} SinoRegulariseTask;

typedef struct {
  void (*smooth)(SinoQueue *queue, const SinoRegulariseTask *task);
  void (*steepen)(SinoQueue *queue, const SinoRegulariseTask *task);
} SinoRegulariseOps;

extern const SinoRegulariseOps sino_regularise_cpu, sino_regularise_cuda;

SINO_INLINE size_t sino_voxel_index(const SinoRegulariseTask *task, int slice, int row,
                                    int column) {
  return ((size_t)slice * (size_t)task->size + (size_t)row) * (size_t)task->size + (size_t)column;
}

/* u = f + weight div p */
SINO_INLINE void sino_smooth_voxel(const SinoRegulariseTask *task, int slice, int row, int column) {
  size_t at = sino_voxel_index(task, slice, row, column), size = (size_t)task->size;
  int divergence = task->duals[0][at] - (column ? task->duals[0][at - 1] : 0) + task->duals[1][at] -
                   (row ? task->duals[1][at - size] : 0) + task->duals[2][at] -
                   (slice ? task->duals[2][at - size * size] : 0);
  float value = task->noisy[at] + task->weight * SINO_DUAL_UNIT * (float)divergence;
  task->smooth[at] = SINO_MAX(value, task->least);
}

/* p = p + rate ∇u, cut to length 1 */
SINO_INLINE void sino_steepen_voxel(const SinoRegulariseTask *task, int slice, int row,
                                    int column) {
  size_t at = sino_voxel_index(task, slice, row, column), size = (size_t)task->size;
  const size_t next[3] = {column + 1 < task->size ? at + 1 : at,
                          row + 1 < task->size ? at + size : at,
                          slice + 1 < task->slices ? at + size * size : at};
  float dual[3], squares = 0;
  for (int i = 0; i < 3; i++) {
    dual[i] = SINO_DUAL_UNIT * (float)task->duals[i][at] +
              task->rate * (task->smooth[next[i]] - task->smooth[at]);
    squares += dual[i] * dual[i];
  }
  float scale = 1 / (SINO_DUAL_UNIT * sqrtf(SINO_MAX(squares, 1.0f)));
  for (int i = 0; i < 3; i++)
    task->duals[i][at] = (int16_t)(scale * dual[i]);
}

SINO_END_DECLS
