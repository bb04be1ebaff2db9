/* A CUDA array that kernels write as a surface, and read as a linearly filtered texture. */
#pragma once

#include "device/cuda.cuh"

#include <stdlib.h>

struct Image {
  cudaArray_t array;
  cudaSurfaceObject_t surface;
  cudaTextureObject_t texture;
  size_t bytes;
};

static inline void destroy_image(SinoQueue *queue, void *store) {
  auto *image = static_cast<Image *>(store);
  sino_queue_finish(queue, nullptr);
  if (image->texture)
    cudaDestroyTextureObject(image->texture);
  if (image->surface)
    cudaDestroySurfaceObject(image->surface);
  cudaFreeArray(image->array);
  sino_device_count(queue->device, -ptrdiff_t(image->bytes));
  free(image);
}

/* It is layered, or else has three dimensions. Beyond its sides it reads as `beyond` says, and
 * beyond its depth as the nearest slice. */
static inline Image *create_image(SinoQueue *queue, cudaChannelFormatDesc format, cudaExtent extent,
                                  bool layered, cudaTextureAddressMode beyond, SinoError *error) {
  auto *image = static_cast<Image *>(sino_calloc(1, sizeof(Image), error));
  if (!image)
    return nullptr;
  image->bytes = extent.width * extent.height * extent.depth *
                 size_t(format.x + format.y + format.z + format.w) / 8;
  sino_device_count(queue->device, ptrdiff_t(image->bytes));
  cudaError_t result = cudaMalloc3DArray(
      &image->array, &format, extent, (layered ? cudaArrayLayered : 0) | cudaArraySurfaceLoadStore);
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = image->array;
  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = sampling.addressMode[1] = beyond;
  sampling.addressMode[2] = cudaAddressModeClamp;
  sampling.filterMode = cudaFilterModeLinear;
  if (result == cudaSuccess)
    result = cudaCreateSurfaceObject(&image->surface, &resource);
  if (result == cudaSuccess)
    result = cudaCreateTextureObject(&image->texture, &resource, &sampling, nullptr);
  if (cuda_ok(queue, result, "making a texture"))
    return image;
  sino_queue_check(queue, error);
  destroy_image(queue, image);
  return nullptr;
}

/* The bits of the nearest finite half float. */
static __device__ inline unsigned short to_texel(float value) {
  return __half_as_ushort(__float2half_rn(fminf(fmaxf(value, -65504.0f), 65504.0f)));
}

/* A thread's place in a tile of 16 x 16. Four adjacent threads take a 2 x 2 patch, which the
 * texture units serve together. */
constexpr int QUAD_TILE = 16;

static __device__ inline int2 place_in_quads() {
  int quad = int(threadIdx.x) / 4, corner = int(threadIdx.x) % 4;
  return {quad % (QUAD_TILE / 2) * 2 + corner % 2, quad / (QUAD_TILE / 2) * 2 + corner / 2};
}
