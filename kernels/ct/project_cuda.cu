/* Forward projection by the texture units. A thread walks one ray, with one bilinear fetch in each
 * plane of voxels, and a tile of rays stays within a narrow bundle.
 *
 * The volume is kept twice as layers of half floats: the planes across x, then those across y. That
 * takes half the time of trilinear fetches from one copy. With a mirror, a texel holds a voxel and
 * its image, and a thread makes two rays.
 *
 * The limit is the units' rate: four fetches a clock on each multiprocessor. Blocks go through the
 * views before the rows, so that those which run together share a few slices in the L2 cache. */
#include "ct/cone.h"
#include "ct/project_backend.h"
#include "device/image.cuh"
#include "device/team.h"

constexpr int THREADS = QUAD_TILE * QUAD_TILE;
constexpr size_t SAMPLES_PER_LAUNCH = size_t(1) << 26; /* on each SM: 20 ms on an Orin Nano */

/* A page is one texture, with as many planes as that may have layers. */
constexpr int PAGE = SINO_MAX_LAYERS, MOST_PAGES = 2 * SINO_MAX_PROJECTED_SIDE / PAGE;

struct Store {
  Image *pages[MOST_PAGES];
};

struct Handles {
  cudaTextureObject_t of_page[MOST_PAGES]; /* or surfaces */
};

static __device__ unsigned short voxel_of(const SinoProjected &volume, int slice, size_t point) {
  slice = min(max(slice, 0), volume.slices - 1);
  return to_texel(volume.volume[size_t(slice) * volume.size * volume.size + point]);
}

template <bool MIRRORS>
static __device__ void write_texel(const Handles &surfaces, int plane, int x, int y,
                                   ushort2 texel) {
  cudaSurfaceObject_t page = surfaces.of_page[plane / PAGE];
  if (MIRRORS)
    surf2DLayeredwrite(texel, page, x * int(sizeof texel), y, plane % PAGE);
  else
    surf2DLayeredwrite(texel.x, page, x * int(sizeof texel.x), y, plane % PAGE);
}

/* A block takes a square of two slices, since an array keeps pairs of rows together. */
template <bool MIRRORS>
static __global__ void __launch_bounds__(THREADS)
    pack(const __grid_constant__ SinoProjected volume, const __grid_constant__ Handles surfaces,
         int height) {
  __shared__ ushort2 squares[2][WARP][WARP + 1];
  int left = int(blockIdx.x) * WARP, top = int(blockIdx.y) * WARP, sum = volume.symmetry.slice_sum;
  int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP, y = 2 * int(blockIdx.z);
#pragma unroll
  for (int step = 0; step < 2 * WARP; step += THREADS / WARP) {
    int row = step % WARP + warp, slice = sum / 2 + y + step / WARP;
    size_t point =
        size_t(min(top + row, volume.size - 1)) * volume.size + min(left + lane, volume.size - 1);
    squares[step / WARP][row][lane] = {voxel_of(volume, slice, point),
                                       MIRRORS ? voxel_of(volume, sum - slice, point)
                                               : (unsigned short)0};
  }
  __syncthreads();
  int which = lane / 2 % 2, x = warp % 2 * 16 + lane / 4 * 2 + lane % 2;
  for (int plane = warp / 2; plane < WARP && y + which < height; plane += THREADS / WARP / 2) {
    if (left + plane < volume.size && top + x < volume.size)
      write_texel<MIRRORS>(surfaces, left + plane, top + x, y + which, squares[which][x][plane]);
    if (top + plane < volume.size && left + x < volume.size)
      write_texel<MIRRORS>(surfaces, volume.size + top + plane, left + x, y + which,
                           squares[which][plane][x]);
  }
}

template <bool MIRRORS>
static __device__ float2 fetch(cudaTextureObject_t page, float x, float y, int layer) {
  return MIRRORS ? tex2DLayered<float2>(page, x, y, layer)
                 : float2{tex2DLayered<float>(page, x, y, layer), 0};
}

template <bool MIRRORS>
static __device__ float2 sum_level(const SinoProjected &volume, const Handles &textures,
                                   const SinoWalk &walk) {
  float2 start = {(walk.axis ? walk.start[0] : walk.start[1]) + 0.5f,
                  walk.start[2] + 0.5f - float(volume.symmetry.slice_sum / 2)};
  float2 step = {walk.axis ? walk.step[0] : walk.step[1], walk.step[2]}, sums = {};
  for (int page = 0; page * PAGE < 2 * volume.size; page++) {
    int to_layer = walk.axis * volume.size - page * PAGE;
    int first = max(walk.first + to_layer, 0), end = min(walk.end + to_layer, PAGE);
    float n = float(first - to_layer);
#pragma unroll 8
    for (int layer = first; layer < end; layer++, n++) {
      float2 values =
          fetch<MIRRORS>(textures.of_page[page], start.x + n * step.x, start.y + n * step.y, layer);
      sums = {sums.x + values.x, sums.y + values.y};
    }
  }
  return sums;
}

/* A ray that z leads takes each sample from two planes. Few scanners have any. */
template <bool MIRRORS>
static __device__ __noinline__ float sum_steep(const SinoProjected &volume, const Handles &textures,
                                               SinoWalk walk) {
  int mirror = volume.symmetry.slice_sum;
  float sum = 0;
  for (int slice = walk.first; slice < walk.end; slice++) {
    float column = walk.start[0] + float(slice) * walk.step[0];
    float row = walk.start[1] + float(slice) * walk.step[1];
    bool is_image = 2 * slice < mirror;
    float y = float((is_image ? mirror - slice : slice) - mirror / 2) + 0.5f;
    int left = int(floorf(column));
    for (int plane = max(left, 0); plane < min(left + 2, volume.size); plane++) {
      float2 values = fetch<MIRRORS>(textures.of_page[plane / PAGE], row + 0.5f, y, plane % PAGE);
      sum += (1 - fabsf(column - float(plane))) * (is_image ? values.y : values.x);
    }
  }
  return sum;
}

