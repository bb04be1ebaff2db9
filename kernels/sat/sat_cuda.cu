/* A table in one pass, which reads each pixel once and writes each entry once. Memory traffic is
 * the limit.
 *
 * A block keeps a tile in registers. It posts its rows' sums, and adds those that the tiles to its
 * left have posted. It then does likewise with its columns and the tiles above. A tile posts again
 * once it knows its running totals, which ends the look back of those after it: this is Merrill and
 * Garland's decoupled look-back, along each axis. Tiles are handed out by diagonals, so a block
 * waits only for blocks that have started, and looks back only a few tiles. */
#include "device/cuda.cuh"
#include "sat/sat_backend.h"

constexpr int ROWS = SINO_SAT_TILE, COLUMNS = SINO_SAT_TILE, POSTS = ROWS + COLUMNS;
constexpr int WARPS = 16, WARP_ROWS = ROWS / WARPS, LANE_COLUMNS = COLUMNS / WARP;
static_assert(LANE_COLUMNS == 4, "a lane loads and stores 16 bytes");

/* A post is a sum, below its state. It is one word, so it needs no fence. */
enum : uint64_t { OWN_SUM = uint64_t(1) << 32, RUNNING_TOTAL = uint64_t(2) << 32 };

/* Posts `own`, and returns the sum of the `before` posts that precede it, `step` apart. */
static __device__ uint32_t look_back(volatile uint64_t *post, int before, ptrdiff_t step,
                                     uint32_t own) {
  constexpr int AT_ONCE = 4;
  *post = OWN_SUM | own;
  uint32_t sum = 0;
  for (int done = 0; done < before;) {
    uint64_t posts[AT_ONCE];
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++)
      posts[i] = done + i < before ? post[-(done + i + 1) * step] : 0;
    bool goes_on = true;
#pragma unroll
    for (int i = 0; i < AT_ONCE; i++) {
      goes_on &= posts[i] && done < before;
      if (goes_on) {
        sum += uint32_t(posts[i]);
        done = posts[i] & RUNNING_TOTAL ? before : done + 1;
      }
    }
  }
  *post = RUNNING_TOTAL | uint32_t(sum + own);
  return sum;
}

/* Diagonals grow in the first corner, keep their length, and shrink in the last. */
static __device__ int2 tile_of(unsigned ticket, int2 tiles) {
  int shorter = min(tiles.x, tiles.y), count = tiles.x * tiles.y;
  int corner = shorter * (shorter - 1) / 2, index = int(ticket);
  bool is_last_corner = index >= count - corner;
  index = is_last_corner ? count - 1 - index : index;
  int diagonal = shorter - 1 + (index - corner) / shorter, along = (index - corner) % shorter;
  if (index < corner) {
    diagonal = int(0.5f * sqrtf(8.0f * float(index) + 1) - 0.5f);
    diagonal += (diagonal + 1) * (diagonal + 2) / 2 <= index;
    diagonal -= diagonal * (diagonal + 1) / 2 > index;
    along = index - diagonal * (diagonal + 1) / 2;
  }
  int2 tile = tiles.x < tiles.y ? int2{along, diagonal - along} : int2{diagonal - along, along};
  return is_last_corner ? int2{tiles.x - 1 - tile.x, tiles.y - 1 - tile.y} : tile;
}

static __device__ uint4 operator+(uint4 a, uint4 b) {
  return {a.x + b.x, a.y + b.y, a.z + b.z, a.w + b.w};
}

static __device__ uint4 operator+(uint4 a, uint32_t b) {
  return a + uint4{b, b, b, b};
}

/* Four pixels, with NaN beyond the image. */
static __device__ float4 load_pixels(const SinoSat &sat, const float *image, size_t row,
                                     size_t column, bool is_aligned) {
  const float *from = image + row * sat.columns + column;
  auto pixel = [&](int i) { return row < sat.rows && column + i < sat.columns ? from[i] : NAN; };
  return is_aligned ? __ldcs(reinterpret_cast<const float4 *>(from))
                    : float4{pixel(0), pixel(1), pixel(2), pixel(3)};
}

/* The running sums along a tile's row. */
static __device__ uint4 scan_row(float4 pixels, float per_step, SinoMoment moment) {
  uint4 sums = {
      sino_sat_term(pixels.x, per_step, moment), sino_sat_term(pixels.y, per_step, moment),
      sino_sat_term(pixels.z, per_step, moment), sino_sat_term(pixels.w, per_step, moment)};
  sums.w += sums.z += sums.y += sums.x;
  uint32_t total = sums.w;
#pragma unroll
  for (unsigned distance = 1; distance < WARP; distance *= 2) {
    uint32_t before = __shfl_up_sync(WHOLE_WARP, total, distance);
    total += threadIdx.x % WARP >= distance ? before : 0;
  }
  return sums + (total - sums.w);
}

