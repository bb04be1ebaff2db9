/* What the two backends of project.h share. */
#pragma once

#include "ct/project.h"
#include "device/backend.h"

#include <math.h>

SINO_BEGIN_DECLS

typedef struct {
  int size, slices;
  SinoSymmetry symmetry;
  const float *volume;
  void *store;
} SinoProjected;

typedef struct {
  void *(*create)(SinoQueue *queue, const SinoProjected *volume, SinoError *error);
  void (*destroy)(SinoQueue *queue, void *store);
  void (*load)(SinoQueue *queue, const SinoProjected *volume);
  void (*run)(SinoQueue *queue, const SinoProjected *volume, const SinoProjectRun *run);
} SinoProjectOps;

extern const SinoProjectOps sino_project_cpu, sino_project_cuda;

/* Sample n is at start + n step, in a plane across `axis`, for n from `first` up to `end`. */
typedef struct {
  float start[3], step[3], step_length;
  int axis, first, end;
} SinoWalk;

SINO_INLINE SinoWalk sino_walk(const SinoProjected *volume, const SinoFan *fan, int row,
                               int column) {
  SinoWalk walk;
  float *at = walk.start, *step = walk.step, squares = 0;
  for (int i = 0; i < 3; i++) {
    at[i] =
        fan->through[0][i] + (float)column * fan->through[1][i] + (float)row * fan->through[2][i];
    step[i] = fan->along[0][i] + (float)column * fan->along[1][i] + (float)row * fan->along[2][i];
  }
  walk.axis = fabsf(step[1]) > fabsf(step[0]);
  float lead = walk.axis ? step[1] : step[0], plane = walk.axis ? at[1] : at[0];
  if (fabsf(step[2]) > fabsf(lead))
    walk.axis = 2, lead = step[2], plane = at[2];
  float first = 0, last = (float)(walk.axis == 2 ? volume->slices : volume->size) - 1;
  for (int i = 0; i < 3; i++) {
    step[i] /= lead;
    at[i] = i == walk.axis ? 0 : at[i] - plane * step[i];
    squares += step[i] * step[i];
  }
  for (int i = 0; i < 2; i++) { /* a sample has a value until it is a whole voxel outside */
    float slope = fabsf(step[i]) > 1e-9f ? step[i] : 1e-9f;
    float one = (-1 - at[i]) / slope, other = ((float)volume->size - at[i]) / slope;
    first = SINO_MAX(first, SINO_MIN(one, other));
    last = SINO_MIN(last, SINO_MAX(one, other));
  }
  walk.step_length = sqrtf(squares);
  walk.first = first <= last ? (int)ceilf(first) : 0;
  walk.end = first <= last ? (int)floorf(last) + 1 : 0;
  return walk;
}

/* Writes a ray's result from the sum of its samples, and leaves its two squares. */
SINO_INLINE void sino_project_finish(const SinoProjected *volume, const SinoProjectRun *run,
                                     const SinoWalk *walk, int view, size_t pixel, float sum,
                                     float squares[2]) {
  float value = run->scale * walk->step_length * sum;
  if (run->squares) {
    /* A ray that only grazes the volume must not put all that it lacks there. */
    float length =
        SINO_MAX(walk->step_length * (float)(walk->end - walk->first), 0.25f * (float)volume->size);
    float measured =
        sino_half_value(run->fans[view].frame[pixel]) - (run->offsets ? run->offsets[pixel] : 0);
    squares[0] += (measured - value) * (measured - value);
    squares[1] += measured * measured;
    value = (measured - value) / (run->scale * length);
  }
  run->values[(size_t)view * (size_t)run->rows * (size_t)run->columns + pixel] = value;
}

SINO_END_DECLS
