/* A thread to a cell. It is bound by memory traffic. */
#include "device/cuda.cuh"
#include "pulsar/votes_backend.h"

constexpr int THREADS = 256;

static __global__ void cast_votes(const __grid_constant__ SinoVotesTask task) {
  size_t i = thread_index();
  if (i < task.cells)
    task.votes[i] = sino_vote(task.power[i], task.level);
}

static void cast(SinoQueue *queue, const SinoVotesTask *task) {
  cast_votes<<<blocks_for(task->cells, THREADS), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "voting");
}

const SinoVotesOps sino_votes_cuda = {cast};
