#include "ct/detect_search.h"

SINO_VECTORISED __attribute__((flatten)) static void
run_row(const SinoDetectWork *work, SinoDetectStep step, SinoSite3 index, int end) {
  for (; index.at[2] < end; index.at[2]++)
    sino_detect_step(work, step, index);
}

static void run(SinoQueue *queue, const SinoDetectWork *work, SinoDetectStep step, SinoBox3 box) {
  (void)queue;
#pragma omp parallel for collapse(2) schedule(dynamic, 16) if (step != SINO_STEP_READ)
  for (int slice = box.low[0]; slice < box.high[0]; slice++)
    for (int row = box.low[1]; row < box.high[1]; row++)
      run_row(work, step, (SinoSite3){{slice, row, box.low[2]}}, box.high[2]);
}

SINO_VECTORISED __attribute__((flatten)) static void measure_cell(const SinoDetectWork *work,
                                                                  uint32_t cell) {
  float samples[SINO_CELL_SITES];
  sino_measure_cell(work, cell, samples);
}

static void measure(SinoQueue *queue, const SinoDetectWork *work) {
  (void)queue;
  size_t cells = sino_product(work->lattices[work->scale].cells);
#pragma omp parallel for schedule(dynamic)
  for (size_t cell = 0; cell < cells; cell++)
    measure_cell(work, (uint32_t)cell);
}

const SinoDetectOps sino_detect_cpu = {run, measure};
