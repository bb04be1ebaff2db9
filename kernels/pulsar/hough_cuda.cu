/* The Hough transform by gathering shared partial sums (see tracks.h).
 *
 * A block takes 128 bins and one batch of templates. It builds the batch's table in shared memory,
 * and then each warp adds up one template at a time, a lane to a bin. A texel and a table entry
 * each hold four half floats, for bins 32 apart, so a warp's load is contiguous at any shift and
 * serves all 128 bins.
 *
 * The limit is shared memory, at 128 bytes a clock: two clocks for each term of 128 voxels. */
#include "device/cuda.cuh"
#include "pulsar/hough_backend.h"

constexpr int LANES = SINO_BANK_STEP / WARP, SUM_THREADS = 256;
static_assert(LANES == 4, "an entry holds four bins");

/* Keeps the largest possible sum within a half float. */
constexpr float SCALE = 32768 / (SINO_DPS_MAX * SINO_HOUGH_MAX_HARMONICS * SINO_HOUGH_MAX_ROWS);

/* Terms of 128 voxels for each multiprocessor in one launch: about 30 ms on an Orin Nano. */
constexpr size_t TERMS_PER_LAUNCH = 12'000'000;

static __device__ float harmonic_sum(cudaTextureObject_t power, SinoDps dps, int harmonics,
                                     size_t row, int64_t bin) {
  if (bin < 0 || bin >= int64_t(dps.bins))
    return 0;
  /* sino_harmonic_bin(), split so that it needs no 64-bit division */
  int whole = int(bin) / harmonics, rest = int(bin) % harmonics, first = int(row * dps.bins);
  float sum = 0, reciprocal = 1.0f / float(harmonics);
  for (int harmonic = 1; harmonic <= harmonics; harmonic++) {
    int part = int((float(rest * harmonic + harmonics / 2) + 0.5f) * reciprocal);
    sum += tex1Dfetch<float>(power, first + whole * harmonic + part);
  }
  return sum;
}

static __global__ void sum_harmonics(SinoHoughStretch stretch, cudaTextureObject_t power) {
  constexpr int SPAN = SUM_THREADS + (LANES - 1) * WARP;
  __shared__ float sums[SPAN];
  size_t row = blockIdx.y, start = size_t(blockIdx.x) * SUM_THREADS;
  size_t pitch = sino_plane_pitch(&stretch);
  int64_t first = int64_t(stretch.origin + start) - int64_t(stretch.tracks.halo);
  for (unsigned i = threadIdx.x; i < SPAN; i += SUM_THREADS)
    sums[i] = SCALE * harmonic_sum(power, stretch.dps, stretch.harmonics, row, first + i);
  __syncthreads();
  const float *mine = sums + threadIdx.x;
  if (start + threadIdx.x < pitch)
    static_cast<Half4 *>(stretch.plane)[row * pitch + start + threadIdx.x] =
        to_half4({mine[0], mine[WARP], mine[2 * WARP], mine[3 * WARP]});
}

template <int GROUP_ROWS>
static __device__ void fill_strips(const SinoHoughStretch &stretch, cudaTextureObject_t plane,
                                   SinoBatch batch, int tile, Half4 *table) {
  int pitch = int(sino_plane_pitch(&stretch));
  for (unsigned index = threadIdx.y; index < batch.strips; index += blockDim.y) {
    SinoStrip strip = stretch.tracks.strips[batch.first_strip + index];
    int corner = strip.row * pitch + int(stretch.tracks.halo) + tile + strip.shift;
    int texels[GROUP_ROWS];
#pragma unroll
    for (int row = 0; row < GROUP_ROWS; row++)
      texels[row] = corner + row * pitch + sino_ramp(strip.slope, row, GROUP_ROWS);
    for (int i = int(threadIdx.x); i < strip.length; i += WARP) {
      float4 sum = {};
#pragma unroll
      for (int row = 0; row < GROUP_ROWS; row++)
        if (row < strip.rows) {
          float4 texel = tex1Dfetch<float4>(plane, texels[row] + i);
          sum = {sum.x + texel.x, sum.y + texel.y, sum.z + texel.z, sum.w + texel.w};
        }
      table[strip.start + i] = to_half4(sum);
    }
  }
}

static __device__ Half4 operator+(Half4 a, Half4 b) {
  return {a.low + b.low, a.high + b.high};
}

/* The entry that the low or high half of `pair` names. A dot product makes its address at once. */
static __device__ Half4 entry(uint32_t column, uint32_t pair, bool high) {
  uint32_t address = __dp2a_lo(pair, uint32_t(sizeof(Half4)) << (high ? 8 : 0), column);
  uint2 bits = *static_cast<const uint2 *>(__cvta_shared_to_generic(address));
  return {reinterpret_cast<__half2 &>(bits.x), reinterpret_cast<__half2 &>(bits.y)};
}

