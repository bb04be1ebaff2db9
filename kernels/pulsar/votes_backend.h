/* What the two backends of votes.h share. */
#pragma once

#include "device/backend.h"
#include "pulsar/votes.h"

SINO_BEGIN_DECLS

typedef struct {
  const SinoHalf *power;
  SinoHalf *votes;
  size_t cells;
  SinoHalf level; /* not negative */
} SinoVotesTask;

typedef struct {
  void (*cast)(SinoQueue *queue, const SinoVotesTask *task);
} SinoVotesOps;

extern const SinoVotesOps sino_votes_cpu, sino_votes_cuda;

/* Positive halves are ordered as their bits are, and negative ones have the sign bit. */
SINO_INLINE SinoHalf sino_vote(SinoHalf power, SinoHalf level) {
  const SinoHalf one = 0x3c00, sign = 0x8000;
  return power > level && power < sign ? one : 0;
}

SINO_END_DECLS
