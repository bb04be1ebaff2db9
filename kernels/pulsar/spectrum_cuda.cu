/* Whitening, bound by memory traffic. A warp holds a noise block's powers in registers, and builds
 * their median bit by bit from warp-wide counts: no sorting and no shared memory. */
#include "device/cuda.cuh"
#include "pulsar/spectrum_backend.h"

constexpr int THREADS = 256;

static __global__ void measure_noise(SinoWhitening task) {
  constexpr int PER_LANE = SINO_MEDIAN_VALUES / WARP;
  size_t index = thread_index() / WARP;
  if (index >= task.rows * task.block_count)
    return;
  SinoNoiseBlock block = task.blocks[index % task.block_count];
  const SinoComplex *first = task.spectra + index / task.block_count * task.pitch + block.first;

  uint32_t keys[PER_LANE], median = 0;
#pragma unroll
  for (int k = 0; k < PER_LANE; k++) {
    size_t i = k * WARP + threadIdx.x % WARP;
    keys[k] = i < block.count ? __float_as_uint(sino_power_of(first[i * block.stride])) : ~0u;
  }
  for (uint32_t bit = 1u << 30; bit >= 1u << SINO_MEDIAN_LAST_BIT; bit /= 2) {
    uint32_t below = 0;
#pragma unroll
    for (uint32_t key : keys)
      below += key < (median | bit);
    if (__reduce_add_sync(WHOLE_WARP, below) <= block.count / 2)
      median |= bit;
  }
  if (threadIdx.x % WARP == 0)
    task.noise[index] = __uint_as_float(median) * block.mean_per_median;
}

static __global__ void whiten(SinoWhitening task) {
  size_t row = blockIdx.y;
  SinoNoiseSpan span = sino_noise_span(&task, row, blockIdx.x);
  for (uint32_t bin = span.first + threadIdx.x; bin < span.end; bin += THREADS) {
    SinoComplex value = task.spectra[row * task.pitch + bin];
    float gain = span.certainty > 0 ? sino_span_gain(&span, int32_t(bin)) : 0;
    if (task.amplitudes)
      task.amplitudes[row * task.bins + bin] = {value.re * sqrtf(gain), value.im * sqrtf(gain)};
    else
      task.power[row * task.bins + bin] = __half_as_ushort(__float2half_rn(
          gain > 0 ? sino_dps_value(sino_power_of(value) * gain, span.certainty) : 0));
  }
}

static __global__ void zap(SinoWhitening task) {
  SinoZappedBins range = task.zapped[blockIdx.x];
  for (uint32_t bin = range.first + threadIdx.x; bin < range.end; bin += THREADS)
    sino_zap_bin(&task, blockIdx.y, bin);
}

void sino_whiten_cuda(SinoQueue *queue, const SinoWhitening *task) {
  cudaStream_t stream = stream_of(queue);
  unsigned blocks = blocks_for(task->rows * task->block_count * WARP, THREADS);
  measure_noise<<<blocks, THREADS, 0, stream>>>(*task);
  whiten<<<dim3(unsigned(task->block_count - 1), unsigned(task->rows)), THREADS, 0, stream>>>(
      *task);
  if (task->zapped_count)
    zap<<<dim3(unsigned(task->zapped_count), unsigned(task->rows)), THREADS, 0, stream>>>(*task);
  launched(queue, "whitening spectra");
}
