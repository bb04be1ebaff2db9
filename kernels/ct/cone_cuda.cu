/* Backprojection by the texture units, from a layer of half floats for each view.
 *
 * A thread keeps the sums of a short run of slices in registers, and one filtered fetch makes one
 * update. The limit is the units' rate: four fetches a clock on each multiprocessor. Symmetric
 * views go to cone_symmetric.cu. */
#include "ct/cone_symmetric.cuh"

constexpr int THREADS = TILE_THREADS, LONG_RUN = 8;

/* The last row is written again below itself, where a fetch may touch it with no weight. */
static __global__ void pack(SinoFiltered views, SinoConeShape shape, int first_layer,
                            cudaSurfaceObject_t surface) {
  int column = int(blockIdx.y * blockDim.x + threadIdx.x), rows = int(views.rows),
      line = int(blockIdx.x);
  if (column >= shape.columns)
    return;
  unsigned short texel = to_texel(views.values[line * views.pitch + column]);
  int x = column * int(sizeof texel), row = line % rows, layer = first_layer + line / rows;
  surf2DLayeredwrite(texel, surface, x, row, layer);
  if (row == rows - 1 && rows < shape.rows)
    surf2DLayeredwrite(texel, surface, x, rows, layer);
}

/* The voxels of one thread. A cut that is one voxel thick has no use for square tiles. */
template <int RUN> struct Voxels {
  int slice, slices; /* in the grid; 0 of them outside the cut */
  float x, y, *values;

  __device__ Voxels(const SinoConeTask &task, int first_run) {
    const SinoCut &cut = task.cut;
    int first = (first_run + int(blockIdx.z)) * RUN, along = int(thread_index());
    int2 place = place_in_tiles();
    if (cut.rows == 1 || cut.columns == 1)
      place = cut.rows == 1 ? int2{along, 0} : int2{0, along};
    slice = cut.slice + first;
    slices = place.x < cut.columns && place.y < cut.rows ? min(RUN, cut.slices - first) : 0;
    x = float(cut.column + place.x) - task.middle;
    y = task.middle - float(cut.row + place.y);
    values = cut.values + (size_t(first) * cut.rows + place.y) * cut.columns + place.x;
  }

  __device__ void finish(const SinoConeTask &task, int z, float sum, float seen) const {
    if (z < slices)
      sino_cone_finish(&task, values + size_t(z) * task.cut.rows * task.cut.columns, sum, seen);
  }
};

static __device__ float value_at(cudaTextureObject_t texture, SinoSpot spot, int layer) {
  return tex2DLayered<float>(texture, spot.column + 0.5f, spot.row + 0.5f, layer);
}

/* On an upright detector, a run's voxels share their column and their weight. */
template <int RUN>
static __device__ void add_upright(const SinoConeTask &task, cudaTextureObject_t texture,
                                   const SinoSight &sight, int view, const Voxels<RUN> &voxels,
                                   float *sums) {
  SinoSpot spot = sino_spot(&task, &sight, false, voxels.x, voxels.y, 0);
  float scale = sino_reciprocal(fmaxf(sino_sight_row(sight.depth, voxels.x, voxels.y, 0), 1e-3f)),
        weight = sight.weight * spot.weight;
  float row = sino_sight_row(sight.row, voxels.x, voxels.y, float(voxels.slice)) * scale;
#pragma unroll
  for (int z = 0; z < RUN; z++) {
    spot.row = fminf(row + float(z) * sight.row[2] * scale, task.last_row);
    sums[z] += weight * value_at(texture, spot, view);
  }
}

/* On any other, each has its own. The texture's first row and column continue by themselves. */
template <int RUN>
static __device__ void add_leaning(const SinoConeTask &task, cudaTextureObject_t texture,
                                   const SinoSight &sight, int view, const Voxels<RUN> &voxels,
                                   float *sums) {
  auto first = [&](const float *row) {
    return sino_sight_row(row, voxels.x, voxels.y, float(voxels.slice));
  };
  float column = first(sight.column), row = first(sight.row), depth = first(sight.depth);
#pragma unroll
  for (int z = 0; z < RUN; z++) {
    float scale = depth > SINO_NEAREST_DEPTH ? sino_reciprocal(depth) : 0;
    sums[z] += sight.weight * scale * scale *
               tex2DLayered<float>(texture, column * scale + 0.5f,
                                   fminf(row * scale + 0.5f, task.last_row + 0.5f), view);
    column += sight.column[2], row += sight.row[2], depth += sight.depth[2];
  }
}

template <int RUN>
static __device__ void add_relaxing(const SinoConeTask &task, cudaTextureObject_t texture,
                                    const SinoSight &sight, int view, const Voxels<RUN> &voxels,
                                    float *sums, float *seen) {
#pragma unroll
  for (int z = 0; z < RUN; z++) {
    SinoSpot spot = sino_spot(&task, &sight, true, voxels.x, voxels.y, float(voxels.slice + z));
    sums[z] += sight.weight * spot.weight * value_at(texture, spot, view);
    seen[z] += spot.weight;
  }
}