/* The lookups of some terms of a template, in as few loads as their alignment allows. */
template <int TERMS> struct Lookups {
  static constexpr int PADDED = (TERMS + SINO_TERM_CHUNK - 1) / SINO_TERM_CHUNK * SINO_TERM_CHUNK;
  alignas(PADDED % 8 ? 8 : 16) uint32_t pairs[PADDED / 2];

  __device__ Half4 sum(uint32_t column) const {
    Half4 total = entry(column, pairs[0], false);
#pragma unroll
    for (int term = 1; term < TERMS; term++)
      total = total + entry(column, pairs[term / 2], term % 2);
    return total;
  }
};

/* The best sums so far of two bins, and their slots in the batch as two 16-bit fields. */
struct Leaders {
  __half2 sums;
  uint32_t slots;

  __device__ void offer(__half2 candidates, uint32_t slot_twice) {
    uint32_t better = __hgt2_mask(candidates, sums);
    slots = (slots & ~better) | (slot_twice & better);
    sums = __hmax2(sums, candidates);
  }
};

static __device__ void report(uint64_t *best, __half sum, __half floor, uint32_t slot) {
  if (sum > floor)
    atomicMax(reinterpret_cast<unsigned long long *>(best),
              sino_best_key(__half2float(sum) / SCALE, slot));
}

static __device__ void fill_table(const SinoHoughStretch &stretch, cudaTextureObject_t plane,
                                  SinoBatch batch, int tile, Half4 *table) {
  switch (stretch.tracks.group_rows) {
  case 16:
    return fill_strips<16>(stretch, plane, batch, tile, table);
  case 12:
    return fill_strips<12>(stretch, plane, batch, tile, table);
  case 8:
    return fill_strips<8>(stretch, plane, batch, tile, table);
  case 6:
    return fill_strips<6>(stretch, plane, batch, tile, table);
  case 4:
    return fill_strips<4>(stretch, plane, batch, tile, table);
  case 3:
    return fill_strips<3>(stretch, plane, batch, tile, table);
  case 2:
    return fill_strips<2>(stretch, plane, batch, tile, table);
  default:
    return fill_strips<1>(stretch, plane, batch, tile, table);
  }
}

/* A template is TERMS terms if WHOLE, and else several runs of that many. */
template <int TERMS, bool WHOLE>
static __global__ void __launch_bounds__(1024)
    gather_tiles(SinoHoughStretch stretch, cudaTextureObject_t plane, size_t first_task) {
  extern __shared__ Half4 table[];
  size_t task = first_task + blockIdx.x, tiles = stretch.bins / SINO_BANK_STEP;
  int tile = int(task % tiles) * SINO_BANK_STEP;
  SinoBatch batch = stretch.tracks.batches[task / tiles];
  uint32_t slots = sino_slots_in_use(stretch.tracks.first_bins, batch, stretch.origin + tile);
  if (!slots)
    return;
  fill_table(stretch, plane, batch, tile, table);
  __syncthreads();

  /* A warp's templates are adjacent, so it reads one run of lookups, always a load ahead. */
  uint32_t share = (slots + blockDim.y - 1) / blockDim.y, slot = threadIdx.y * share;
  uint32_t end = min(slot + share, slots);
  if (slot >= end)
    return;
  uint32_t runs = WHOLE ? 1 : uint32_t(stretch.tracks.padded_terms / TERMS);
  const auto *next = reinterpret_cast<const Lookups<TERMS> *>(stretch.tracks.lookups) +
                     size_t(batch.first_slot + slot) * runs;
  Lookups<TERMS> ahead = *next;

  auto column = uint32_t(__cvta_generic_to_shared(table + threadIdx.x));
  __half floor = __float2half_rd(stretch.threshold * SCALE);
  Leaders low = {{floor, floor}, 0}, high = low;
#pragma unroll 2
  for (; slot < end; slot++) {
    Half4 sum;
    for (uint32_t run = 0; run < runs; run++) {
      Lookups<TERMS> now = ahead;
      ahead = *++next;
      sum = WHOLE || !run ? now.sum(column) : sum + now.sum(column);
    }
    low.offer(sum.low, slot * 0x10001);
    high.offer(sum.high, slot * 0x10001);
  }

  uint64_t *best = stretch.best + tile + threadIdx.x;
  report(best, low.sums.x, floor, batch.first_slot + (low.slots & 0xffff));
  report(best + WARP, low.sums.y, floor, batch.first_slot + (low.slots >> 16));
  report(best + 2 * WARP, high.sums.x, floor, batch.first_slot + (high.slots & 0xffff));
  report(best + 3 * WARP, high.sums.y, floor, batch.first_slot + (high.slots >> 16));
}

