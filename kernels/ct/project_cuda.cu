/* Forward projection by the texture units, from a three-dimensional texture of half floats.
 *
 * A thread walks one ray, and a tile of rays stays within a narrow bundle of voxels. The limit is
 * the units' rate: two trilinear fetches a clock on each multiprocessor. */
#include "ct/project_backend.h"
#include "device/image.cuh"

constexpr int THREADS = QUAD_TILE * QUAD_TILE;
constexpr size_t SAMPLES_PER_LAUNCH = size_t(1) << 25; /* on each SM: 20 ms on an Orin Nano */

static __global__ void pack(SinoProjected volume, cudaSurfaceObject_t surface) {
  int column = int(blockIdx.x * blockDim.x + threadIdx.x), row = int(blockIdx.y),
      slice = int(blockIdx.z);
  if (column < volume.size)
    surf3Dwrite(to_texel(volume.volume[(size_t(slice) * volume.size + row) * volume.size + column]),
                surface, column * int(sizeof(SinoHalf)), row, slice);
}

/* A detector of few rows has no use for square tiles. */
static __global__ void __launch_bounds__(THREADS)
    walk_rays(const __grid_constant__ SinoProjected volume,
              const __grid_constant__ SinoProjectRun run, cudaTextureObject_t texture,
              int first_view, bool in_tiles) {
  int2 place = place_in_quads();
  int view = first_view + int(blockIdx.z);
  int column = in_tiles ? int(blockIdx.x) * QUAD_TILE + place.x : int(thread_index());
  int row = in_tiles ? int(blockIdx.y) * QUAD_TILE + place.y : int(blockIdx.y);
  float squares[2] = {}, sum = 0;
  if (row < run.rows && column < run.columns) {
    SinoWalk walk = sino_walk(&volume, run.fans + view, row, column);
    float3 start = {walk.start[0] + 0.5f, walk.start[1] + 0.5f, walk.start[2] + 0.5f};
    float n = float(walk.first);
#pragma unroll 4
    for (int i = walk.first; i < walk.end; i++, n++)
      sum += tex3D<float>(texture, start.x + n * walk.step[0], start.y + n * walk.step[1],
                          start.z + n * walk.step[2]);
    sino_project_finish(&volume, &run, &walk, view, size_t(row) * run.columns + column, sum,
                        squares);
  }
  for (int i = 0; i < 2 && run.squares; i++) {
    float total = warp_sum(squares[i]);
    if (threadIdx.x % WARP == 0)
      atomicAdd(&run.squares[view][i], total);
  }
}

static void *create(SinoQueue *queue, const SinoProjected *volume, SinoError *error) {
  cudaExtent extent = {size_t(volume->size), size_t(volume->size), size_t(volume->slices)};
  return create_image(queue, cudaCreateChannelDescHalf(), extent, false, cudaAddressModeBorder,
                      error);
}

static void load(SinoQueue *queue, const SinoProjected *volume) {
  dim3 grid(blocks_for(volume->size, THREADS), volume->size, volume->slices);
  pack<<<grid, THREADS, 0, stream_of(queue)>>>(*volume,
                                               static_cast<Image *>(volume->store)->surface);
  launched(queue, "filling a volume's texture");
}

static void run(SinoQueue *queue, const SinoProjected *volume, const SinoProjectRun *task) {
  bool in_tiles = task->rows >= QUAD_TILE / 2;
  dim3 grid(blocks_for(task->columns, in_tiles ? QUAD_TILE : THREADS),
            blocks_for(task->rows, in_tiles ? QUAD_TILE : 1));
  size_t fitting = SAMPLES_PER_LAUNCH * sino_device_info(queue->device)->processors /
                   (size_t(task->rows) * task->columns * volume->size);
  int at_once = int(SINO_MIN(fitting + 1, size_t(65535)));
  for (int first = 0; first < task->views; first += at_once) {
    grid.z = min(at_once, task->views - first);
    walk_rays<<<grid, THREADS, 0, stream_of(queue)>>>(
        *volume, *task, static_cast<Image *>(volume->store)->texture, first, in_tiles);
  }
  launched(queue, "projecting");
}

const SinoProjectOps sino_project_cuda = {create, destroy_image, load, run};
