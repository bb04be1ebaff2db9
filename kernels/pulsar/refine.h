/* Makes a pulsar of a candidate: finds its fundamental, fits it, and judges its orbit. */
#pragma once

#include "pulsar/fit.h"
#include "pulsar/fold.h"
#include "pulsar/ladder.h"

SINO_BEGIN_DECLS

/* A peak of the Hough transform, in physical terms. */
typedef struct {
  SinoOrbit orbit;
  size_t dm_index, rows;
  int harmonics;
  double excess;       /* power above the mean of noise */
  double log_expected; /* of how many as strong noise gives in a window, over all trials */
} SinoCandidate;

typedef enum {
  SINO_ORBIT_NONE,    /* nothing beyond what the observatory's own motion explains */
  SINO_ORBIT_PARTIAL, /* accelerated, but the orbit is not pinned down */
  SINO_ORBIT_MEASURED,
} SinoOrbitKind;

enum { SINO_DM_POINTS = 128 };

typedef struct {
  SinoCandidate candidate; /* the one that revealed it */
  SinoOrbitKind kind;
  bool is_doubtful; /* no circular orbit within bounds fits well */
  SinoFit fit;      /* for SINO_ORBIT_NONE, its orbit is at most the observatory's */
  SinoFold fold;
  /* Set by sifting: the best sigma of its tracks, over equal shares of the trial DMs, or over each
   * one if there are no more than these. 0 where none was significant. */
  float dm_sigmas[SINO_DM_POINTS];
  bool may_be_hum; /* also set by sifting; see mains.h */
} SinoPulsar;

typedef struct {
  SinoOrbitBounds bounds;
  bool topocentric;
  const SinoZapList *zaps; /* may be NULL */
} SinoRefineSettings;

/* `candidates` are one or more views of the same signal, the most significant first. */
bool sino_refine(SinoBands *bands, const SinoRefineSettings *settings,
                 const SinoCandidate *candidates, size_t count, SinoPulsar *pulsar,
                 SinoError *error);

SINO_END_DECLS
