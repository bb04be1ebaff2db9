/* Backprojection on tensor cores.
 *
 * Interpolation weights are the same in every slice. A patch of 4 x 4 voxels sees at most 8 bins of
 * a view, so two views of it are one product: weights (16 voxels x 16 bins) by samples (16 bins x
 * 8 slices). Sinograms are half floats, as [slab][view][bin][slice in slab].
 *
 * A block takes 16 x 16 voxels of one slab, and each warp two patches. Views arrive in shared
 * memory by asynchronous copies, a stage ahead, together with where each patch falls in them. The
 * limit is shared memory, which feeds a product's samples in two clocks. */
#include "ct/backproject_backend.h"
#include "device/cuda.cuh"

#include <cuda_pipeline.h>

constexpr int TILE = 16, PATCH = 4, PATCHES = 16, WARPS = PATCHES / 2, THREADS = WARPS * WARP;
constexpr int STAGE_VIEWS = 4, THREADS_PER_VIEW = THREADS / STAGE_VIEWS;
constexpr int WINDOW_BINS = 32; /* of a view, that a tile can see */
constexpr int MARGIN_BINS = 64; /* for tiles that overhang the slice */
constexpr int CHUNK = 8;        /* slices in one 16-byte copy, and in one product */
constexpr size_t UPDATES_PER_LAUNCH = size_t(1) << 31; /* about 30 ms on an Orin Nano */

static int depth_of(const SinoBeam *beam) {
  return beam->max_slices > 32 ? 64 : 16;
}

/* In half floats, from the store's start to bin 0 of a view. */
static __host__ __device__ size_t view_start(const SinoBeam &beam, int depth, int slab, int view) {
  return ((size_t(slab) * beam.max_views + view) * (beam.bins + 2 * MARGIN_BINS) + MARGIN_BINS) *
         depth;
}

static __global__ void pack(SinoBeam beam, SinoFiltered views, int first_view, int depth,
                            __half *store) {
  size_t bin = thread_index(), view = blockIdx.y, first = size_t(blockIdx.z) * CHUNK;
  if (bin >= size_t(beam.bins))
    return;
  float weight = beam.views[first_view + view].weight;
  __align__(16) __half chunk[CHUNK];
#pragma unroll
  for (int i = 0; i < CHUNK; i++)
    chunk[i] = __float2half_rn(sino_loaded_value(&views, weight, view, first + i, bin));
  size_t at = view_start(beam, depth, int(first) / depth, first_view + int(view)) + bin * depth +
              first % depth;
  *reinterpret_cast<uint4 *>(store + at) = *reinterpret_cast<uint4 *>(chunk);
}

template <int DEPTH> struct __align__(16) Stage {
  /* The spare chunk puts eight adjacent bins in different banks. */
  __half samples[STAGE_VIEWS][WINDOW_BINS][DEPTH + CHUNK];
  /* Where each patch's first voxel lies, from the first of the patch's 8 bins. */
  float corners[WARPS][STAGE_VIEWS][2];
  /* That bin's distance from `samples`, in bytes. */
  uint32_t offsets[WARPS][STAGE_VIEWS][2];
  float2 steps[STAGE_VIEWS];
};

/* 64 threads fetch one view. `x` and `y` are the tile's first voxel. */
template <int DEPTH>
static __device__ void fetch_view(Stage<DEPTH> &stage, const __half *bins, bool present,
                                  float2 step, float axis, float x, float y) {
  constexpr int CHUNKS = DEPTH / CHUNK;
  int slot = int(threadIdx.x) / THREADS_PER_VIEW, worker = int(threadIdx.x) % THREADS_PER_VIEW;
  float corner = axis + x * step.x + y * step.y;
  float falls = fminf(step.x, 0) + fminf(step.y, 0), rises = fmaxf(step.x, 0) + fmaxf(step.y, 0);
  float first = floorf(corner + (TILE - 1) * falls - 0.02f);
  corner -= first;

  int seen = int(corner + (TILE - 1) * rises) + 2;
  const __half *from = bins + ptrdiff_t(first) * DEPTH;
#pragma unroll
  for (int i = 0; i < WINDOW_BINS * CHUNKS; i += THREADS_PER_VIEW) {
    int bin = (i + worker) / CHUNKS, slice = worker % CHUNKS * CHUNK;
    if (present && bin < seen)
      __pipeline_memcpy_async(&stage.samples[slot][bin][slice], from + bin * DEPTH + slice, 16);
  }
  __pipeline_commit();

  if (worker < PATCHES) {
    corner += PATCH * (float(worker % 4) * step.x + float(worker / 4) * step.y);
    float start = floorf(corner + (PATCH - 1) * falls);
    stage.corners[worker / 2][slot][worker % 2] = present ? corner - start : -100;
    stage.offsets[worker / 2][slot][worker % 2] =
        (slot * WINDOW_BINS + int(start)) * sizeof stage.samples[0][0];
    if (worker == 0)
      stage.steps[slot] = step;
  }
}

