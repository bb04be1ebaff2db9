#include "ct/paganin_backend.h"

static void run(SinoQueue *queue, const SinoPaganinTask *task, SinoPaganinStep step, size_t lines) {
  (void)queue;
#pragma omp parallel for
  for (size_t line = 0; line < lines; line++)
    sino_paganin_line(task, step, line);
}

const SinoPaganinOps sino_paganin_cpu = {run};
