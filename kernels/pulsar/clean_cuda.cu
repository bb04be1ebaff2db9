/* Cleaning is bound by memory traffic. Spectra are transposed through shared memory, so that reads
 * run along channels and writes along time. */
#include "device/cuda.cuh"
#include "pulsar/clean_backend.h"

constexpr int WARPS = 8;

/* A block unpacks and measures one stretch of 32 channels. */
static __global__ void measure(SinoCleanBlock block) {
  __shared__ float tile[WARP][SINO_CLEAN_STRETCH + 1];
  size_t stretch = blockIdx.x, first = stretch * SINO_CLEAN_STRETCH;
  size_t length = sino_stretch_length(&block, stretch), first_channel = size_t(blockIdx.y) * WARP;
  size_t channels = min(size_t(WARP), size_t(block.format.nchans) - first_channel);
  size_t lane = threadIdx.x, warp = threadIdx.y;

  for (size_t i = warp; i < length && lane < channels; i += WARPS)
    tile[lane][i] = sino_total_power(&block, first + i, first_channel + lane);
  __syncthreads();

  for (size_t row = warp; row < channels; row += WARPS) {
    size_t channel = first_channel + row;
    float origin = 0, sum = 0, squares = 0, count = 0;
    for (size_t i = 0; i < length && !sino_is_finite(origin = tile[row][i]);)
      i++;
    for (size_t i = lane; i < length; i += WARP) {
      float sample = tile[row][i];
      block.channels[channel * block.spectra + first + i] = sample;
      if (sino_is_finite(sample))
        sum += sample - origin, squares += (sample - origin) * (sample - origin), count += 1;
    }
    sum = warp_sum(sum);
    squares = warp_sum(squares);
    count = warp_sum(count);
    if (lane == 0)
      block.stretch[channel * block.stretches + stretch] =
          sino_stretch_of(origin, sum, squares, count);
  }
}

static __global__ void medians(SinoCleanBlock block) {
  sino_level_medians(&block, blockIdx.x);
}

static __global__ void update(SinoCleanBlock block) {
  if (thread_index() < size_t(block.format.nchans))
    sino_level_update(&block, thread_index());
}

static __global__ void level(SinoCleanBlock block) {
  size_t channel = blockIdx.x, stretch = blockIdx.y, i = stretch * SINO_CLEAN_STRETCH + threadIdx.x;
  if (i >= block.spectra)
    return;
  float *sample = block.channels + channel * block.spectra + i;
  *sample = sino_stretch_counts(&block, channel, stretch)
                ? sino_levelled(&block.levels[channel], *sample, float(i) / float(block.spectra))
                : 0;
}

void sino_clean_cuda(SinoQueue *queue, const SinoCleanBlock *block) {
  cudaStream_t stream = stream_of(queue);
  unsigned nchans = unsigned(block->format.nchans), stretches = unsigned(block->stretches);
  measure<<<dim3(stretches, blocks_for(nchans, WARP)), dim3(WARP, WARPS), 0, stream>>>(*block);
  if (block->resists)
    medians<<<nchans, WARP, 0, stream>>>(*block);
  update<<<blocks_for(nchans, WARP), WARP, 0, stream>>>(*block);
  level<<<dim3(nchans, stretches), SINO_CLEAN_STRETCH, 0, stream>>>(*block);
  launched(queue, "cleaning spectra");
}