static __global__ void collect(SinoHoughStretch stretch) {
  SinoPeak peak;
  if (sino_survivor(&stretch, thread_index(), &peak))
    stretch.survivors[atomicAdd(stretch.survivor_count, 1)] = peak;
}

template <int MOST = 16> static auto gather_kernel(const SinoTracks &tracks) {
  if constexpr (MOST > 0)
    return tracks.terms == MOST ? gather_tiles<MOST, true> : gather_kernel<MOST - 1>(tracks);
  else
    return tracks.padded_terms % 8 ? gather_tiles<4, false> : gather_tiles<8, false>;
}

static void launch_tiles(SinoQueue *queue, const SinoHoughStretch *stretch,
                         cudaTextureObject_t plane) {
  const SinoTracks &tracks = stretch->tracks;
  const SinoDeviceInfo *info = sino_device_info(queue->device);
  auto kernel = gather_kernel(tracks);
  cuda_ok(queue,
          cudaFuncSetAttribute(kernel, cudaFuncAttributeMaxDynamicSharedMemorySize,
                               int(info->shared_bytes)),
          "reserving shared memory");

  size_t slots = sino_divide_up(tracks.slots, tracks.batch_count);
  size_t bytes = tracks.entries * sizeof(Half4);
  /* Enough warps to fill a multiprocessor, with as many blocks as its shared memory holds. */
  size_t warps = SINO_MIN(SINO_MAX(bytes / 2048, slots / 64) + 1, size_t(WARP));
  size_t waves = TERMS_PER_LAUNCH / (slots * tracks.padded_terms + tracks.entries) + 1;
  size_t per_launch = waves * size_t(info->processors);
  size_t tasks = stretch->bins / SINO_BANK_STEP * tracks.batch_count;
  for (size_t first = 0; first < tasks; first += per_launch)
    kernel<<<unsigned(SINO_MIN(per_launch, tasks - first)), dim3(WARP, unsigned(warps)), bytes,
             stream_of(queue)>>>(*stretch, plane, first);
}

static LinearTexture power_texture(SinoQueue *queue, const SinoDps &dps) {
  return {queue, dps.power, dps.rows * dps.bins * sizeof(SinoHalf), cudaCreateChannelDescHalf()};
}

static bool gather(SinoQueue *queue, const SinoHoughStretch *stretch, SinoError *error) {
  size_t rows = stretch->dps.rows, pitch = sino_plane_pitch(stretch);
  LinearTexture power = power_texture(queue, stretch->dps);
  LinearTexture plane(queue, stretch->plane, rows * pitch * sizeof(Half4),
                      cudaCreateChannelDescHalf4());
  if (!sino_queue_check(queue, error))
    return false;
  cudaStream_t stream = stream_of(queue);
  sum_harmonics<<<dim3(blocks_for(pitch, SUM_THREADS), unsigned(rows)), SUM_THREADS, 0, stream>>>(
      *stretch, power.handle);
  launch_tiles(queue, stretch, plane.handle);
  collect<<<blocks_for(stretch->bins, SINO_BANK_STEP), SINO_BANK_STEP, 0, stream>>>(*stretch);
  launched(queue, "searching for tracks");
  return sino_queue_check(queue, error);
}

/* A warp to a peak. */
static __global__ void rescore_peaks(SinoHoughRescore task, cudaTextureObject_t power) {
  SinoPeak *peak = task.peaks + blockIdx.x;
  const int32_t *offsets = task.offsets + blockIdx.x * task.dps.rows;
  float sum = 0;
  for (size_t row = threadIdx.x; row < task.dps.rows; row += WARP)
    sum += harmonic_sum(power, task.dps, task.harmonics, row, int64_t(peak->bin) + offsets[row]);
  sum = warp_sum(sum);
  if (threadIdx.x == 0)
    peak->sum = sum;
}

static void rescore(SinoQueue *queue, const SinoHoughRescore *task) {
  LinearTexture power = power_texture(queue, task->dps);
  if (!sino_queue_check(queue, nullptr))
    return;
  rescore_peaks<<<unsigned(task->count), WARP, 0, stream_of(queue)>>>(*task, power.handle);
  launched(queue, "scoring peaks");
}

const SinoHoughOps sino_hough_cuda = {WARP, sizeof(Half4), size_t(8) << 20, gather, rescore};
