/* A thread to a cell. It is bound by memory traffic. */
#include "device/cuda.cuh"
#include "pulsar/votes_backend.h"

constexpr int THREADS = 256;

static __global__ void cast_votes(const __grid_constant__ SinoBallot ballot) {
  size_t i = size_t(blockIdx.x) * THREADS + threadIdx.x;
  if (i < ballot.cells)
    ballot.votes[i] = sino_vote(ballot.power[i], ballot.level);
}

static void cast(SinoQueue *queue, const SinoBallot *ballot) {
  cast_votes<<<unsigned(sino_divide_up(ballot->cells, THREADS)), THREADS, 0, stream_of(queue)>>>(
      *ballot);
  launched(queue, "voting");
}

const SinoVotesOps sino_votes_cuda = {cast};
