#include "pulsar/coherence_backend.h"

SINO_VECTORISED __attribute__((flatten)) static void score(const SinoCoherenceJob *job,
                                                           size_t index) {
  SinoHarmonicSums sums;
  sino_coherence_score(job, index, &sums);
}

void sino_coherence_cpu(SinoQueue *queue, const SinoCoherenceJob *job) {
  (void)queue;
#pragma omp parallel for
  for (size_t index = 0; index < job->count; index++)
    score(job, index);
}
