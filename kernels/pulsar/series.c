#include "pulsar/series_backend.h"

static void pack(SinoQueue *queue, SinoSeriesFormat format, const float *samples, size_t count,
                 void *packed) {
  (void)queue;
#pragma omp parallel for
  for (size_t i = 0; i < count; i++)
    sino_pack_sample(format, samples, i, packed);
}

static void gather(SinoQueue *queue, SinoSeriesFormat format, const SinoSeriesPart *parts,
                   size_t part_count, size_t dm_index, float *series) {
  (void)queue;
#pragma omp parallel for
  for (size_t index = 0; index < part_count; index++)
    for (size_t i = 0; i < parts[index].count; i++)
      series[parts[index].place + i] = sino_part_sample(format, &parts[index], dm_index, i);
}

const SinoSeriesOps sino_series_cpu = {pack, gather};

bool sino_series_pack(SinoQueue *queue, SinoSeriesFormat format, const float *samples, size_t count,
                      void *packed, SinoError *error) {
  if (count)
    SINO_PICK(queue, sino_series)->pack(queue, format, samples, count, packed);
  return sino_queue_check(queue, error);
}

bool sino_series_gather(SinoQueue *queue, SinoSeriesFormat format, const SinoSeriesPart *parts,
                        size_t part_count, size_t dm_index, float *series, SinoError *error) {
  if (part_count)
    SINO_PICK(queue, sino_series)->gather(queue, format, parts, part_count, dm_index, series);
  return sino_queue_check(queue, error);
}
