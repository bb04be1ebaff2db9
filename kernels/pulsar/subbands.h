/* Plans dedispersion's sums. Private to dedisperse.c; runs on the host.
 *
 * Within a narrow subband, neighbouring DMs differ by little more than a shift. So a first stage
 * sums each subband once for a group of DMs, and a second shifts and adds those sums for each DM.
 * Where that saves too little, there is one stage, which sums every channel for every DM. */
#pragma once

#include "pulsar/dedisperse.h"
#include "pulsar/dedisperse_backend.h"

typedef struct {
  SinoDelayStage stages[2];
  uint32_t *delays; /* [DM][channel]: what the stages add up to */
  /* The sums between two stages. There are no rows if there is one stage. */
  size_t rows, pitch;
  size_t chunk, halo; /* so many samples at a time, and that many more for the second's delays */
} SinoSubbands;

bool sino_subbands_make(SinoSubbands *plan, const SinoTrials *trials, SinoError *error);
void sino_subbands_clear(SinoSubbands *plan);

/* An upper bound on rows times pitch. */
size_t sino_subbands_room(int nchans, size_t dm_count, size_t max_spectra);
