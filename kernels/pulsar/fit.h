/* Refines a track from the Hough transform into an orbit that keeps phase over the whole window. */
#pragma once

#include "pulsar/band.h"
#include "pulsar/coherence.h"

SINO_BEGIN_DECLS

enum { SINO_FIT_MAX_HARMONICS = SINO_COHERENCE_MAX_HARMONICS };

typedef struct {
  SinoOrbit start;
  size_t rows; /* `start` keeps phase over about one of this many parts of the window */
  int harmonics;
  SinoOrbitBounds bounds;
  const SinoZapList *zaps; /* may be NULL */
} SinoFitRequest;

typedef struct {
  SinoOrbit orbit;
  SinoOrbit error;        /* one standard deviation of each field */
  double middle_error_hz; /* of the frequency at the window's middle */
  double power;           /* summed over the harmonics, each of which noise gives 1 */
  /* The share of the signal's power that strays from the orbit's phase, or 0 if noise explains
   * that. The errors are widened by it. Fading and eclipses do not count. */
  double misfit;
} SinoFit;

/* The same request always gives the same result. */
bool sino_fit(SinoBands *bands, const SinoFitRequest *request, SinoFit *fit, SinoError *error);

SINO_END_DECLS
