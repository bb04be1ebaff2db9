/* The three passes around cuFFT, a block to a line. All are bound by memory traffic. */
#include "ct/paganin_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

static __global__ void do_lines(SinoPaganinTask task, SinoPaganinStep step) {
  sino_paganin_line(&task, step, blockIdx.x);
}

static void run(SinoQueue *queue, const SinoPaganinTask *task, SinoPaganinStep step, size_t lines) {
  do_lines<<<unsigned(lines), THREADS, 0, stream_of(queue)>>>(*task, step);
  launched(queue, "retrieving phase");
}

const SinoPaganinOps sino_paganin_cuda = {run};
