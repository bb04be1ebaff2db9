/* Two scans, bound by memory traffic. A warp scans each row with shuffles. Then a block takes 32
 * columns: each of its warps totals a band of rows, and scans it from the totals of those above. */
#include "device/cuda.cuh"
#include "sat/sat_backend.h"

constexpr int BANDS = 32, THREADS = 128;

static __device__ SinoSatEntry from_lane(SinoSatEntry entry, int lane) {
  return {__shfl_sync(WHOLE_WARP, entry.count, lane), __shfl_sync(WHOLE_WARP, entry.sum, lane),
          __shfl_sync(WHOLE_WARP, entry.squares, lane)};
}

static __global__ void scan_rows(SinoSat sat, const float *image) {
  size_t row = thread_index() / WARP;
  int lane = threadIdx.x % WARP;
  if (row > sat.rows)
    return;
  SinoSatEntry carry = {};
  for (size_t first = 0; first <= sat.columns; first += WARP) {
    size_t column = first + lane;
    SinoSatEntry entry = {};
    if (row && column && column <= sat.columns)
      entry = sino_sat_entry(image[(row - 1) * sat.columns + column - 1], sat.step);
    for (int step = 1; step < WARP; step *= 2) {
      SinoSatEntry before = from_lane(entry, max(lane - step, 0));
      if (lane >= step)
        entry = sino_sat_add(entry, before);
    }
    entry = sino_sat_add(entry, carry);
    if (column <= sat.columns)
      sat.entries[row * (sat.columns + 1) + column] = entry;
    carry = from_lane(entry, WARP - 1);
  }
}

static __global__ void __launch_bounds__(WARP *BANDS) scan_columns(SinoSat sat) {
  __shared__ SinoSatEntry totals[BANDS][WARP];
  size_t column = thread_index(), pitch = sat.columns + 1;
  size_t each = sino_divide_up(sat.rows + 1, BANDS), first = threadIdx.y * each;
  size_t end = column < pitch ? min(first + each, sat.rows + 1) : 0;
  SinoSatEntry run = {};
  for (size_t row = first; row < end; row++)
    run = sino_sat_add(run, sat.entries[row * pitch + column]);
  totals[threadIdx.y][threadIdx.x] = run;
  __syncthreads();

  run = {};
  for (unsigned band = 0; band < threadIdx.y; band++)
    run = sino_sat_add(run, totals[band][threadIdx.x]);
  for (size_t row = first; row < end; row++) {
    run = sino_sat_add(run, sat.entries[row * pitch + column]);
    sat.entries[row * pitch + column] = run;
  }
}

static __global__ void measure_boxes(SinoSat sat, const SinoBox *boxes, size_t count,
                                     SinoBoxStatistics *statistics) {
  if (thread_index() < count)
    statistics[thread_index()] = sino_sat_box(&sat, boxes[thread_index()]);
}

static void build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  cudaStream_t stream = stream_of(queue);
  scan_rows<<<blocks_for(sat->rows + 1, THREADS / WARP), THREADS, 0, stream>>>(*sat, image);
  scan_columns<<<blocks_for(sat->columns + 1, WARP), dim3(WARP, BANDS), 0, stream>>>(*sat);
  launched(queue, "making a summed-area table");
}

static void measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                    SinoBoxStatistics *statistics) {
  measure_boxes<<<blocks_for(count, THREADS), THREADS, 0, stream_of(queue)>>>(*sat, boxes, count,
                                                                              statistics);
  launched(queue, "measuring boxes");
}

const SinoSatOps sino_sat_cuda = {build, measure};
