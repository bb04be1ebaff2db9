/* A thread keeps a few samples of each of a bundle's outputs in registers. Those read nearly the
 * same stretch of an input, so the first-level cache serves most loads. Its bandwidth is the limit:
 * one load of a warp a clock. */
#include "device/cuda.cuh"
#include "pulsar/dedisperse_backend.h"

constexpr int THREADS = 128, SAMPLES = 4, BLOCKS = 8;
static_assert(THREADS * SAMPLES <= SINO_ROW_TAIL, "a block's samples must not wrap");

template <int WIDTH> struct alignas(WIDTH > 1 ? 16 : 4) Delays { uint32_t of_output[WIDTH]; };

template <int WIDTH>
static __global__ void __launch_bounds__(THREADS, BLOCKS)
    sum_inputs(const __grid_constant__ SinoDelayedSums task) {
  SinoBundle bundle = task.stage.bundles[blockIdx.x];
  const auto *delays =
      reinterpret_cast<const Delays<WIDTH> *>(task.stage.delays + bundle.first_delay);
  uint32_t start = blockIdx.y * THREADS * SAMPLES, first = task.first + start;
  if (start + threadIdx.x >= task.samples)
    return;
  const float *row = task.inputs + bundle.first_input * task.input_pitch + threadIdx.x;
  float sums[WIDTH][SAMPLES] = {};
  Delays<WIDTH> next = delays[0]; /* always an input ahead */
#pragma unroll(SINO_BUNDLE_WIDTH / WIDTH)
  for (uint32_t input = 0; input < bundle.inputs; input++, row += task.input_pitch) {
    Delays<WIDTH> own = next;
    next = delays[min(input + 1, bundle.inputs - 1)];
#pragma unroll
    for (int output = 0; output < WIDTH; output++) {
      const float *from = row + ((first + own.of_output[output]) & task.wrap);
#pragma unroll
      for (int i = 0; i < SAMPLES; i++)
        sums[output][i] += __ldg(from + i * THREADS);
    }
  }
#pragma unroll
  for (int output = 0; output < WIDTH; output++) {
    size_t line = bundle.first_output + output * task.stage.output_step;
#pragma unroll
    for (int i = 0; i < SAMPLES; i++) {
      uint32_t sample = start + threadIdx.x + i * THREADS;
      if (output < bundle.outputs && sample < task.samples)
        task.outputs[line * task.output_pitch + sample] = sums[output][i] * task.scale;
    }
  }
}

void sino_dedisperse_cuda(SinoQueue *queue, const SinoDelayedSums *task) {
  dim3 grid(unsigned(task->stage.bundle_count), blocks_for(task->samples, THREADS * SAMPLES));
  auto kernel = task->stage.width > 1 ? sum_inputs<SINO_BUNDLE_WIDTH> : sum_inputs<1>;
  kernel<<<grid, THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "dedispersing");
}
