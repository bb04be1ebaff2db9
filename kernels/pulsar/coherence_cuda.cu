/* A warp scores each motion. A round of a fit has some 400 motions of a few hundred points, which
 * is too little to fill a GPU: the time to launch it and to fetch its powers is the limit. */
#include "device/cuda.cuh"
#include "pulsar/coherence_backend.h"

static __global__ void __launch_bounds__(WARP) score_motions(SinoCoherenceJob job) {
  __shared__ SinoHarmonicSums sums[WARP];
  sino_coherence_score(&job, blockIdx.x, sums);
}

void sino_coherence_cuda(SinoQueue *queue, const SinoCoherenceJob *job) {
  score_motions<<<unsigned(job->count), WARP, 0, stream_of(queue)>>>(*job);
  launched(queue, "fitting an orbit");
}
