/* Helpers for the CUDA backends. */
#pragma once

#include "device/backend.h"

#include <cuda_fp16.h>
#include <cuda_runtime.h>

constexpr int WARP = 32;
constexpr unsigned WHOLE_WARP = 0xffffffffu;

static inline cudaStream_t stream_of(const SinoQueue *queue) {
  return static_cast<cudaStream_t>(queue->stream);
}

/* Keeps `result` as the queue's failure, if it is the first. Returns whether all is well. */
static inline bool cuda_ok(SinoQueue *queue, cudaError_t result, const char *doing) {
  if (result != cudaSuccess && queue->failure.status == SINO_OK)
    sino_error_set(&queue->failure, SINO_ERROR_SYSTEM, "CUDA failed while %s: %s.", doing,
                   cudaGetErrorString(result));
  return queue->failure.status == SINO_OK;
}

static inline bool launched(SinoQueue *queue, const char *doing) {
  return cuda_ok(queue, cudaGetLastError(), doing);
}

static inline unsigned blocks_for(size_t items, size_t per_block) {
  return unsigned(sino_divide_up(items, per_block));
}

static __device__ inline size_t thread_index() {
  return size_t(blockIdx.x) * blockDim.x + threadIdx.x;
}

static __device__ inline float warp_sum(float value) {
  for (int step = WARP / 2; step; step /= 2)
    value += __shfl_xor_sync(WHOLE_WARP, value, step);
  return value;
}

/* Four half floats in the eight bytes of one texel or one shared-memory load. */
struct __align__(8) Half4 {
  __half2 low, high;
};

static __device__ inline Half4 to_half4(float4 value) {
  return {__floats2half2_rn(value.x, value.y), __floats2half2_rn(value.z, value.w)};
}

/* A texture over linear device memory, for the length of a scope. Leaving the scope waits for the
 * queue, since a texture must outlive the kernels that read it. */
struct LinearTexture {
  SinoQueue *queue;
  cudaTextureObject_t handle = 0;

  LinearTexture(SinoQueue *owner, const void *memory, size_t bytes, cudaChannelFormatDesc format)
      : queue(owner) {
    cudaResourceDesc resource = {};
    resource.resType = cudaResourceTypeLinear;
    resource.res.linear.devPtr = const_cast<void *>(memory);
    resource.res.linear.desc = format;
    resource.res.linear.sizeInBytes = bytes;
    cudaTextureDesc sampling = {};
    cuda_ok(queue, cudaCreateTextureObject(&handle, &resource, &sampling, nullptr),
            "making a texture");
  }
  LinearTexture(const LinearTexture &) = delete;
  LinearTexture &operator=(const LinearTexture &) = delete;
  ~LinearTexture() {
    sino_queue_finish(queue, nullptr);
    if (handle)
      cudaDestroyTextureObject(handle);
  }
};
