#include "ct/filter_backend.h"

SINO_VECTORISED static void multiply_line(SinoComplex *values, int count, const SinoGain *gains) {
  sino_apply_gains(values, gains, 0, 0);
  sino_apply_gains(values, gains, count / 2, count / 2);
#pragma omp simd
  for (int k = 1; k < count / 2; k++)
    sino_apply_gains(values, gains, k, count - k);
}

static void multiply(SinoQueue *queue, SinoLines lines, size_t count, const SinoGain *gains) {
  (void)queue;
#pragma omp parallel for
  for (size_t line = 0; line < count; line++)
    multiply_line((SinoComplex *)(lines.values + line * lines.pitch), lines.length / 2, gains);
}

const SinoFilterOps sino_filter_cpu = {multiply};
