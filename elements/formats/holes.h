/* Fills in a detector's masked pixels and the gaps between its modules, on the host. They may be
 * far wider than the repair of dead pixels reaches. */
#pragma once

#include "ct/correct.h"

typedef struct {
  void *pixels;
  SinoPixelType type;
  size_t rows, columns;
  const uint8_t *mask; /* a pixel that is not 0 here is a hole; may be NULL */
  float flag;          /* and so is one of this value or more */
} SinoHoled;

/* Interpolates along rows, and between rows where one is all holes. Returns how many there were. */
size_t sino_fill_holes(const SinoHoled *frame);