/* The weights of two adjacent bins, for a voxel `distance` above the first. */
static __device__ uint32_t bin_weights(float distance) {
  __half2 away = __habs2(__floats2half2_rn(distance, distance - 1));
  __half2 weights = __hfma2_relu(away, __float2half2_rn(-1), __float2half2_rn(1));
  return *reinterpret_cast<uint32_t *>(&weights);
}

static __device__ void multiply_add(float (&sums)[4], uint4 weights, uint32_t first_view,
                                    uint32_t second_view) {
  asm("mma.sync.aligned.m16n8k16.row.col.f32.f16.f16.f32 "
      "{%0, %1, %2, %3}, {%4, %5, %6, %7}, {%8, %9}, {%0, %1, %2, %3};"
      : "+f"(sums[0]), "+f"(sums[1]), "+f"(sums[2]), "+f"(sums[3])
      : "r"(weights.x), "r"(weights.y), "r"(weights.z), "r"(weights.w), "r"(first_view),
        "r"(second_view));
}

/* Loads 8 bins of two views for two chunks of slices, from the addresses that the lanes give. */
static __device__ uint4 load_samples(uint32_t address) {
  uint4 samples;
  asm volatile("ldmatrix.sync.aligned.m8n8.x4.trans.shared.b16 {%0, %1, %2, %3}, [%4];"
               : "=r"(samples.x), "=r"(samples.y), "=r"(samples.z), "=r"(samples.w)
               : "r"(address)
               : "memory");
  return samples;
}

/* In a product, lane l holds voxels l / 4 and l / 4 + 8 of the patch. It gives their weights for
 * bins 2 (l % 4) and the next, and gets their sums for those two slices. */
template <int DEPTH>
static __device__ void add_stage(const Stage<DEPTH> &stage, float (&sums)[2][DEPTH / CHUNK][4]) {
  int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP;
  float x = float(lane / 4 % PATCH), y = float(lane / 16), bin = float(lane % 4 * 2);
  uint32_t address =
      uint32_t(__cvta_generic_to_shared(&stage.samples[0][lane % 8][lane / 16 * CHUNK]));
#pragma unroll
  for (int view = 0; view < STAGE_VIEWS; view += 2) {
    float4 steps = *reinterpret_cast<const float4 *>(&stage.steps[view]);
    float4 corners = *reinterpret_cast<const float4 *>(stage.corners[warp][view]);
    uint2 offsets = *reinterpret_cast<const uint2 *>(stage.offsets[warp][view + lane / 8 % 2]);
    float within[2] = {x * steps.x + (y * steps.y - bin), x * steps.z + (y * steps.w - bin)};
#pragma unroll
    for (int patch = 0; patch < 2; patch++) {
      float first = within[0] + (patch ? corners.y : corners.x);
      float second = within[1] + (patch ? corners.w : corners.z);
      uint4 weights = {bin_weights(first), bin_weights(first + 2 * steps.y), bin_weights(second),
                       bin_weights(second + 2 * steps.w)};
#pragma unroll
      for (int chunk = 0; chunk < DEPTH / CHUNK; chunk += 2) {
        uint4 samples = load_samples(address + (patch ? offsets.y : offsets.x) +
                                     chunk * CHUNK * sizeof(__half));
        multiply_add(sums[patch][chunk], weights, samples.x, samples.y);
        multiply_add(sums[patch][chunk + 1], weights, samples.z, samples.w);
      }
    }
  }
}

