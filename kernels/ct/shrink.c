#include "ct/shrink_backend.h"

bool sino_shrink(SinoQueue *queue, const SinoShrink *task, SinoError *error) {
  const SinoSampling *sampling = &task->sampling;
  if (sampling->top < 0 || sampling->top + sampling->rows * sampling->bin_rows > task->rows ||
      sampling->left < 0 ||
      sampling->left + sampling->columns * sampling->bin_columns > task->columns)
    return SINO_REFUSE(error, "a crop reaches beyond its image.");
  if (task->count && sino_sampling_pixels(*sampling))
    SINO_PICK(queue, sino_shrink)->run(queue, task);
  return sino_queue_check(queue, error);
}
