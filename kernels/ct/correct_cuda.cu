/* Bound by memory traffic: 12 bytes for each raw pixel of 16 bits. A thread makes one binned pixel
 * in one pass. The cheap test reads only the row's two neighbours, which the cache has, and few
 * warps go on to a repair. */
#include "ct/correct_references.h"
#include "ct/correct_views.h"
#include "device/cuda.cuh"

constexpr int THREADS = 256;

/* Repairs take the task's address, which would otherwise copy it for every thread. */
#define TASK const __grid_constant__ SinoCorrectTask task

static __device__ void add_count(uint64_t *total, uint32_t mine) {
  uint32_t sum = __reduce_add_sync(WHOLE_WARP, mine);
  if (sum && threadIdx.x % WARP == 0)
    atomicAdd(reinterpret_cast<unsigned long long *>(total), sum);
}

/* The whole warp must call it. */
static __device__ void add_tally(SinoCorrectCounts *counts, SinoTally tally) {
  if (!__any_sync(WHOLE_WARP, tally.clamped | tally.repaired | tally.zingers))
    return;
  add_count(&counts->clamped, tally.clamped);
  add_count(&counts->repaired, tally.repaired);
  add_count(&counts->zingers, tally.zingers);
}

static __global__ void average(TASK, SinoFrameKind kind) {
  if (thread_index() < task.pixels)
    sino_average_pixel(&task, kind, thread_index());
}

static __global__ void gains(TASK) {
  SinoTally tally = {};
  if (thread_index() < task.pixels)
    sino_find_gain(&task, thread_index(), &tally);
  add_tally(task.counts, tally);
}

/* The mean of the repaired pixels of the bin that starts at `corner`. */
static __device__ float bin(const SinoCorrectTask *task, SinoPlace corner, SinoTally *tally) {
  const int rows = task->settings.sampling.bin_rows, columns = task->settings.sampling.bin_columns;
  float sum = 0;
  for (SinoPlace at = corner; at.row < corner.row + rows; at.row++) {
    size_t pixel = sino_pixel_at(task, at.row, corner.column);
    float left = sino_view_value(task, at.frame, pixel - (corner.column > 0));
    float value = sino_view_value(task, at.frame, pixel);
    for (at.column = corner.column; at.column < corner.column + columns; at.column++, pixel++) {
      float right =
          sino_view_value(task, at.frame, pixel + (at.column + 1 < task->settings.columns));
      float gain = task->gain ? task->gain[pixel] : 0;
      sum += sino_is_suspect(task, left, value, right, gain)
                 ? sino_repaired(task, at, value, gain, tally)
                 : value;
      left = value;
      value = right;
    }
  }
  return sum / float(rows * columns);
}

static __device__ void store(const SinoCorrectTask *task, size_t index, float value,
                             bool is_transmission, SinoTally *tally) {
  task->attenuation[index] = __half_as_ushort(
      __float2half_rn(sino_stored(value, is_transmission, task->settings.scale, &tally->clamped)));
}

/* Blocks run along a row in y. In x they run through the views and then down the rows, so that the
 * views of a call share each row's dark and gain in the cache. */
static __global__ void correct(TASK) {
  const SinoSampling &sampling = task.settings.sampling;
  const unsigned frame = blockIdx.x % unsigned(task.count), row = blockIdx.x / unsigned(task.count);
  const int column = int(blockIdx.y * THREADS + threadIdx.x);
  SinoTally tally = {};
  if (column < sampling.columns) {
    SinoPlace corner = {frame, int(row) * sampling.bin_rows,
                        sampling.left + column * sampling.bin_columns};
    float binned = bin(&task, corner, &tally);
    size_t index = (size_t(frame) * sampling.rows + row) * sampling.columns + column;
    if (task.transmission)
      task.transmission[index] = sino_bounded_transmission(&task, binned);
    else
      store(&task, index, binned, !task.settings.is_attenuation, &tally);
  }
  add_tally(task.counts, tally);
}

static __global__ void logs(TASK) {
  SinoTally tally = {};
  if (thread_index() < task.count * sino_binned_pixels(&task))
    store(&task, thread_index(), task.transmission[thread_index()], true, &tally);
  add_tally(task.counts, tally);
}

static __global__ void count_signs(TASK, size_t samples) {
  uint32_t signs = thread_index() < samples ? sino_signs_of(&task, thread_index()) : 0;
  for (int sign = 0; sign < SINO_SIGN_COUNT; sign++)
    if (signs >> sign & 1)
      atomicAdd(task.signs + sign, 1u);
}

static void add(SinoQueue *queue, const SinoCorrectTask *task, SinoFrameKind kind) {
  average<<<blocks_for(task->pixels, THREADS), THREADS, 0, stream_of(queue)>>>(*task, kind);
  launched(queue, "averaging reference frames");
}

static void find_gains(SinoQueue *queue, const SinoCorrectTask *task) {
  gains<<<blocks_for(task->pixels, THREADS), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "finding dead pixels");
}

static void run(SinoQueue *queue, const SinoCorrectTask *task) {
  const SinoSampling &sampling = task->settings.sampling;
  dim3 blocks(unsigned(task->count * sampling.rows), blocks_for(sampling.columns, THREADS));
  correct<<<blocks, THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "correcting frames");
}

static void take_logs(SinoQueue *queue, const SinoCorrectTask *task) {
  size_t pixels = task->count * sino_binned_pixels(task);
  logs<<<blocks_for(pixels, THREADS), THREADS, 0, stream_of(queue)>>>(*task);
  launched(queue, "taking logarithms");
}

static void survey(SinoQueue *queue, const SinoCorrectTask *task, size_t samples) {
  count_signs<<<blocks_for(samples, THREADS), THREADS, 0, stream_of(queue)>>>(*task, samples);
  launched(queue, "checking frames");
}

const SinoCorrectOps sino_correct_cuda = {add, find_gains, run, take_logs, survey};