/* With a mirror, either row may lie beyond the detector. */
template <bool MIRRORS>
static __device__ void make_rays(const SinoProjected &volume, const SinoProjectRun &run,
                                 const Handles &textures, int view, int row, int column,
                                 float squares[2]) {
  SinoWalk walk = sino_walk(&volume, run.fans + view, row, column);
  float2 sums = walk.axis < 2 ? sum_level<MIRRORS>(volume, textures, walk) : float2{};
#pragma unroll
  for (int lane = 0; lane <= int(MIRRORS); lane++) {
    int own = lane ? volume.symmetry.row_sum - row : row;
    if (own < 0 || own >= run.rows || (lane && own == row))
      continue;
    float sum = lane ? sums.y : sums.x;
    if (walk.axis == 2) {
      walk = sino_walk(&volume, run.fans + view, own, column);
      sum = sum_steep<MIRRORS>(volume, textures, walk);
    }
    sino_project_finish(&volume, &run, &walk, view, size_t(own) * run.columns + column, sum,
                        squares);
  }
}

/* A detector of few rows has no use for square tiles. */
template <bool MIRRORS>
static __global__ void __launch_bounds__(THREADS)
    walk_rays(const __grid_constant__ SinoProjected volume,
              const __grid_constant__ SinoProjectRun run, const __grid_constant__ Handles textures,
              int first_view, int2 rows, bool in_tiles) {
  int2 place = place_in_quads();
  int view = first_view + int(blockIdx.y);
  int column = in_tiles ? int(blockIdx.x) * QUAD_TILE + place.x : int(thread_index());
  int row = rows.x + (in_tiles ? int(blockIdx.z) * QUAD_TILE + place.y : int(blockIdx.z));
  float squares[2] = {};
  if (row < rows.y && column < run.columns)
    make_rays<MIRRORS>(volume, run, textures, view, row, column, squares);
  for (int i = 0; i < 2 && run.squares; i++) {
    float total = sino_team_sum(squares[i]);
    if (!threadIdx.x)
      atomicAdd(&run.squares[view][i], total);
  }
}

static bool mirrors(const SinoProjected *volume) {
  return volume->symmetry.kind == SINO_SYMMETRY_MIRROR;
}

static int height_of(const SinoProjected *volume) {
  return sino_folded_count(volume->slices, volume->symmetry.slice_sum);
}

static void destroy(SinoQueue *queue, void *store) {
  for (Image *page : static_cast<Store *>(store)->pages)
    if (page)
      destroy_image(queue, page);
  free(store);
}

static void *create(SinoQueue *queue, const SinoProjected *volume, SinoError *error) {
  auto *store = static_cast<Store *>(sino_calloc(1, sizeof(Store), error));
  for (int first = 0; store && first < 2 * volume->size; first += PAGE) {
    ImageShape shape = {mirrors(volume) ? cudaCreateChannelDescHalf2()
                                        : cudaCreateChannelDescHalf(),
                        {size_t(volume->size), size_t(height_of(volume)),
                         size_t(min(2 * volume->size - first, PAGE))},
                        cudaAddressModeBorder};
    store->pages[first / PAGE] = create_image(queue, shape, error);
    if (!store->pages[first / PAGE]) {
      destroy(queue, store);
      return nullptr;
    }
  }
  return store;
}

static Handles handles_of(const SinoProjected *volume, cudaTextureObject_t Image::*which) {
  Handles handles = {};
  for (int page = 0; page * PAGE < 2 * volume->size; page++)
    handles.of_page[page] = static_cast<Store *>(volume->store)->pages[page]->*which;
  return handles;
}

static void load(SinoQueue *queue, const SinoProjected *volume) {
  dim3 grid(blocks_for(volume->size, WARP), blocks_for(volume->size, WARP),
            blocks_for(height_of(volume), 2));
  auto kernel = mirrors(volume) ? pack<true> : pack<false>;
  kernel<<<grid, THREADS, 0, stream_of(queue)>>>(*volume, handles_of(volume, &Image::surface),
                                                 height_of(volume));
  launched(queue, "filling a volume's texture");
}

static void run(SinoQueue *queue, const SinoProjected *volume, const SinoProjectRun *task) {
  int row_sum = volume->symmetry.row_sum;
  int2 rows = {(row_sum + 1) / 2, max(task->rows, row_sum + 1)};
  bool in_tiles = rows.y - rows.x >= QUAD_TILE / 2;
  dim3 grid(blocks_for(task->columns, in_tiles ? QUAD_TILE : THREADS), 1,
            blocks_for(rows.y - rows.x, in_tiles ? QUAD_TILE : 1));
  size_t fitting = SAMPLES_PER_LAUNCH * sino_device_info(queue->device)->processors /
                   (size_t(rows.y - rows.x) * task->columns * volume->size);
  int at_once = int(SINO_MIN(fitting + 1, size_t(65535)));
  auto kernel = mirrors(volume) ? walk_rays<true> : walk_rays<false>;
  for (int first = 0; first < task->views; first += at_once) {
    grid.y = min(at_once, task->views - first);
    kernel<<<grid, THREADS, 0, stream_of(queue)>>>(
        *volume, *task, handles_of(volume, &Image::texture), first, rows, in_tiles);
  }
  launched(queue, "projecting");
}

const SinoProjectOps sino_project_cuda = {create, destroy, load, run};
