/* Direct summation. A thread keeps one sample of several neighbouring DMs in registers. Those read
 * nearly the same stretch of each channel, so the first-level cache serves most loads and its
 * bandwidth is the limit. */
#include "device/cuda.cuh"
#include "pulsar/dedisperse_backend.h"

constexpr int THREADS = 256;

template <int DMS> static __global__ void sum_channels(SinoDedisperseBlock block) {
  size_t sample = thread_index(), first_dm = size_t(blockIdx.y) * DMS;
  if (sample >= block.samples)
    return;
  uint32_t at = uint32_t(block.first + sample), mask = uint32_t(block.ring_length - 1);
  float sums[DMS] = {};
  for (size_t channel = 0; channel < block.nchans; channel++) {
    const float *ring = block.ring + channel * block.ring_length;
#pragma unroll
    for (int i = 0; i < DMS; i++) {
      size_t dm = min(first_dm + i, block.dm_count - 1);
      sums[i] += __ldg(ring + ((at + __ldg(block.delays + dm * block.nchans + channel)) & mask));
    }
  }
#pragma unroll
  for (int i = 0; i < DMS; i++)
    if (first_dm + i < block.dm_count)
      block.series[(first_dm + i) * block.samples + sample] = sums[i] * block.scale;
}

void sino_dedisperse_cuda(SinoQueue *queue, const SinoDedisperseBlock *block) {
  constexpr int MANY = 8;
  bool many = block->dm_count >= MANY / 2;
  dim3 grid(blocks_for(block->samples, THREADS), blocks_for(block->dm_count, many ? MANY : 1));
  (many ? sum_channels<MANY> : sum_channels<1>)<<<grid, THREADS, 0, stream_of(queue)>>>(*block);
  launched(queue, "dedispersing");
}
