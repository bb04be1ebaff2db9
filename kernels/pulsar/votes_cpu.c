#include "pulsar/votes_backend.h"

SINO_VECTORISED static void cast(SinoQueue *queue, const SinoVotesTask *task) {
  (void)queue;
  const SinoVotesTask own = *task; /* which no store can change */
  for (size_t i = 0; i < own.cells; i++)
    own.votes[i] = sino_vote(own.power[i], own.level);
}

const SinoVotesOps sino_votes_cpu = {cast};
