/* The paper's four kernels. All vote by atomic adds to global memory, which are their limit.
 *
 * In the paper a thread of the first three goes through every c. That would leave most of a modern
 * GPU idle, so here a block takes a run of eight, and repeats only the c before them. */
#include "baselines/voting_backend.h"
#include "device/cuda.cuh"

constexpr int RUN = 8, THREADS = WARP * RUN, THREADS_PER_PROCESSOR = 2048;

struct Rates {
  int first, end;

  __device__ Rates(const SinoTile &tile, int first_run)
      : first((first_run + int(blockIdx.z)) * RUN), end(min(first + RUN, tile.side)) {}
};

static __global__ void gpu1(const __grid_constant__ SinoBallot ballot, int first_run) {
  const SinoTile *tile = &ballot.tile;
  size_t pixel = thread_index();
  if (pixel >= size_t(ballot.pixels))
    return;
  int x = ballot.pixel_x[pixel], y = ballot.pixel_y[pixel];
  Rates rates(*tile, first_run);
  SinoTurn before = sino_turn(tile, rates.first - 1, x);
  for (int c = rates.first; c < rates.end; c++) {
    SinoTurn turn = sino_turn(tile, c, x);
    for (int q = 0; q < tile->side; q++)
      for (int p = 0; p < tile->side; p++)
        sino_cast(&ballot, sino_votes_along_a(&ballot, c, p, q),
                  sino_fill(tile, sino_height(tile, turn, p, q), sino_height(tile, before, p, q)),
                  y);
    before = turn;
  }
}

static __device__ void search_and_cast(const SinoBallot &ballot, int x, uint32_t *along_a,
                                       SinoFill fill) {
  const int32_t *firsts = sino_firsts_of(&ballot, x);
  int i = firsts[0], end = firsts[ballot.ys];
  for (int above = end; i < above;) {
    int middle = (i + above) / 2;
    if (ballot.pixel_y[middle] < fill.low)
      i = middle + 1;
    else
      above = middle;
  }
  for (; i < end && ballot.pixel_y[i] < fill.high + ballot.tile.side; i++)
    sino_cast(&ballot, along_a, fill, ballot.pixel_y[i]);
}

/* GPU2, or with LOOKS_UP, GPU3. */
template <bool LOOKS_UP>
static __global__ void by_pairs(const __grid_constant__ SinoBallot ballot, int first_run) {
  extern __shared__ int32_t lookup[];
  const SinoTile *tile = &ballot.tile;
  int pair = int(thread_index()), p = pair % tile->side, q = pair / tile->side;
  Rates rates(*tile, first_run);
  for (int x = 0; x < ballot.xs; x++) {
    if (LOOKS_UP) {
      __syncthreads();
      for (int y = int(threadIdx.x); y <= ballot.ys; y += THREADS)
        lookup[y] = sino_firsts_of(&ballot, x)[y];
      __syncthreads();
    }
    if (q >= tile->side)
      continue;
    int before = sino_height(tile, sino_turn(tile, rates.first - 1, x), p, q);
    for (int c = rates.first; c < rates.end; c++) {
      int height = sino_height(tile, sino_turn(tile, c, x), p, q);
      uint32_t *along_a = sino_votes_along_a(&ballot, c, p, q);
      if (LOOKS_UP)
        sino_cast_row(&ballot, lookup, along_a, sino_fill(tile, height, before));
      else
        search_and_cast(ballot, x, along_a, sino_fill(tile, height, before));
      before = height;
    }
  }
}

/* A warp to each c of a run, and a lane to each pair. A block works out each angle once. */
static __global__ void gpu4(const __grid_constant__ SinoBallot ballot, int first_run) {
  __shared__ SinoTurn turns[RUN + 1][WARP];
  const SinoTile *tile = &ballot.tile;
  Rates rates(*tile, first_run);
  int lane = int(threadIdx.x) % WARP, warp = int(threadIdx.x) / WARP, c = rates.first + warp;
  int pair = int(blockIdx.x) * WARP + lane, p = pair % tile->side, q = pair / tile->side;
  for (int first_x = 0; first_x < ballot.xs; first_x += WARP) {
    __syncthreads();
    turns[warp + 1][lane] = sino_turn(tile, c, first_x + lane);
    if (warp == 0)
      turns[0][lane] = sino_turn(tile, c - 1, first_x + lane);
    __syncthreads();
    if (q >= tile->side || c >= rates.end)
      continue;
    for (int i = 0; i < min(WARP, ballot.xs - first_x); i++)
      sino_cast_row(&ballot, sino_firsts_of(&ballot, first_x + i),
                    sino_votes_along_a(&ballot, c, p, q),
                    sino_fill(tile, sino_height(tile, turns[warp + 1][i], p, q),
                              sino_height(tile, turns[warp][i], p, q)));
  }
}

void sino_vote_cuda(SinoQueue *queue, const SinoBallot *ballot, SinoVotingMethod method) {
  size_t pairs = size_t(ballot->tile.side) * ballot->tile.side;
  const struct {
    void (*kernel)(SinoBallot, int);
    unsigned blocks;
    size_t shared_bytes;
  } shapes[] = {{gpu1, blocks_for(ballot->pixels + 1, THREADS), 0},
                {by_pairs<false>, blocks_for(pairs, THREADS), 0},
                {by_pairs<true>, blocks_for(pairs, THREADS), (ballot->ys + 1) * sizeof(int32_t)},
                {gpu4, blocks_for(pairs, WARP), 0}};
  auto shape = shapes[method - SINO_VOTING_GPU1];
  /* A launch is as short as it can be while it still fills the device a few times over. */
  size_t filling = size_t(4) * THREADS_PER_PROCESSOR * sino_device_info(queue->device)->processors;
  int runs = int(blocks_for(ballot->tile.side, RUN));
  int at_once = int(blocks_for(filling, size_t(shape.blocks) * THREADS));
  for (int first = 0; first < runs; first += at_once) {
    dim3 grid(shape.blocks, 1, min(at_once, runs - first));
    shape.kernel<<<grid, THREADS, shape.shared_bytes, stream_of(queue)>>>(*ballot, first);
  }
  launched(queue, "voting");
}
