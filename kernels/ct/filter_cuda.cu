/* The pass between cuFFT's two, a block to a line. It is bound by memory traffic. */
#include "ct/filter_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 128;

static __global__ void multiply_lines(SinoLines lines, const SinoGain *gains) {
  auto *values = reinterpret_cast<SinoComplex *>(
      __builtin_assume_aligned(lines.values + blockIdx.x * lines.pitch, 8));
  for (int k = int(threadIdx.x), count = lines.length / 2; k <= count / 2; k += THREADS)
    sino_apply_gains(values, gains, k, k ? count - k : 0);
}

static void multiply(SinoQueue *queue, SinoLines lines, size_t count, const SinoGain *gains) {
  multiply_lines<<<unsigned(count), THREADS, 0, stream_of(queue)>>>(lines, gains);
  launched(queue, "filtering rows");
}

const SinoFilterOps sino_filter_cuda = {multiply};
