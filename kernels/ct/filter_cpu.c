#include "ct/filter_backend.h"

static void multiply(SinoQueue *queue, SinoLines lines, size_t count, const float *response) {
  (void)queue;
#pragma omp parallel for
  for (size_t line = 0; line < count; line++) {
    SinoComplex *spectrum = (SinoComplex *)(lines.values + line * lines.pitch);
    for (int k = 0; k <= lines.length / 2; k++)
      spectrum[k] = (SinoComplex){spectrum[k].re * response[k], spectrum[k].im * response[k]};
  }
}

const SinoFilterOps sino_filter_cpu = {multiply};