template <int RUN, bool RELAXES>
static __global__ void __launch_bounds__(THREADS)
    add_views(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
              int first_run) {
  Voxels<RUN> voxels(task, first_run);
  float sums[RUN] = {}, seen[RUN] = {};
  in_batches(task, voxels.slices, [&](const SinoSight *sights, int first, int end) {
#pragma unroll(RUN == 1 ? 4 : 1)
    for (int view = first; view < end; view++) {
      SinoSight sight = sights[view - first];
      if (voxels.slice + RUN <= sight.first_slice || voxels.slice >= sight.end_slice)
        continue;
      if (RELAXES)
        add_relaxing<RUN>(task, texture, sight, view, voxels, sums, seen);
      else if (RUN > 1 && sight.depth[2] == 0 && sight.column[2] == 0)
        add_upright<RUN>(task, texture, sight, view, voxels, sums);
      else
        add_leaning<RUN>(task, texture, sight, view, voxels, sums);
    }
  });
#pragma unroll
  for (int z = 0; z < RUN; z++)
    voxels.finish(task, z, sums[z], seen[z]);
}

template <int RUN>
static __global__ void __launch_bounds__(THREADS)
    add_wedges(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
               int first_run, const __grid_constant__ SinoWedgeRun run) {
  Voxels<RUN> voxels(task, first_run);
  if (!voxels.slices)
    return;
  float sums[RUN] = {};
  for (int direction = run.wedges.direction;
       direction < run.wedges.direction + run.wedges.directions; direction++) {
    float cosine, sine;
    sincosf(sino_direction_rad(&run, direction), &sine, &cosine);
    SinoPlumb plumb = sino_plumb(&run, voxels.x, voxels.y, cosine, sine);
#pragma unroll
    for (int z = 0; z < RUN; z++) {
      float height = run.voxel * float(voxels.slice + z), sum = 0, weight = 1e-30f;
      int first, last;
      sino_loaded_half_turns(&run, direction, height, &first, &last);
      for (int half_turn = first; half_turn <= last; half_turn++) {
        SinoSpot spot = sino_wedge_spot(&task, &run, plumb, direction, half_turn,
                                        sino_wedge_claim(&run.helix, direction, half_turn), height);
        sum += spot.weight * value_at(texture, spot, sino_wedge_layer(&run, direction, half_turn));
        weight += spot.weight;
      }
      sums[z] += sum / weight;
    }
  }
#pragma unroll
  for (int z = 0; z < RUN; z++)
    voxels.finish(task, z, run.weight * sums[z], 0);
}

static void *create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error) {
  if (shape->symmetry.kind != SINO_SYMMETRY_NONE)
    return sino_symmetric_create(queue, shape, error);
  cudaExtent extent = {size_t(shape->columns), size_t(shape->rows), shape->layers};
  return create_image(queue, {cudaCreateChannelDescHalf(), extent}, error);
}

static void load(SinoQueue *queue, void *store, const SinoConeShape *shape, size_t first_layer,
                 const SinoFiltered *views) {
  if (shape->symmetry.kind != SINO_SYMMETRY_NONE)
    return sino_symmetric_load(queue, static_cast<Image *>(store), shape, first_layer, views);
  dim3 grid(unsigned(views->views * views->rows), blocks_for(shape->columns, THREADS));
  pack<<<grid, THREADS, 0, stream_of(queue)>>>(*views, *shape, int(first_layer),
                                               static_cast<Image *>(store)->surface);
  launched(queue, "filling a texture");
}

template <class Kernel, class... More>
static void launch(SinoQueue *queue, const SinoConeTask *task, Kernel short_runs, Kernel long_runs,
                   More... more) {
  const SinoCut &cut = task->cut;
  int run = cut.slices > 2 ? LONG_RUN : 1, runs = int(blocks_for(cut.slices, run));
  size_t points = size_t(cut.rows) * cut.columns;
  int at_once = runs_at_once(queue, points * run * task->count);
  dim3 grid(blocks_for(cut.columns, QUAD_TILE), blocks_for(cut.rows, QUAD_TILE));
  if (cut.rows == 1 || cut.columns == 1)
    grid = dim3(blocks_for(points, THREADS));
  Kernel kernel = run == 1 ? short_runs : long_runs;
  for (int first = 0; first < runs; first += at_once) {
    grid.z = min(at_once, runs - first);
    kernel<<<grid, THREADS, 0, stream_of(queue)>>>(
        *task, static_cast<Image *>(task->store)->texture, first, more...);
  }
  launched(queue, "backprojecting");
}

static void run(SinoQueue *queue, const SinoConeTask *task) {
  if (task->shape.symmetry.kind != SINO_SYMMETRY_NONE)
    sino_symmetric_run(queue, task);
  else if (task->mode == SINO_CONE_RELAX)
    launch(queue, task, add_views<1, true>, add_views<LONG_RUN, true>);
  else
    launch(queue, task, add_views<1, false>, add_views<LONG_RUN, false>);
}

static void run_wedges(SinoQueue *queue, const SinoConeTask *task, const SinoWedgeRun *wedges) {
  launch(queue, task, add_wedges<1>, add_wedges<LONG_RUN>, *wedges);
}

const SinoConeOps sino_cone_cuda = {create, destroy_image, load, run, run_wedges};
