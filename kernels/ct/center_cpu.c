#include "ct/center_backend.h"

enum { BATCH = 64 };

SINO_VECTORISED __attribute__((flatten)) static void
run_batch(SinoCenterTask task, SinoCenterStage stage, int first, int end) {
  for (int item = first; item < end; item++)
    sino_center_item(&task, stage, item);
}

static void run(SinoQueue *queue, const SinoCenterTask *task, SinoCenterStage stage, int items) {
  (void)queue;
#pragma omp parallel for schedule(dynamic)
  for (int first = 0; first < items; first += BATCH)
    run_batch(*task, stage, first, SINO_MIN(first + BATCH, items));
}

const SinoCenterOps sino_center_cpu = {run};
