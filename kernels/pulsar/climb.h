/* Raises thousands of faint candidates to full coherence at once.
 *
 * A track that is just one of many in the Hough transform stands far above noise once its phase is
 * known over the whole window. Each candidate gets a beam search whose coherent span grows step by
 * step. This finds the peak; fit.h then measures the few that matter. */
#pragma once

#include "pulsar/band.h"

SINO_BEGIN_DECLS

enum {
  SINO_CLIMB_MAX_HARMONICS = 8,
  SINO_CLIMB_MAX_TERMS = 512, /* rows times harmonics */
};

typedef struct {
  SinoOrbit orbit; /* the start, and then the result */
  size_t rows;     /* the orbit keeps phase over about one of this many parts of the window */
  int harmonics;
  float powers[SINO_CLIMB_MAX_HARMONICS]; /* of the result; noise gives 1 before any search */
} SinoClimber;

typedef struct SinoClimb SinoClimb;

/* Results keep within `bounds`. */
SinoClimb *sino_climb_create(SinoQueue *queue, const SinoOrbitBounds *bounds, double span_s,
                             SinoError *error);
void sino_climb_destroy(SinoClimb *climb);

/* `bands` must be on the plan's queue, and hold a transform. It waits for the queue. */
bool sino_climb_run(SinoClimb *climb, SinoBands *bands, SinoClimber *climbers, size_t count,
                    SinoError *error);

/* The log of how many independent trials a fully coherent search of these spins and orbits has, at
 * a summed power of `power`. Times the chance of that power, it bounds the expected number of peaks
 * that noise gives, however thoroughly they are sought. */
double sino_climb_log_trials(const SinoClimb *climb, double low_hz, double high_hz, int harmonics,
                             double power);

SINO_END_DECLS
