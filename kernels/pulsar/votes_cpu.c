#include "pulsar/votes_backend.h"

SINO_VECTORISED static void cast(SinoQueue *queue, const SinoBallot *ballot) {
  (void)queue;
  const SinoBallot own = *ballot; /* which no store can change */
  for (size_t i = 0; i < own.cells; i++)
    own.votes[i] = sino_vote(own.power[i], own.level);
}

const SinoVotesOps sino_votes_cpu = {cast};
