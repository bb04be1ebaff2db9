#include "pulsar/fold_backend.h"

void sino_fold_cpu(SinoQueue *queue, const SinoFoldJob *job) {
  (void)queue;
  for (size_t subint = 0; subint < SINO_FOLD_SUBINTS; subint++)
    for (size_t phase = 0; phase < SINO_FOLD_PHASES; phase++)
      sino_fold_subint(job, subint, phase);
#pragma omp parallel for
  for (size_t row = 0; row < job->rows; row++)
    for (size_t column = 0; column < SINO_FOLD_COLUMNS; column++)
      sino_fold_pixel(job, row, column);
}
