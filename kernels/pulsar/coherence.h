/* How much of a signal's power each of many nearby motions gathers. This is what a fit maximises.
 */
#pragma once

#include "device/complex.h"
#include "device/device.h"
#include "pulsar/motion.h"

SINO_BEGIN_DECLS

enum { SINO_COHERENCE_MAX_HARMONICS = 16 };

/* A signal's first harmonics, as sino_bands_trace() writes them along the motion `base`. */
typedef struct {
  const SinoComplex *values; /* device memory: [harmonic][point] */
  size_t points;
  int harmonics;
  SinoMotion base;
  double span_s;
} SinoTraced;

/* Writes each motion's power, summed over the harmonics and over `segments` parts of the window,
 * within which it must keep phase. Noise gives 1 for each of those. `segments` is at most the
 * points. `motions` and `powers` are host memory, and the call waits for the queue. */
bool sino_coherence(SinoQueue *queue, const SinoTraced *traced, const SinoMotion *motions,
                    size_t count, size_t segments, float *powers, SinoError *error);

SINO_END_DECLS
