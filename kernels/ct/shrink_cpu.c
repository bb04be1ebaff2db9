#include "ct/shrink_backend.h"

static void run(SinoQueue *queue, const SinoShrink *task) {
  (void)queue;
#pragma omp parallel for if (task->count * (size_t)task->rows * (size_t)task->columns >=           \
                             SINO_PIXELS_FOR_THREADS)
  for (size_t line = 0; line < task->count * (size_t)task->sampling.rows; line++) {
    const SinoShrink own = *task; /* which no store can change, so the loop's divisions move out */
    for (int column = 0; column < own.sampling.columns; column++)
      sino_shrink_pixel(&own, line, column);
  }
}

const SinoShrinkOps sino_shrink_cpu = {run};
