#include "baselines/prefix_backend.h"

enum { MAX_SIDE = 1 << 20 };

bool sino_prefix_offered(const SinoQueue *queue, SinoPrefixMethod method) {
  return SINO_PICK(queue, sino_prefix)->run[method] != NULL;
}

bool sino_prefix_run(SinoQueue *queue, SinoPrefixMethod method, const SinoPrefix *task,
                     SinoError *error) {
  if (!sino_prefix_offered(queue, method))
    return SINO_REFUSE(error, "the overlapped summed-area table needs the CUDA backend.");
  if (!task->rows || !task->columns || SINO_MAX(task->rows, task->columns) > MAX_SIDE)
    return SINO_REFUSE(error, "a summed-area table has 1 to %d entries a side.", MAX_SIDE);
  return SINO_PICK(queue, sino_prefix)->run[method](queue, task, error) &&
         sino_queue_check(queue, error);
}
