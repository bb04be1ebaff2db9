/* The two serial methods. */
#include "baselines/prefix_backend.h"

static bool naive(SinoQueue *queue, const SinoPrefix *task, SinoError *error) {
  (void)queue, (void)error;
  for (size_t entry = 0; entry < task->rows * task->columns; entry++)
    sino_prefix_naive_entry(task, entry);
  return true;
}

static bool two_scans(SinoQueue *queue, const SinoPrefix *task, SinoError *error) {
  (void)queue, (void)error;
  const size_t columns = task->columns, count = task->rows * columns;
  for (size_t start = 0; start < count; start += columns) {
    uint32_t sum = 0;
    for (size_t i = start; i < start + columns; i++)
      task->table[i] = sum += task->image[i];
  }
  for (size_t i = columns; i < count; i++)
    task->table[i] += task->table[i - columns];
  return true;
}

const SinoPrefixOps sino_prefix_cpu = {{naive, two_scans, NULL}};
