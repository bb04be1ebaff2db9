/* Backprojection by the texture units, for a few slices or for large voxels.
 *
 * A layer is the sinogram of four slices, as half x 4 texels, so one filtered fetch makes four
 * updates. Four adjacent threads take a 2 x 2 patch, which the units serve together. The limit is
 * their rate: four fetches a clock on each multiprocessor. */
#include "ct/backproject_backend.h"
#include "device/image.cuh"

constexpr int LANES = 4, TILE = QUAD_TILE;
constexpr size_t UPDATES_PER_LAUNCH = size_t(1) << 28; /* about 20 ms on an Orin Nano */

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
  int2 place = place_in_quads();
  int column = int(blockIdx.x) * TILE + place.x, layer = int(blockIdx.z);
  int row = (first_tile_row + int(blockIdx.y)) * TILE + place.y;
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

static void *create(SinoQueue *queue, const SinoBeam *beam, SinoError *error) {
  cudaExtent extent = {size_t(beam->bins), size_t(beam->max_views),
                       sino_divide_up(beam->max_slices, LANES)};
  return create_image(queue, {cudaCreateChannelDescHalf4(), extent, cudaAddressModeBorder}, error);
}

static void load(SinoQueue *queue, const SinoBeam *beam, void *store, int first_view,
                 const SinoFiltered *views) {
  constexpr int THREADS = 128;
  dim3 grid(blocks_for(beam->bins, THREADS), unsigned(views->views),
            blocks_for(views->rows, LANES));
  pack<<<grid, THREADS, 0, stream_of(queue)>>>(*beam, *views, first_view,
                                               static_cast<Image *>(store)->surface);
  launched(queue, "filling a texture");
}

static void run(SinoQueue *queue, const SinoBeam *beam, void *store, int slices, float scale,
                float *volume) {
  int tiles = int(blocks_for(beam->size, TILE)), layers = int(blocks_for(slices, LANES));
  int at_once = sino_tile_rows_per_launch(queue, beam, layers * LANES, UPDATES_PER_LAUNCH);
  for (int first = 0; first < tiles; first += at_once)
    backproject<<<dim3(tiles, min(at_once, tiles - first), layers), TILE * TILE, 0,
                  stream_of(queue)>>>(*beam, static_cast<Image *>(store)->texture, first, slices,
                                      scale, volume);
  launched(queue, "backprojecting");
}

const SinoBackprojectOps sino_backproject_texture = {"textures", create, destroy_image, load, run};
