/* Makes a pulsar of a candidate: finds its fundamental, fits it, and judges its orbit. */
#pragma once

#include "pulsar/dm_fit.h"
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

/* What a signal may be, other than a pulsar. */
typedef enum {
  SINO_DOUBT_NONE,
  SINO_DOUBT_HUM,
  SINO_DOUBT_BIRDIE,
  SINO_DOUBT_UNDISPERSED,
  SINO_DOUBT_NARROW,
  SINO_DOUBT_UNEVEN,
} SinoDoubt;

enum { SINO_DM_POINTS = 128 };

typedef struct {
  SinoCandidate candidate; /* the one that revealed it */
  SinoOrbitKind kind;
  bool is_doubtful; /* no circular orbit within bounds fits well */
  bool is_lost;     /* and the fit may have missed much of its track */
  SinoFit fit;      /* for SINO_ORBIT_NONE, its orbit is at most the observatory's */
  SinoFold fold;

  /* The rest is set by sifting. First the best sigma of its tracks, over equal shares of the trial
   * DMs, or over each one if there are no more than these. 0 where none was significant. */
  float dm_sigmas[SINO_DM_POINTS];
  SinoZap extent; /* of its fundamental, with whatever the fit missed */
  bool has_dm;
  SinoDmFit dm;
  SinoDoubt doubt;
  bool is_interference; /* the doubt is a certainty */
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
