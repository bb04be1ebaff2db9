/* The published ways to make a summed-area table, in wrapping 32-bit integers. Entry [row][column]
 * is the sum of that pixel, and of all above and left of it. */
#pragma once

#include "device/device.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_PREFIX_NAIVE,     /* each entry adds up its whole rectangle */
  SINO_PREFIX_TWO_SCANS, /* along the rows, and then down the columns */
  /* Nehab, Maximo, Lima and Hoppe (2011): both scans at once, block by block. CUDA only. */
  SINO_PREFIX_OVERLAPPED,
  SINO_PREFIX_METHODS,
} SinoPrefixMethod;

/* Both are device memory, as [row][column]. */
typedef struct {
  const uint32_t *image;
  uint32_t *table;
  size_t rows, columns;
} SinoPrefix;

bool sino_prefix_offered(const SinoQueue *queue, SinoPrefixMethod method);

bool sino_prefix_run(SinoQueue *queue, SinoPrefixMethod method, const SinoPrefix *task,
                     SinoError *error);

SINO_END_DECLS
