/* A pulsar with a Gaussian pulse, in white noise of unit variance. */
#pragma once

#include "pulsar/barycentre.h"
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
  double eccentricity, periastron_rad; /* from the ascending node */
  double eclipse; /* the share of each orbit, around superior conjunction, without pulses. It takes
                     from `snr` */
} SinoPulsarScene;

/* Writes `count` spectra from `first`, as [spectrum][channel]. A sample depends only on the scene
 * and its own place, so the recording can be made in any pieces. `samples` is device memory, or
 * host memory if `queue` is NULL. */
bool sino_simulate_pulsar(SinoQueue *queue, const SinoPulsarScene *scene, uint64_t first,
                          size_t count, float *samples, SinoError *error);

/* Adds the pulses alone to such samples, on the host. With a `line`, the scene's orbit is
 * barycentric and the samples are the telescope's; with NULL, they share a frame. */
void sino_add_pulses(const SinoPulsarScene *scene, const SinoSightline *line, uint64_t first,
                     size_t count, float *samples);

typedef enum { SINO_CASE_NARROW, SINO_CASE_WIDE } SinoCase;

/* One orbit of 47 Tuc R, or of J0737-3039A made circular, as a series with no signal yet. The seed
 * sets the orbital phase and the angle of periastron. */
SinoPulsarScene sino_standard_case(SinoCase which, uint64_t seed);

SINO_END_DECLS
