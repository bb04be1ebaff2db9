#include "ct/correct_backend.h"

static void add(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind) {
  (void)queue;
#pragma omp parallel for
  for (size_t pixel = 0; pixel < task->settings.pixels; pixel++)
    sino_average_pixel(task, kind, pixel);
}

SINO_VECTORISED static uint32_t correct_frame(SinoCorrectTask task, size_t frame,
                                              SinoHalf *restrict attenuation) {
  uint32_t clamped = 0;
  for (size_t pixel = 0; pixel < task.settings.pixels; pixel++)
    attenuation[pixel] = sino_half_from_float(sino_corrected(&task, frame, pixel, &clamped));
  return clamped;
}

static void run(SinoQueue *queue, const SinoCorrectTask *task, SinoHalf *attenuation) {
  (void)queue;
  uint64_t clamped = 0;
#pragma omp parallel for reduction(+ : clamped)
  for (size_t frame = 0; frame < task->count; frame++)
    clamped += correct_frame(*task, frame, attenuation + frame * task->settings.pixels);
  *task->clamped += clamped;
}

const SinoCorrectOps sino_correct_cpu = {add, run};