static __global__ void __launch_bounds__(WARPS *WARP, 2)
    scan_tiles(const __grid_constant__ SinoSat sat, const float *image, uint64_t *posts,
               int2 tiles) {
  __shared__ int2 tile;
  __shared__ uint32_t row_sums[ROWS];
  __shared__ uint4 column_sums[WARPS][WARP];
  int thread = int(threadIdx.x), lane = thread % WARP, warp = thread / WARP;
  auto moment = SinoMoment(blockIdx.y);
  posts += size_t(moment) * sino_sat_post_words(sat.rows, sat.columns);
  if (!thread)
    tile = tile_of(atomicAdd(reinterpret_cast<unsigned *>(posts), 1), tiles);
  __syncthreads();
  posts += SINO_SAT_TICKET_WORDS + (size_t(tile.y) * tiles.x + tile.x) * POSTS;

  size_t row = size_t(tile.y) * ROWS + warp * WARP_ROWS;
  size_t column = size_t(tile.x) * COLUMNS + lane * LANE_COLUMNS;
  bool is_aligned = row + WARP_ROWS <= sat.rows && column < sat.columns &&
                    (sat.columns * sizeof(float) | uintptr_t(image)) % sizeof(float4) == 0;
  float4 pixels[WARP_ROWS];
  uint4 sums[WARP_ROWS];
#pragma unroll
  for (int i = 0; i < WARP_ROWS; i++)
    pixels[i] = load_pixels(sat, image, row + i, column, is_aligned);
#pragma unroll
  for (int i = 0; i < WARP_ROWS; i++) {
    sums[i] = scan_row(pixels[i], 1 / sat.step, moment);
    if (lane == WARP - 1)
      row_sums[warp * WARP_ROWS + i] = sums[i].w;
  }
  __syncthreads();
  if (thread < ROWS)
    row_sums[thread] = look_back(posts + thread, tile.x, POSTS, row_sums[thread]);
  __syncthreads();

#pragma unroll
  for (int i = 0; i < WARP_ROWS; i++)
    sums[i] = sums[i] + row_sums[warp * WARP_ROWS + i] + (i ? sums[i - 1] : uint4{});
  column_sums[warp][lane] = sums[WARP_ROWS - 1];
  __syncthreads();
  if (thread < COLUMNS) {
    uint32_t *own = &column_sums[0][0].x + thread, total = 0;
    for (int i = 0; i < WARPS; i++)
      total += own[i * COLUMNS];
    total = look_back(posts + ROWS + thread, tile.y, ptrdiff_t(tiles.x) * POSTS, total);
    for (int i = 0; i < WARPS; i++)
      total += own[i * COLUMNS], own[i * COLUMNS] = total - own[i * COLUMNS];
  }
  __syncthreads();

  uint32_t *to = sino_sat_row(&sat, moment, row) + column;
#pragma unroll
  for (int i = 0; i < WARP_ROWS; i++, to += sino_sat_pitch(sat.columns))
    if (row + i < sat.rows && column < sat.columns)
      __stcs(reinterpret_cast<uint4 *>(to), sums[i] + column_sums[warp][lane]);
}

static __global__ void measure_boxes(SinoSat sat, const SinoBox *boxes, size_t count,
                                     SinoBoxStatistics *statistics) {
  if (thread_index() < count)
    statistics[thread_index()] = sino_sat_box(&sat, boxes[thread_index()]);
}

static void build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  int2 tiles = {int(blocks_for(sat->columns, COLUMNS)), int(blocks_for(sat->rows, ROWS))};
  int moments = sino_sat_moments(sat);
  if (!tiles.x || !tiles.y)
    return;
  auto *posts = reinterpret_cast<uint64_t *>(sino_sat_row(sat, SinoMoment(moments), 0));
  sino_queue_clear(queue, posts,
                   moments * sino_sat_post_words(sat->rows, sat->columns) * sizeof *posts);
  scan_tiles<<<dim3(tiles.x * tiles.y, moments), WARPS * WARP, 0, stream_of(queue)>>>(*sat, image,
                                                                                      posts, tiles);
  launched(queue, "making a summed-area table");
}

static void measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                    SinoBoxStatistics *statistics) {
  constexpr int THREADS = 128;
  measure_boxes<<<blocks_for(count, THREADS), THREADS, 0, stream_of(queue)>>>(*sat, boxes, count,
                                                                              statistics);
  launched(queue, "measuring boxes");
}

const SinoSatOps sino_sat_cuda = {build, measure};
