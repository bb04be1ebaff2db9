/* Memory bounds both of the fast methods. Two scans pass over it four times, and the overlapped
 * method three times: it reads the image for its blocks' edges, and again to write the table. */
#include "baselines/prefix_backend.h"
#include "device/cuda.cuh"

constexpr int THREADS = 128;

static __device__ uint32_t warp_scan(uint32_t value) {
  for (unsigned step = 1; step < WARP; step *= 2) {
    uint32_t before = __shfl_up_sync(WHOLE_WARP, value, step);
    value += threadIdx.x % WARP >= step ? before : 0;
  }
  return value;
}

/* Reads WARP values `stride` apart before any is used, so that their loads overlap. Those from
 * `count` on are 0. */
static __device__ void read_run(const uint32_t *from, size_t first, size_t stride, size_t count,
                                uint32_t (&values)[WARP]) {
#pragma unroll
  for (size_t i = 0; i < WARP; i++)
    values[i] = i < count ? from[first + i * stride] : 0;
}

static __global__ void sum_rectangles(SinoPrefix task) {
  if (thread_index() < task.rows * task.columns)
    sino_prefix_naive_entry(&task, thread_index());
}

static bool naive(SinoQueue *queue, const SinoPrefix *task, SinoError *) {
  sum_rectangles<<<blocks_for(task->rows * task->columns, THREADS), THREADS, 0, stream_of(queue)>>>(
      *task);
  launched(queue, "summing rectangles");
  return true;
}

/* A warp to a row. */
static __global__ void scan_rows(SinoPrefix task) {
  size_t row = thread_index() / WARP, lane = threadIdx.x % WARP;
  uint32_t carry = 0, values[WARP];
  for (size_t left = 0; row < task.rows && left < task.columns; left += WARP * WARP) {
    size_t first = row * task.columns + left + lane;
    size_t count = (task.columns - left + WARP - 1 - lane) / WARP;
    read_run(task.image, first, WARP, count, values);
#pragma unroll
    for (size_t i = 0; i < WARP; i++) {
      uint32_t sum = carry + warp_scan(values[i]);
      if (i < count)
        task.table[first + i * WARP] = sum;
      carry = __shfl_sync(WHOLE_WARP, sum, WARP - 1);
    }
  }
}

/* A thread to a column, in place. An EXCLUSIVE scan leaves each value out of its own sum. */
template <bool EXCLUSIVE>
static __global__ void scan_columns(uint32_t *table, size_t rows, size_t columns) {
  size_t column = thread_index();
  uint32_t sum = 0, values[WARP];
  for (size_t top = 0; column < columns && top < rows; top += WARP) {
    read_run(table, top * columns + column, columns, rows - top, values);
#pragma unroll
    for (size_t i = 0; i < WARP; i++) {
      sum += values[i];
      if (top + i < rows)
        table[(top + i) * columns + column] = EXCLUSIVE ? sum - values[i] : sum;
    }
  }
}

static bool two_scans(SinoQueue *queue, const SinoPrefix *task, SinoError *) {
  cudaStream_t stream = stream_of(queue);
  scan_rows<<<blocks_for(task->rows * WARP, THREADS), THREADS, 0, stream>>>(*task);
  scan_columns<false><<<blocks_for(task->columns, WARP), WARP, 0, stream>>>(task->table, task->rows,
                                                                            task->columns);
  launched(queue, "scanning an image");
  return true;
}

/* What each block of WARP x WARP pixels hands on, and after the scans, what it is handed. */
struct Edges {
  size_t across, down; /* in blocks */
  uint32_t *above;     /* [block row][column]: sums down the columns */
  uint32_t *beside;    /* [block column][row]: sums of those sums, along the rows */
};

/* A warp takes a block, and a lane keeps one column of it in registers. */
struct Block {
  size_t lane = threadIdx.x % WARP, top, column, rows;
  uint32_t *above, *beside;
  bool exists;

  __device__ Block(const SinoPrefix &task, const Edges &edges) {
    size_t index = thread_index() / WARP, x = index % edges.across, y = index / edges.across;
    exists = y < edges.down;
    top = y * WARP, column = x * WARP + lane;
    rows = exists && column < task.columns ? task.rows - top : 0;
    above = edges.above + y * edges.across * WARP + column;
    beside = edges.beside + x * edges.down * WARP + top + lane;
  }
};

static __global__ void find_edges(SinoPrefix task, Edges edges) {
  Block block(task, edges);
  if (!block.exists)
    return;
  uint32_t values[WARP], sum = 0, mine = 0;
  read_run(task.image, block.top * task.columns + block.column, task.columns, block.rows, values);
#pragma unroll
  for (size_t row = 0; row < WARP; row++) {
    sum += values[row];
    uint32_t along = __reduce_add_sync(WHOLE_WARP, sum);
    mine = row == block.lane ? along : mine;
  }
  *block.above = sum;
  *block.beside = mine;
}

/* Each row of a block also hands on all that is above the block. */
static __global__ void add_corners(SinoPrefix task, Edges edges) {
  Block block(task, edges);
  if (block.exists)
    *block.beside += __reduce_add_sync(WHOLE_WARP, *block.above);
}

static __global__ void finish_blocks(SinoPrefix task, Edges edges) {
  Block block(task, edges);
  if (!block.exists)
    return;
  size_t first = block.top * task.columns + block.column;
  uint32_t values[WARP], sum = *block.above, beside = *block.beside;
  read_run(task.image, first, task.columns, block.rows, values);
#pragma unroll
  for (size_t row = 0; row < WARP; row++) {
    sum += values[row];
    uint32_t entry = warp_scan(sum) + __shfl_sync(WHOLE_WARP, beside, int(row));
    if (row < block.rows)
      task.table[first + row * task.columns] = entry;
  }
}

static bool overlapped(SinoQueue *queue, const SinoPrefix *task, SinoError *error) {
  Edges edges = {sino_divide_up(task->columns, WARP), sino_divide_up(task->rows, WARP), {}, {}};
  size_t lanes = edges.across * edges.down * WARP;
  edges.above =
      static_cast<uint32_t *>(sino_queue_workspace(queue, 2 * lanes * sizeof(uint32_t), error));
  if (!edges.above)
    return false;
  edges.beside = edges.above + lanes;
  cudaStream_t stream = stream_of(queue);
  unsigned blocks = blocks_for(lanes, THREADS);
  find_edges<<<blocks, THREADS, 0, stream>>>(*task, edges);
  scan_columns<true>
      <<<unsigned(edges.across), WARP, 0, stream>>>(edges.above, edges.down, edges.across * WARP);
  add_corners<<<blocks, THREADS, 0, stream>>>(*task, edges);
  scan_columns<true>
      <<<unsigned(edges.down), WARP, 0, stream>>>(edges.beside, edges.across, edges.down * WARP);
  finish_blocks<<<blocks, THREADS, 0, stream>>>(*task, edges);
  launched(queue, "scanning blocks");
  return true;
}

const SinoPrefixOps sino_prefix_cuda = {{naive, two_scans, overlapped}};
