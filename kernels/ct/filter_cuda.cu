/* The pass between cuFFT's two, a block to a line. It is bound by memory traffic. */
#include "ct/filter_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

static __global__ void multiply_lines(SinoLines lines, const float *response) {
  auto *spectrum = reinterpret_cast<float2 *>(lines.values + blockIdx.x * lines.pitch);
  for (int k = int(threadIdx.x); k <= lines.length / 2; k += THREADS)
    spectrum[k] = {spectrum[k].x * response[k], spectrum[k].y * response[k]};
}

static void multiply(SinoQueue *queue, SinoLines lines, size_t count, const float *response) {
  multiply_lines<<<unsigned(count), THREADS, 0, stream_of(queue)>>>(lines, response);
  launched(queue, "filtering rows");
}

const SinoFilterOps sino_filter_cuda = {multiply};
