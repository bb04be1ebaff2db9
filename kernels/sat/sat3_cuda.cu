/* Three scans in place, bound by memory traffic. A warp scans each row with shuffles. Along the
 * other two axes a thread walks each line, beside its neighbours in the row. */
#include "device/cuda.cuh"
#include "sat/sat3_backend.h"

constexpr int THREADS = 128;

static __global__ void scan_rows(SinoSat3 sat) {
  size_t line = thread_index() / WARP;
  int lane = threadIdx.x % WARP;
  if (line >= size_t(sat.slices) * sat.rows)
    return;
  uint32_t *entries = sino_sat3_voxel(&sat, int(line / sat.rows), int(line % sat.rows), 0);
  uint32_t carry = 0;
  for (int first = 0; first < sat.columns; first += WARP) {
    bool is_inside = first + lane < sat.columns;
    uint32_t sum = is_inside ? sino_sat3_steps(entries[first + lane], sat.step) : 0;
    for (int step = 1; step < WARP; step *= 2) {
      uint32_t before = __shfl_up_sync(WHOLE_WARP, sum, step);
      sum += lane >= step ? before : 0;
    }
    sum += carry;
    if (is_inside)
      entries[first + lane] = sum;
    carry = __shfl_sync(WHOLE_WARP, sum, WARP - 1);
  }
}

/* Each of `groups` groups, `group_pitch` apart, has `width` lines side by side. */
static __global__ void scan_lines(uint32_t *entries, size_t groups, size_t group_pitch,
                                  size_t width, int length) {
  if (thread_index() >= groups * width)
    return;
  uint32_t *line = entries + thread_index() / width * group_pitch + thread_index() % width, run = 0;
  for (int i = 0; i < length; i++) {
    run += line[i * width];
    line[i * width] = run;
  }
}

void sino_sat3_cuda(SinoQueue *queue, const SinoSat3 *sat) {
  cudaStream_t stream = stream_of(queue);
  size_t slices = sat->slices, pitch = size_t(sat->columns) + 1, plane = pitch * (sat->rows + 1);
  scan_rows<<<blocks_for(slices * sat->rows, THREADS / WARP), THREADS, 0, stream>>>(*sat);
  scan_lines<<<blocks_for(slices * pitch, THREADS), THREADS, 0, stream>>>(
      sat->entries + plane, slices, plane, pitch, sat->rows + 1);
  scan_lines<<<blocks_for(plane, THREADS), THREADS, 0, stream>>>(sat->entries, 1, 0, plane,
                                                                 sat->slices + 1);
  launched(queue, "making a volume's summed-area table");
}
