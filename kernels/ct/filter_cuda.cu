/* The two passes around cuFFT, a block to a line. Both are bound by memory traffic. */
#include "ct/filter_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

static __global__ void pad_lines(SinoFilterTask task) {
  float *data = task.data + blockIdx.x * task.pitch;
  const SinoHalf *source =
      blockIdx.x < task.used_lines ? sino_line_source(&task, blockIdx.x) : nullptr;
  for (int i = int(threadIdx.x); i < int(task.pitch); i += THREADS)
    data[i] =
        source
            ? __half2float(__ushort_as_half(source[min(max(i - task.lead, 0), task.columns - 1)]))
            : 0;
}

static __global__ void multiply_lines(SinoFilterTask task) {
  auto *spectrum = reinterpret_cast<float2 *>(task.data + blockIdx.x * task.pitch);
  for (int k = int(threadIdx.x); k <= task.length / 2; k += THREADS)
    spectrum[k] = {spectrum[k].x * task.response[k], spectrum[k].y * task.response[k]};
}

static void pad(SinoQueue *queue, const SinoFilterTask *task) {
  pad_lines<<<unsigned(task->lines), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "padding rows");
}

static void multiply(SinoQueue *queue, const SinoFilterTask *task) {
  multiply_lines<<<unsigned(task->used_lines), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "filtering rows");
}

const SinoFilterOps sino_filter_cuda = {pad, multiply};
