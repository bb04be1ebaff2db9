#include "ct/correct_backend.h"

#include <stdlib.h>

struct SinoCorrect {
  SinoQueue *queue;
  SinoCorrectTask task; /* the parts that last from call to call */
  bool used[2];         /* whether a view has come since each reference's last frame */
};

bool sino_frame_is_blank(const void *frame, size_t pixels, SinoPixelType type) {
  const SinoCorrectTask task = {.settings.type = type, .frames = frame};
  for (size_t i = 0; i < pixels; i++)
    if (sino_pixel_value(&task, i) != 0 && isfinite(sino_pixel_value(&task, i)))
      return false;
  return true;
}

SinoCorrect *sino_correct_create(SinoQueue *queue, const SinoCorrectSettings *settings,
                                 SinoError *error) {
  SinoCorrect *correct = sino_calloc(1, sizeof *correct, error);
  if (!correct)
    return NULL;
  const uint64_t none = 0;
  SinoCorrectTask *task = &correct->task;
  correct->queue = queue;
  task->settings = *settings;
  task->clamped = sino_queue_alloc_copy(queue, &none, sizeof none, error);
  for (size_t kind = 0; kind < SINO_COUNT(task->means); kind++)
    task->means[kind] =
        sino_device_alloc(queue->device, 2 * settings->pixels * sizeof(float), error);
  if (task->clamped && task->means[0] && task->means[1])
    return correct;
  sino_correct_destroy(correct);
  return NULL;
}

void sino_correct_destroy(SinoCorrect *correct) {
  if (!correct)
    return;
  sino_device_free(correct->queue->device, correct->task.clamped);
  for (size_t kind = 0; kind < SINO_COUNT(correct->task.means); kind++)
    sino_device_free(correct->queue->device, correct->task.means[kind]);
  free(correct);
}

bool sino_correct_add(SinoCorrect *correct, SinoFrameKind kind, const void *frames, size_t count,
                      SinoError *error) {
  SinoCorrectTask *task = &correct->task;
  if (kind == SINO_FRAME_VIEW)
    return SINO_REFUSE(error, "a view is neither a dark nor a flat.");
  if (correct->used[kind])
    task->averaged[kind] = 0;
  correct->used[kind] = false;
  task->frames = frames;
  task->count = count;
  SINO_PICK(correct->queue, sino_correct)->add(correct->queue, task, kind);
  task->averaged[kind] += count;
  return sino_queue_check(correct->queue, error);
}

bool sino_correct_run(SinoCorrect *correct, const void *frames, size_t count, SinoHalf *attenuation,
                      SinoError *error) {
  correct->used[SINO_FRAME_DARK] = correct->used[SINO_FRAME_FLAT] = true;
  correct->task.frames = frames;
  correct->task.count = count;
  SINO_PICK(correct->queue, sino_correct)->run(correct->queue, &correct->task, attenuation);
  return sino_queue_check(correct->queue, error);
}

bool sino_correct_clamped(SinoCorrect *correct, uint64_t *pixels, SinoError *error) {
  return sino_queue_download(correct->queue, pixels, correct->task.clamped, sizeof *pixels, error);
}
