/* Projection along any rays. A thread takes a row of them, and each ray's samples are one loop of
 * gathers. */
#include "ct/project_cpu.h"

/* One of the two axes along which a sample is interpolated. */
typedef struct {
  float start, step, last;
  ptrdiff_t stride;
  float outside; /* the weight of what lies beyond: 1 if the outermost voxel continues */
} Axis;

typedef struct {
  ptrdiff_t low, high;
  float low_weight, high_weight;
} Pair;

static inline Pair pair_at(Axis axis, int n) {
  float place = SINO_MIN(SINO_MAX(axis.start + (float)n * axis.step, -1.0f), axis.last + 1);
  int last = (int)axis.last, low = SINO_MIN((int)(place + 1) - 1, last);
  float part = place - (float)low;
  return (Pair){SINO_MAX(low, 0) * axis.stride, SINO_MIN(low + 1, last) * axis.stride,
                (1 - part) * (low < 0 ? axis.outside : 1), part * (low == last ? axis.outside : 1)};
}

static inline float sum_along(const SinoProjected *volume, const SinoWalk *walk) {
  const ptrdiff_t size = volume->size, strides[] = {1, size, size * size};
  Axis axes[2];
  for (int i = 0; i < 2; i++) {
    int axis = (walk->axis + 1 + i) % 3;
    axes[i] =
        (Axis){walk->start[axis], walk->step[axis], (float)(axis == 2 ? volume->slices : size) - 1,
               strides[axis], axis == 2 ? 1 : 0};
  }
  const float *voxels = volume->volume;
  const ptrdiff_t stride = strides[walk->axis];
  float sum = 0;
#pragma omp simd reduction(+ : sum)
  for (int n = walk->first; n < walk->end; n++) {
    Pair a = pair_at(axes[0], n), b = pair_at(axes[1], n);
    ptrdiff_t low = n * stride + a.low, high = n * stride + a.high;
    sum +=
        a.low_weight * (b.low_weight * voxels[low + b.low] + b.high_weight * voxels[low + b.high]) +
        a.high_weight *
            (b.low_weight * voxels[high + b.low] + b.high_weight * voxels[high + b.high]);
  }
  return sum;
}

SINO_VECTORISED static void project_row(const SinoProjected *volume, const SinoProjectRun *run,
                                        int view, int row, float squares[2]) {
  for (int column = 0; column < run->columns; column++) {
    SinoWalk walk = sino_walk(volume, &run->fans[view], row, column);
    sino_project_finish(volume, run, &walk, view,
                        (size_t)row * (size_t)run->columns + (size_t)column,
                        sum_along(volume, &walk), squares);
  }
}

static void run(SinoQueue *queue, const SinoProjected *volume, const SinoProjectRun *task) {
  (void)queue;
  if (sino_project_upright(volume, task))
    return;
#pragma omp parallel for collapse(2) schedule(dynamic)
  for (int row = 0; row < task->rows; row++)
    for (int view = 0; view < task->views; view++) {
      float squares[2] = {0, 0};
      project_row(volume, task, view, row, squares);
      sino_project_add_squares(task, view, squares);
    }
}

static void *create(SinoQueue *queue, const SinoProjected *volume, SinoError *error) {
  size_t bytes = SINO_MAX(sino_project_upright_bytes(volume->size, volume->slices), 1);
  void *store = sino_device_alloc(queue->device, bytes, error);
  return store ? memset(store, 0, bytes) : NULL;
}

static void destroy(SinoQueue *queue, void *store) {
  sino_device_free(queue->device, store);
}

static void load(SinoQueue *queue, const SinoProjected *volume) {
  (void)queue;
  sino_project_upright_load(volume);
}

const SinoProjectOps sino_project_cpu = {create, destroy, load, run};
