#include "pulsar/excise_backend.h"

SINO_VECTORISED __attribute__((flatten)) static void run_step(const SinoExciseBlock *block,
                                                              SinoExciseStep step, size_t team) {
  sino_excise_step(block, step, team);
}

void sino_excise_cpu(SinoQueue *queue, const SinoExciseBlock *block, SinoExciseStep step,
                     size_t teams) {
  (void)queue;
  /* A small block's steps take less time than waking the threads would. */
#pragma omp parallel for if (block->nchans * block->spectra > 1 << 21)
  for (size_t team = 0; team < teams; team++)
    run_step(block, step, team);
}
