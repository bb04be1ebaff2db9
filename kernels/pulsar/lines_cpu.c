#include "pulsar/lines_backend.h"

SINO_VECTORISED __attribute__((flatten)) static void run_round(const SinoLinesWork *work,
                                                               size_t round, size_t series) {
  sino_lines_round(work, round, series);
}

bool sino_lines_cpu(SinoQueue *queue, const SinoLinesWork *work, size_t round) {
  (void)queue;
#pragma omp parallel for if (work->shape.series > 1)
  for (size_t series = 0; series < work->shape.series; series++)
    run_round(work, round, series);
  bool more = round == 0;
  for (size_t series = 0; series < work->shape.series && !more; series++)
    more = work->lines[series * work->shape.lines + round - 1].amplitude > 0;
  return more;
}
