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

struct ImageShape {
  cudaChannelFormatDesc format;
  cudaExtent extent;
  /* Beyond its first and last columns. Beyond its rows and its depth, it reads as the nearest. */
  cudaTextureAddressMode beyond = cudaAddressModeClamp;
  bool is_layered = true;
};

/* Texels of integers read as fractions of their range. */
static inline Image *create_image(SinoQueue *queue, ImageShape shape, SinoError *error) {
  auto *image = static_cast<Image *>(sino_calloc(1, sizeof(Image), error));
  if (!image)
    return nullptr;
  const cudaChannelFormatDesc &format = shape.format;
  image->bytes = shape.extent.width * shape.extent.height * SINO_MAX(shape.extent.depth, 1) *
                 size_t(format.x + format.y + format.z + format.w) / 8;
  sino_device_count(queue->device, ptrdiff_t(image->bytes));
  cudaError_t result =
      cudaMalloc3DArray(&image->array, &format, shape.extent,
                        (shape.is_layered ? cudaArrayLayered : 0) | cudaArraySurfaceLoadStore);
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = image->array;
  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = shape.beyond;
  sampling.addressMode[1] = sampling.addressMode[2] = cudaAddressModeClamp;
  sampling.readMode = format.f == cudaChannelFormatKindFloat ? cudaReadModeElementType
                                                             : cudaReadModeNormalizedFloat;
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

/* A thread's place in a tile of 16 x 16. Four adjacent threads take 2 x 2 of it, which the texture
 * units serve together, and a warp takes 8 x 4. */
constexpr int QUAD_TILE = 16;

static __device__ inline int2 place_in_quads() {
  int quad = int(threadIdx.x) / 4, corner = int(threadIdx.x) % 4, warp = int(threadIdx.x) / WARP;
  return {warp % 2 * 8 + quad % 4 * 2 + corner % 2, warp / 2 * 4 + quad / 4 % 2 * 2 + corner / 2};
}

/* The same within a grid of such tiles. */
static __device__ inline int2 place_in_tiles() {
  int2 place = place_in_quads();
  return {int(blockIdx.x) * QUAD_TILE + place.x, int(blockIdx.y) * QUAD_TILE + place.y};
}
