/* Backprojection by the texture units, for a few slices or for large voxels.
 *
 * A layer is the sinogram of four slices, as half x 4 texels, so one filtered fetch makes four
 * updates. Four adjacent threads take a 2 x 2 patch, which the units serve together. The limit is
 * their rate: four fetches a clock on each multiprocessor. */
#include "ct/backproject_backend.h"
#include "device/cuda.cuh"

#include <stdlib.h>

constexpr int LANES = 4, TILE = 16;
constexpr size_t UPDATES_PER_LAUNCH = size_t(1) << 28; /* about 20 ms on an Orin Nano */

struct Layers {
  cudaArray_t array;
  cudaSurfaceObject_t surface;
  cudaTextureObject_t texture;
};

static __global__ void pack(SinoBeam beam, SinoFiltered views, int first_view,
                            cudaSurfaceObject_t surface) {
  size_t bin = thread_index(), view = blockIdx.y, layer = blockIdx.z;
  if (bin >= size_t(beam.bins))
    return;
  float weight = beam.views[first_view + view].weight;
  auto half = [&](size_t lane) {
    return __half_as_ushort(
        __float2half_rn(sino_loaded_value(&views, weight, view, layer * LANES + lane, bin)));
  };
  surf2DLayeredwrite(make_ushort4(half(0), half(1), half(2), half(3)), surface,
                     int(bin * sizeof(ushort4)), first_view + int(view), int(layer));
}

static __global__ void __launch_bounds__(TILE *TILE)
    backproject(SinoBeam beam, cudaTextureObject_t texture, int first_tile_row, int slices,
                float scale, float *volume) {
  int quad = int(threadIdx.x) / 4, corner = int(threadIdx.x) % 4, layer = int(blockIdx.z);
  int column = int(blockIdx.x) * TILE + quad % (TILE / 2) * 2 + corner % 2;
  int row = (first_tile_row + int(blockIdx.y)) * TILE + quad / (TILE / 2) * 2 + corner / 2;
  if (row >= beam.size || column >= beam.size)
    return;

  float x = float(column) - beam.middle, y = float(row) - beam.middle, line = 0.5f;
  float sums[LANES] = {};
#pragma unroll 8
  for (int view = 0; view < beam.view_count; view++, line += 1) {
    float2 step = __ldg(reinterpret_cast<const float2 *>(beam.views + view));
    float4 texel =
        tex2DLayered<float4>(texture, beam.axis + 0.5f + x * step.x + y * step.y, line, layer);
    sums[0] += texel.x, sums[1] += texel.y, sums[2] += texel.z, sums[3] += texel.w;
  }
#pragma unroll
  for (int lane = 0; lane < LANES; lane++)
    if (layer * LANES + lane < slices)
      volume[(size_t(layer * LANES + lane) * beam.size + row) * beam.size + column] =
          scale * sums[lane];
}

static void destroy(SinoQueue *queue, void *store) {
  auto *layers = static_cast<Layers *>(store);
  sino_queue_finish(queue, nullptr);
  if (layers->texture)
    cudaDestroyTextureObject(layers->texture);
  if (layers->surface)
    cudaDestroySurfaceObject(layers->surface);
  cudaFreeArray(layers->array);
  free(layers);
}

static void *create(SinoQueue *queue, const SinoBeam *beam, SinoError *error) {
  auto *layers = static_cast<Layers *>(sino_calloc(1, sizeof(Layers), error));
  if (!layers)
    return nullptr;
  cudaChannelFormatDesc format = cudaCreateChannelDescHalf4();
  cudaExtent extent = {size_t(beam->bins), size_t(beam->max_views),
                       sino_divide_up(beam->max_slices, LANES)};
  cudaError_t result = cudaMalloc3DArray(&layers->array, &format, extent,
                                         cudaArrayLayered | cudaArraySurfaceLoadStore);
  cudaResourceDesc resource = {};
  resource.resType = cudaResourceTypeArray;
  resource.res.array.array = layers->array;
  cudaTextureDesc sampling = {};
  sampling.addressMode[0] = sampling.addressMode[1] = cudaAddressModeBorder;
  sampling.filterMode = cudaFilterModeLinear;
  if (result == cudaSuccess)
    result = cudaCreateSurfaceObject(&layers->surface, &resource);
  if (result == cudaSuccess)
    result = cudaCreateTextureObject(&layers->texture, &resource, &sampling, nullptr);
  if (cuda_ok(queue, result, "making a layered texture"))
    return layers;
  sino_queue_check(queue, error);
  destroy(queue, layers);
  return nullptr;
}

static void load(SinoQueue *queue, const SinoBeam *beam, void *store, int first_view,
                 const SinoFiltered *views) {
  constexpr int THREADS = 128;
  dim3 grid(blocks_for(beam->bins, THREADS), unsigned(views->views),
            blocks_for(views->rows, LANES));
  pack<<<grid, THREADS, 0, stream_of(queue)>>>(*beam, *views, first_view,
                                               static_cast<Layers *>(store)->surface);
  launched(queue, "filling a texture");
}

static void run(SinoQueue *queue, const SinoBeam *beam, void *store, int slices, float scale,
                float *volume) {
  int tiles = int(blocks_for(beam->size, TILE)), layers = int(blocks_for(slices, LANES));
  int at_once = sino_tile_rows_per_launch(queue, beam, layers * LANES, UPDATES_PER_LAUNCH);
  for (int first = 0; first < tiles; first += at_once)
    backproject<<<dim3(tiles, min(at_once, tiles - first), layers), TILE * TILE, 0,
                  stream_of(queue)>>>(*beam, static_cast<Layers *>(store)->texture, first, slices,
                                      scale, volume);
  launched(queue, "backprojecting");
}

const SinoBackprojectOps sino_backproject_texture = {"textures", create, destroy, load, run};