template <int DEPTH>
static __device__ void write_sums(const float (&sums)[2][DEPTH / CHUNK][4], int size, int top,
                                  int left, int slices, float scale, float *volume) {
  int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP;
#pragma unroll
  for (int i = 0; i < DEPTH; i++) {
    int patch = i % 2, part = i / 2 % 4, chunk = i / 8;
    int column = left + (2 * warp + patch) % 4 * PATCH + lane / 4 % PATCH;
    int row = top + warp / 2 * PATCH + lane / 16 + part / 2 * 2;
    int slice = int(blockIdx.z) * DEPTH + chunk * CHUNK + lane % 4 * 2 + part % 2;
    if (column < size && row < size && slice < slices)
      volume[(size_t(slice) * size + row) * size + column] = scale * sums[patch][chunk][part];
  }
}

template <int DEPTH>
static __global__ void __launch_bounds__(THREADS, 2)
    backproject(SinoBeam beam, const __half *store, int first_tile_row, int slices, float scale,
                float *volume) {
  __shared__ Stage<DEPTH> stages[2];
  /* Bins with no weight are never fetched, but must not hold NaNs. */
  for (size_t i = threadIdx.x; i < sizeof stages / sizeof(uint4); i += THREADS)
    reinterpret_cast<uint4 *>(stages)[i] = {};
  __syncthreads();

  int left = int(blockIdx.x) * TILE, top = (first_tile_row + int(blockIdx.y)) * TILE;
  int view = int(threadIdx.x) / THREADS_PER_VIEW;
  auto step_of = [&](int index) {
    return __ldg(reinterpret_cast<const float2 *>(beam.views + min(index, beam.view_count - 1)));
  };
  float2 step = step_of(view);
  const __half *bins = store + view_start(beam, DEPTH, int(blockIdx.z), view);
  auto fetch = [&](Stage<DEPTH> &stage) {
    fetch_view(stage, bins, view < beam.view_count, step, beam.axis, float(left) - beam.middle,
               float(top) - beam.middle);
    view += STAGE_VIEWS;
    bins += STAGE_VIEWS * (beam.bins + 2 * MARGIN_BINS) * DEPTH;
    step = step_of(view);
  };

  float sums[2][DEPTH / CHUNK][4] = {};
  fetch(stages[0]);
  for (int done = 0; done < beam.view_count; done += 2 * STAGE_VIEWS)
#pragma unroll
    for (int now = 0; now < 2; now++) {
      __pipeline_wait_prior(0);
      __syncthreads();
      fetch(stages[1 - now]);
      add_stage(stages[now], sums);
    }
  write_sums<DEPTH>(sums, beam.size, top, left, slices, scale, volume);
}

static void *create(SinoQueue *queue, const SinoBeam *beam, SinoError *error) {
  int depth = depth_of(beam), slabs = int(blocks_for(beam->max_slices, depth));
  size_t bytes = view_start(*beam, depth, slabs, 0) * sizeof(__half);
  void *store = sino_device_alloc(queue->device, bytes, error);
  if (store)
    sino_queue_clear(queue, store, bytes);
  return store;
}

static void destroy(SinoQueue *queue, void *store) {
  sino_device_free(queue->device, store);
}

static void load(SinoQueue *queue, const SinoBeam *beam, void *store, int first_view,
                 const SinoFiltered *views) {
  constexpr int PACKERS = 128;
  dim3 grid(blocks_for(beam->bins, PACKERS), unsigned(views->views),
            blocks_for(views->rows, CHUNK));
  pack<<<grid, PACKERS, 0, stream_of(queue)>>>(*beam, *views, first_view, depth_of(beam),
                                               static_cast<__half *>(store));
  launched(queue, "packing sinograms");
}

static void run(SinoQueue *queue, const SinoBeam *beam, void *store, int slices, float scale,
                float *volume) {
  int depth = depth_of(beam), slabs = int(blocks_for(slices, depth));
  int tiles = int(blocks_for(beam->size, TILE));
  int at_once = sino_tile_rows_per_launch(queue, beam, slabs * 64, UPDATES_PER_LAUNCH);
  auto kernel = depth == 64 ? backproject<64> : backproject<16>;
  for (int first = 0; first < tiles; first += at_once)
    kernel<<<dim3(tiles, min(at_once, tiles - first), slabs), THREADS, 0, stream_of(queue)>>>(
        *beam, static_cast<const __half *>(store), first, slices, scale, volume);
  launched(queue, "backprojecting");
}

const SinoBackprojectOps sino_backproject_tensor = {"tensor cores", create, destroy, load, run};
