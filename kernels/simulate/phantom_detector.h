/* A detector with uneven gain and offset, photon noise and faults. Runs on the host. */
#pragma once

#include "ct/correct.h"

SINO_BEGIN_DECLS

#define SINO_DETECTOR_MAX_PHOTONS 50000.0

typedef struct {
  size_t pixels;
  double photons; /* in an open pixel, on average */
  bool is_noisy;
  uint64_t seed;
  double rings; /* the RMS share by which a pixel's gain in views differs from that in flats */
  size_t dead_pixels; /* that see no light; at most `pixels` */
  size_t zingers;     /* saturated pixels in each view; at most `pixels` */
} SinoDetector;

/* Which pixel the `index`th dead one is. */
size_t sino_detector_dead_pixel(const SinoDetector *detector, size_t index);

/* Writes a frame's counts. Only a view has `integrals`. Each frame of a scan needs its own
 * `number`, which picks its noise. */
void sino_detector_record(const SinoDetector *detector, SinoFrameKind kind, const float *integrals,
                          uint64_t number, uint16_t *counts);

SINO_END_DECLS
