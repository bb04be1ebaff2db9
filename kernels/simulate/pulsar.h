/* A pulsar with a Gaussian pulse, in white noise of unit variance. Runs on the host. */
#pragma once

#include "pulsar/dedisperse.h"
#include "pulsar/orbit.h"

SINO_BEGIN_DECLS

typedef struct {
  SinoBand band;
  uint64_t spectra; /* in the whole recording */
  SinoOrbit orbit;  /* in the time of the highest channel */
  double dm;
  double duty; /* the pulse's full width at half maximum, in turns */
  double snr;  /* the root of the signal's energy over all samples, with its mean removed */
  uint64_t seed;
} SinoPulsarScene;

/* Writes `count` spectra from `first`, as [spectrum][channel]. A sample depends only on the scene
 * and its own place, so the recording can be made in any pieces. */
void sino_simulate_pulsar(const SinoPulsarScene *scene, uint64_t first, size_t count,
                          float *samples);

SINO_END_DECLS
