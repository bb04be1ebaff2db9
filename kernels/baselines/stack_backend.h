/* What the two backends of stack.h share. */
#pragma once

#include "baselines/stack.h"
#include "device/backend.h"

#include <math.h>

SINO_BEGIN_DECLS

enum { SINO_SHORT_ONE = 32767 };

typedef struct {
  SinoStackWay way;
  int layers, rows, columns;
  void *plain;    /* device memory, as [layer][row][column]; or NULL */
  void *textured; /* the CUDA backend's own; or NULL */
} SinoImages;

/* Where `count` layers come from, in device memory. */
typedef struct {
  const float *values;
  int first_layer, count;
  size_t layer_stride, row_stride, column_stride;
} SinoStackSource;

typedef struct {
  /* These two make and release `textured`, and are NULL where there are no textures. */
  bool (*create)(SinoQueue *queue, SinoImages *images, SinoError *error);
  void (*destroy)(SinoQueue *queue, SinoImages *images);
  void (*load)(SinoQueue *queue, const SinoImages *images, const SinoStackSource *source);
  void (*backproject)(SinoQueue *queue, const SinoImages *views, const SinoSight *sights, int size,
                      float *cube);
  void (*project)(SinoQueue *queue, const SinoImages *cube, const SinoProjectRun *run);
} SinoStackOps;

extern const SinoStackOps sino_stack_cpu, sino_stack_cuda;

SINO_INLINE size_t sino_texel_bytes(SinoTexel texel) {
  return texel == SINO_TEXEL_FLOAT ? sizeof(float) : sizeof(uint16_t);
}

SINO_INLINE float sino_source_value(const SinoStackSource *source, int layer, int row, int column) {
  return source->values[(size_t)layer * source->layer_stride + (size_t)row * source->row_stride +
                        (size_t)column * source->column_stride];
}

SINO_INLINE uint16_t sino_narrow_texel(SinoTexel texel, float value) {
  if (texel == SINO_TEXEL_HALF)
    return sino_half_nearest(value);
  return (uint16_t)(int16_t)rintf(SINO_SHORT_ONE * SINO_MIN(SINO_MAX(value, -1.0f), 1.0f));
}

SINO_INLINE size_t sino_plain_index(const SinoImages *images, int layer, int row, int column) {
  return (size_t)layer * (size_t)(images->rows * images->columns) +
         (size_t)(row * images->columns + column);
}

SINO_INLINE void sino_plain_write(const SinoImages *images, size_t index, float value) {
  if (images->way.texel == SINO_TEXEL_FLOAT)
    ((float *)images->plain)[index] = value;
  else
    ((uint16_t *)images->plain)[index] = sino_narrow_texel(images->way.texel, value);
}

SINO_INLINE float sino_plain_read(const SinoImages *images, SinoTexel texel, size_t index) {
  if (texel == SINO_TEXEL_FLOAT)
    return ((const float *)images->plain)[index];
  if (texel == SINO_TEXEL_HALF)
    return sino_half_value(((const SinoHalf *)images->plain)[index]);
  return (float)((const int16_t *)images->plain)[index] * (1.0f / SINO_SHORT_ONE);
}

SINO_INLINE float sino_within_side(float place, int side) {
  return SINO_MIN(SINO_MAX(place, 0.0f), (float)(side - 1));
}

/* All that one filtered fetch does. `texel` is the images' own, given apart to be a constant. */
SINO_INLINE float sino_plain_sample(const SinoImages *images, SinoTexel texel, int layer, float row,
                                    float column) {
  row = sino_within_side(row, images->rows), column = sino_within_side(column, images->columns);
  int top = SINO_MIN((int)row, images->rows - 2), left = SINO_MIN((int)column, images->columns - 2);
  size_t upper = sino_plain_index(images, layer, top, left),
         lower = upper + (size_t)images->columns;
  float a = sino_plain_read(images, texel, upper), b = sino_plain_read(images, texel, upper + 1);
  float c = sino_plain_read(images, texel, lower), d = sino_plain_read(images, texel, lower + 1);
  float across = column - (float)left, above = a + across * (b - a), below = c + across * (d - c);
  return above + (row - (float)top) * (below - above);
}

/* A straight line of samples. Number n is at (row + n row_step, column + n column_step). */
typedef struct {
  float row, column, row_step, column_step;
  float weight;
} SinoLineOfSamples;

/* Where a view sees the voxels under (row, column) of a cube's slice 0, by slice. */
SINO_INLINE SinoLineOfSamples sino_shadow_of(const SinoSight *sight, int size, int row,
                                             int column) {
  float middle = 0.5f * (float)(size - 1), x = (float)column - middle, y = middle - (float)row;
  float scale = sino_reciprocal(sight->depth[0] * x + sight->depth[1] * y + sight->depth[3]);
  SinoLineOfSamples line = {(sight->row[0] * x + sight->row[1] * y + sight->row[3]) * scale,
                            (sight->column[0] * x + sight->column[1] * y + sight->column[3]) *
                                scale,
                            sight->row[2] * scale, 0, scale * scale};
  return line;
}

/* A cube is stacked twice: by its columns, and then by its rows. An image's rows are the slices. A
 * ray samples the layers `base` + n, for n from `first` up to `end`. */
typedef struct {
  SinoLineOfSamples line;
  int base, first, end;
} SinoStackRay;

SINO_INLINE SinoStackRay sino_stack_ray(const SinoFan *fan, int size, int row, int column) {
  float at[3], along[3];
  for (int i = 0; i < 3; i++) {
    at[i] =
        fan->through[0][i] + (float)column * fan->through[1][i] + (float)row * fan->through[2][i];
    along[i] = fan->along[0][i] + (float)column * fan->along[1][i] + (float)row * fan->along[2][i];
  }
  bool by_rows = fabsf(along[1]) > fabsf(along[0]);
  float lead = by_rows ? along[1] : along[0], plane = by_rows ? at[1] : at[0];
  float rise = along[2] / lead, drift = (by_rows ? along[0] : along[1]) / lead;
  const float starts[] = {at[2] - plane * rise, (by_rows ? at[0] : at[1]) - plane * drift};
  const float steps[] = {rise, drift};
  float first = 0, last = (float)(size - 1);
  for (int i = 0; i < 2; i++) {
    float step = fabsf(steps[i]) > 1e-9f ? steps[i] : 1e-9f;
    float one = -starts[i] / step, other = ((float)(size - 1) - starts[i]) / step;
    first = SINO_MAX(first, SINO_MIN(one, other));
    last = SINO_MIN(last, SINO_MAX(one, other));
  }
  SinoStackRay ray = {{starts[0], starts[1], rise, drift, sqrtf(1 + rise * rise + drift * drift)},
                      by_rows ? size : 0,
                      first <= last ? (int)first : 0,
                      first <= last ? (int)last + 1 : 0};
  return ray;
}

SINO_END_DECLS
