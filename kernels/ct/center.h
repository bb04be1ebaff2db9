/* Finds the axis's column, by matching rays with those that take the same line the other way.
 *
 * It needs about a half turn or more, of any beam. The object may overfill the detector, and with a
 * full turn the axis may be as near as 5% to an edge. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

typedef struct {
  double column; /* of the whole, unbinned detector, at the scanner's central row */
  double error;  /* one standard deviation, in such columns */
  bool is_found; /* if not, the column is the detector's middle and the error is infinite */
} SinoCenter;

/* Ignores the scanner's own centre. The scanner must not have poses. Views that do not show the
 * axis, as with a short arc or nothing but noise, are no failure: see `is_found`. Waits for the
 * queue. */
bool sino_center_find(SinoQueue *queue, const SinoViews *views, SinoCenter *found,
                      SinoError *error);

/* How much of the queue's workspace it takes for `views` frames. It holds no other device memory.
 */
size_t sino_center_bytes(SinoSampling sampling, size_t views);

SINO_END_DECLS
