/* Bound by memory traffic. A thread takes one pixel through all of a block's frames, so its dark
 * and flat come from the cache. */
#include "ct/correct_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

static __global__ void average(SinoCorrectTask task, SinoFrameKind kind) {
  if (thread_index() < task.settings.pixels)
    sino_average_pixel(&task, kind, thread_index());
}

static __global__ void correct(SinoCorrectTask task, __half *attenuation) {
  size_t pixel = thread_index(), pixels = task.settings.pixels;
  uint32_t clamped = 0;
  for (size_t frame = 0; frame < task.count && pixel < pixels; frame++)
    attenuation[frame * pixels + pixel] =
        __float2half_rn(sino_corrected(&task, frame, pixel, &clamped));
  if (clamped)
    atomicAdd(reinterpret_cast<unsigned long long *>(task.clamped), clamped);
}

static void add(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind) {
  average<<<blocks_for(task->settings.pixels, THREADS), THREADS, 0, stream_of(queue)>>>(*task,
                                                                                        kind);
  launched(queue, "averaging reference frames");
}

static void run(SinoQueue *queue, const SinoCorrectTask *task, SinoHalf *attenuation) {
  correct<<<blocks_for(task->settings.pixels, THREADS), THREADS, 0, stream_of(queue)>>>(
      *task, reinterpret_cast<__half *>(attenuation));
  launched(queue, "correcting frames");
}

const SinoCorrectOps sino_correct_cuda = {add, run};
