/* What the three methods of backproject.h share. */
#pragma once

#include "ct/backproject.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

/* A voxel at (row, column) is seen at bin axis + (column - middle) across + (row - middle) down. */
typedef struct {
  float across, down;
  float weight; /* at most 1 */
  float unused; /* makes a view one 16-byte load */
} SinoView;

/* A bin is a column of sino_grid_columns(), counted from its first. */
typedef struct {
  int size, bins;
  float middle, axis;
  int view_count, max_views, max_slices;
  const SinoView *views; /* device memory */
} SinoBeam;

/* Each method keeps the sinograms in a layout of its own, behind `store`. */
typedef struct {
  const char *name;
  void *(*create)(SinoQueue *queue, const SinoBeam *beam, SinoError *error);
  void (*destroy)(SinoQueue *queue, void *store);
  void (*load)(SinoQueue *queue, const SinoBeam *beam, void *store, int first_view,
               const SinoFiltered *views);
  void (*run)(SinoQueue *queue, const SinoBeam *beam, void *store, int slices, float scale,
              float *volume);
} SinoBackprojectOps;

extern const SinoBackprojectOps sino_backproject_cpu, sino_backproject_texture,
    sino_backproject_tensor;

/* Tensor cores take this many slices or more, and voxels of at most this many pixels. */
enum { SINO_TENSOR_MIN_SLICES = 8 };
#define SINO_TENSOR_MAX_VOXEL 1.3

/* The weighted value of a loaded view, or 0 outside what was loaded. */
SINO_INLINE float sino_loaded_value(const SinoFiltered *views, float weight, size_t view,
                                    size_t slice, size_t bin) {
  if (slice >= views->rows)
    return 0;
  float value = weight * views->values[(view * views->rows + slice) * views->pitch + bin];
  return SINO_MIN(SINO_MAX(value, -SINO_HALF_MAX), SINO_HALF_MAX);
}

/* How many rows of 16 x 16 tiles one launch should take, if a multiprocessor is to make about
 * `updates` in it. */
static inline int sino_tile_rows_per_launch(const SinoQueue *queue, const SinoBeam *beam,
                                            int slices, size_t updates) {
  size_t per_row = (size_t)16 * (size_t)beam->size * (size_t)beam->view_count * (size_t)slices;
  size_t rows = updates * (size_t)sino_device_info(queue->device)->processors / per_row;
  return (int)SINO_MIN(SINO_MAX(rows, (size_t)1), (size_t)beam->size);
}

SINO_END_DECLS
