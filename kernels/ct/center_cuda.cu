/* A thread makes one item. The frames are sampled so sparsely that latency, and not memory traffic,
 * bounds every stage, so blocks are small to spread the few items widely. */
#include "ct/center_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 64;

static __global__ void make_items(SinoCenterTask task, SinoCenterStage stage, int items) {
  if (thread_index() < size_t(items))
    sino_center_item(&task, stage, int(thread_index()));
}

static void run(SinoQueue *queue, const SinoCenterTask *task, SinoCenterStage stage, int items) {
  make_items<<<blocks_for(items, THREADS), THREADS, 0, stream_of(queue)>>>(*task, stage, items);
  launched(queue, "finding the centre");
}

const SinoCenterOps sino_center_cuda = {run};
