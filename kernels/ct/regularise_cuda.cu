/* A thread to a voxel. Both steps are bound by memory traffic: 30 bytes a voxel between them. */
#include "ct/regularise_backend.h"
#include "device/cuda.cuh"

template <bool STEEPENS>
static __global__ void step_voxels(const __grid_constant__ SinoRegulariseTask task) {
  int column = int(thread_index()), row = int(blockIdx.y * blockDim.y + threadIdx.y);
  if (column >= task.size || row >= task.size)
    return;
  if (STEEPENS)
    sino_steepen_voxel(&task, int(blockIdx.z), row, column);
  else
    sino_smooth_voxel(&task, int(blockIdx.z), row, column);
}

template <bool STEEPENS> static void step(SinoQueue *queue, const SinoRegulariseTask *task) {
  dim3 block(64, 4),
      grid(blocks_for(task->size, block.x), blocks_for(task->size, block.y), task->slices);
  step_voxels<STEEPENS><<<grid, block, 0, stream_of(queue)>>>(*task);
  launched(queue, "regularising");
}

const SinoRegulariseOps sino_regularise_cuda = {step<false>, step<true>};
