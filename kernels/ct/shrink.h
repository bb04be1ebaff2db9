/* Crops, bins and scales a stack of images. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  const void *from; /* device memory, as [image][row][column] */
  void *to;
  bool are_halves; /* both are; and else floats */
  size_t count;
  int rows, columns;     /* of `from` */
  SinoSampling sampling; /* of `to`, within them */
  float scale;
} SinoShrink;

bool sino_shrink(SinoQueue *queue, const SinoShrink *task, SinoError *error);

SINO_END_DECLS
