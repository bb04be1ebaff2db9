/* A bundle's outputs read nearly the same samples of an input. So they take each input together,
 * while its samples and their sums are in the first-level cache. */
#include "pulsar/dedisperse_backend.h"

#include <string.h>

enum { RUN = 512 };
_Static_assert((int)RUN <= (int)SINO_ROW_TAIL, "a run must not wrap");

SINO_VECTORISED static void sum_run(const SinoDelayedSums *task, SinoBundle bundle, size_t start) {
  size_t count = SINO_MIN((size_t)RUN, task->samples - start);
  const uint32_t *delays = task->stage.delays + bundle.first_delay;
  _Alignas(64) float sums[SINO_BUNDLE_WIDTH][RUN];
  memset(sums, 0, bundle.outputs * sizeof *sums);
  for (size_t input = 0; input < bundle.inputs; input++, delays += task->stage.width) {
    const float *row = task->inputs + (bundle.first_input + input) * task->input_pitch;
    for (size_t output = 0; output < bundle.outputs; output++) {
      const float *from = row + ((task->first + start + delays[output]) & task->wrap);
      for (size_t i = 0; i < count; i++)
        sums[output][i] += from[i];
    }
  }
  for (size_t output = 0; output < bundle.outputs; output++) {
    size_t row = bundle.first_output + output * task->stage.output_step;
    float *to = task->outputs + row * task->output_pitch + start, scale = task->scale;
    for (size_t i = 0; i < count; i++)
      to[i] = sums[output][i] * scale;
  }
}

void sino_dedisperse_cpu(SinoQueue *queue, const SinoDelayedSums *task) {
  (void)queue;
#pragma omp parallel for collapse(2) if (task->stage.delay_count > 1)
  for (size_t start = 0; start < task->samples; start += RUN)
    for (size_t bundle = 0; bundle < task->stage.bundle_count; bundle++)
      sum_run(task, task->stage.bundles[bundle], start);
}
