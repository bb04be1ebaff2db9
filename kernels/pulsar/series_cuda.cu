/* Both are bound by memory traffic. One launch gathers a window of thousands of blocks. */
#include "device/cuda.cuh"
#include "pulsar/series_backend.h"

constexpr int THREADS = 256, BLOCKS_PER_PART = 8;

static __global__ void pack_samples(SinoSeriesFormat format, const float *samples, size_t count,
                                    void *packed) {
  if (thread_index() < count)
    sino_pack_sample(format, samples, thread_index(), packed);
}

static __global__ void gather_parts(SinoSeriesFormat format, const SinoSeriesPart *parts,
                                    size_t dm_index, float *series) {
  SinoSeriesPart part = parts[blockIdx.x];
  for (size_t i = blockIdx.y * THREADS + threadIdx.x; i < part.count;
       i += BLOCKS_PER_PART * THREADS)
    series[part.place + i] = sino_part_sample(format, &part, dm_index, i);
}

static void pack(SinoQueue *queue, SinoSeriesFormat format, const float *samples, size_t count,
                 void *packed) {
  pack_samples<<<blocks_for(count, THREADS), THREADS, 0, stream_of(queue)>>>(format, samples, count,
                                                                             packed);
  launched(queue, "packing series");
}

static void gather(SinoQueue *queue, SinoSeriesFormat format, const SinoSeriesPart *parts,
                   size_t part_count, size_t dm_index, float *series) {
  gather_parts<<<dim3(unsigned(part_count), BLOCKS_PER_PART), THREADS, 0, stream_of(queue)>>>(
      format, parts, dm_index, series);
  launched(queue, "gathering a series");
}

const SinoSeriesOps sino_series_cuda = {pack, gather};
