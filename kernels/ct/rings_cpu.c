#include "ct/rings_backend.h"

enum { PIECE = 256 };

SINO_VECTORISED static void find_levels(const SinoRingsTask *task, size_t first, size_t count) {
  float means[PIECE][SINO_SECTORS];
  for (int sector = 0; sector < SINO_SECTORS; sector++) {
    size_t start = sino_sector_start(task, sector), end = sino_sector_start(task, sector + 1);
    float sums[PIECE] = {0};
    for (size_t view = start; view < end; view++)
      for (size_t i = 0; i < count; i++)
        sums[i] += sino_half_to_float(task->frames[view][first + i]);
    for (size_t i = 0; i < count; i++)
      means[i][sector] = sums[i] / (float)(end - start);
  }
  for (size_t i = 0; i < count; i++)
    task->levels[first + i] = sino_trimmed_mean(means[i]);
}

static void run(SinoQueue *queue, const SinoRingsTask *task) {
  (void)queue;
  const size_t pixels = task->rows * task->columns;
#pragma omp parallel for
  for (size_t first = 0; first < pixels; first += PIECE)
    find_levels(task, first, SINO_MIN((size_t)PIECE, pixels - first));
#pragma omp parallel for
  for (size_t row = 0; row < task->rows; row++)
    sino_find_stripes(task, row);
}

const SinoRingsOps sino_rings_cpu = {run};
