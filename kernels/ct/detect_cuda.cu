/* A thread takes each site, with a warp along a row so that its reads of the table are neighbours.
 * A block takes each cell of noise, with its samples in shared memory. Both are bound by the cache,
 * at 72 reads a site. Large volumes take several launches, so that each is short. */
#include "ct/detect_search.h"
#include "device/cuda.cuh"

constexpr int THREADS = 128, CELL_THREADS = 256;
constexpr size_t LAUNCH_SITES = 1 << 23, LAUNCH_CELLS = LAUNCH_SITES / SINO_CELL_SITES;

template <SinoDetectStep STEP>
static __global__ void __launch_bounds__(THREADS)
    run_sites(SinoDetectWork work, SinoSite3 corner, SinoSite3 counts) {
  if (thread_index() < sino_product(counts.at))
    sino_detect_step(
        &work, STEP,
        sino_site_along(corner, 1, sino_index_in(counts.at, uint32_t(thread_index()))));
}

static __global__ void __launch_bounds__(CELL_THREADS)
    measure_cells(SinoDetectWork work, uint32_t first) {
  __shared__ float samples[SINO_CELL_SITES];
  sino_measure_cell(&work, first + blockIdx.x, samples);
}

static void run(SinoQueue *queue, const SinoDetectWork *work, SinoDetectStep step, SinoBox3 box) {
  auto kernel = step == SINO_STEP_GATHER ? run_sites<SINO_STEP_GATHER>
                : step == SINO_STEP_READ ? run_sites<SINO_STEP_READ>
                                         : run_sites<SINO_STEP_SEARCH>;
  SinoSite3 corner = {{box.low[0], box.low[1], box.low[2]}};
  SinoSite3 counts = {{1, box.high[1] - box.low[1], box.high[2] - box.low[2]}};
  int slices_each = int(sino_divide_up(LAUNCH_SITES, sino_product(counts.at)));
  for (; corner.at[0] < box.high[0]; corner.at[0] += counts.at[0]) {
    counts.at[0] = SINO_MIN(slices_each, box.high[0] - corner.at[0]);
    kernel<<<blocks_for(sino_product(counts.at), THREADS), THREADS, 0, stream_of(queue)>>>(
        *work, corner, counts);
  }
  launched(queue, "looking for defects");
}

static void measure(SinoQueue *queue, const SinoDetectWork *work) {
  size_t cells = sino_product(work->lattices[work->scale].cells);
  for (size_t first = 0; first < cells; first += LAUNCH_CELLS)
    measure_cells<<<unsigned(SINO_MIN(LAUNCH_CELLS, cells - first)), CELL_THREADS, 0,
                    stream_of(queue)>>>(*work, uint32_t(first));
  launched(queue, "measuring a volume's noise");
}

const SinoDetectOps sino_detect_cuda = {run, measure};
