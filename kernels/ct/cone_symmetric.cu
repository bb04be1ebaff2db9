/* Backprojection of symmetric views, in which one filtered fetch makes several updates.
 *
 * With quarter turns, a texel holds a pixel of four views. Each of them sees a voxel where the one
 * before sees that voxel turned back by a quarter. So a thread keeps four such voxels through a run
 * of slices, and the fetch for any of them adds to all. With a mirror, a texel holds a pixel beyond
 * the level row and its image, and serves a voxel and its image.
 *
 * The limit is the texture units, which make four fetches a clock on each multiprocessor for any
 * texel of up to 64 bits. */
#include "ct/cone_symmetric.cuh"

/* Of a thread, and of a multiprocessor. More voxels would leave registers for too few blocks. */
constexpr int VOXELS = 16, BLOCKS = 3;

static __device__ unsigned short pixel_of(const SinoFiltered &views, int view, int row,
                                          int column) {
  size_t line = view * views.rows + min(max(row, 0), int(views.rows) - 1);
  return to_texel(views.values[line * views.pitch + column]);
}

static __global__ void pack_mirrors(SinoFiltered views, SinoConeShape shape, int first_layer,
                                    cudaSurfaceObject_t surface) {
  int column = int(thread_index()), view = int(blockIdx.z), sum = shape.symmetry.row_sum;
  int row = sum / 2 + int(blockIdx.y);
  if (column >= shape.columns)
    return;
  ushort2 texel = {pixel_of(views, view, row, column), pixel_of(views, view, sum - row, column)};
  surf2DLayeredwrite(texel, surface, column * int(sizeof texel), int(blockIdx.y),
                     first_layer + view);
}

/* A set may come in several loads. Each keeps the lanes of those before it. */
static __global__ void pack_quarters(SinoFiltered views, SinoConeShape shape, int first_layer,
                                     cudaSurfaceObject_t surface) {
  int column = int(thread_index()), row = int(blockIdx.y), set = first_layer / 4 + int(blockIdx.z);
  int first_view = 4 * set - first_layer, x = column * int(sizeof(ushort4));
  if (column >= shape.columns)
    return;
  ushort4 old = {};
  if (first_view < 0)
    surf2DLayeredread(&old, surface, x, row, set);
  unsigned short lanes[] = {old.x, old.y, old.z, old.w};
#pragma unroll
  for (int lane = 0; lane < 4; lane++)
    if (size_t(first_view + lane) < views.views)
      lanes[lane] = pixel_of(views, first_view + lane, row, column);
  surf2DLayeredwrite(ushort4{lanes[0], lanes[1], lanes[2], lanes[3]}, surface, x, row, set);
}

/* Where an upright view sees a run of voxels. */
struct Shadow {
  float column, first_row, row_step;
  float weight; /* without the view's own */
  float reach;  /* from the middle row, within which a relaxation counts the view */
};

template <bool RELAXES>
static __device__ Shadow shadow_of(const SinoConeTask &task, const SinoSight &sight, float2 place,
                                   int slice) {
  auto flat = [&](const float *row) { return row[0] * place.x + row[1] * place.y + row[3]; };
  float depth = flat(sight.depth), scale = sino_reciprocal(fmaxf(depth, SINO_NEAREST_DEPTH));
  float column = flat(sight.column) * scale, margin = sight.margin * scale;
  bool is_ahead = depth > SINO_NEAREST_DEPTH;
  bool is_seen = is_ahead && column > -margin && column < task.last_column + margin;
  return {column + 0.5f, (flat(sight.row) + sight.row[2] * float(slice)) * scale,
          sight.row[2] * scale, RELAXES ? 1 : (is_ahead ? scale * scale : 0),
          is_seen ? 0.5f * task.last_row + margin : 0};
}

/* Null beyond the cut's slices, or if it is not `wanted`. */
static __device__ float *voxel_at(const SinoCut &cut, int slice, int2 place, bool wanted) {
  size_t index = (size_t(slice - cut.slice) * cut.rows + place.y) * cut.columns + place.x;
  return wanted && slice >= cut.slice && slice < cut.slice + cut.slices ? cut.values + index
                                                                        : nullptr;
}

/* The sums of a thread. Each lane is a run of voxels along z. */
template <int LANES, int RUN, bool RELAXES> struct Sums {
  float totals[LANES][RUN] = {}, seen[LANES][RUN] = {}, old[LANES][RUN] = {};

  /* `voxel_of(lane, z)` is null for one that the thread does not own. Loading first hides the wait.
   */
  template <class Voxel> __device__ void load(const SinoConeTask &task, Voxel voxel_of) {
#pragma unroll
    for (int i = 0; i < LANES * RUN; i++)
      if (float *voxel = voxel_of(i / RUN, i % RUN); voxel && task.mode != SINO_CONE_SET)
        (RELAXES ? old : totals)[i / RUN][i % RUN] = *voxel;
  }

  template <class Voxel> __device__ void store(Voxel voxel_of) const {
#pragma unroll
    for (int i = 0; i < LANES * RUN; i++) {
      int lane = i / RUN, z = i % RUN;
      if (float *voxel = voxel_of(lane, z))
        *voxel = RELAXES
                     ? sino_relaxed(old[lane][z], totals[lane][z], seen[LANES == 4 ? 0 : lane][z])
                     : totals[lane][z];
    }
  }
};

template <bool RELAXES>
static __global__ void __launch_bounds__(TILE_THREADS, BLOCKS)
    add_mirrors(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
                int first_slice) {
  constexpr int RUN = VOXELS / 2;
  const SinoCut &cut = task.cut;
  const SinoSymmetry &mirror = task.shape.symmetry;
  int2 place = place_in_tiles();
  int slice = first_slice + int(blockIdx.z) * RUN;
  bool at_work = place.x < cut.columns && place.y < cut.rows;
  auto voxel_of = [&](int lane, int z) {
    int own = lane ? mirror.slice_sum - slice - z : slice + z;
    return voxel_at(cut, own, place, at_work && (!lane || own != slice + z));
  };
  float2 point = {float(place.x) - task.middle, task.middle - float(place.y)};
  float to_texture = 0.5f - float(mirror.row_sum / 2);
  const float middles[] = {0.5f * task.last_row + to_texture,
                           float(mirror.row_sum) - 0.5f * task.last_row + to_texture};
  Sums<2, RUN, RELAXES> sums;
  sums.load(task, voxel_of);
  in_batches(task, at_work, [&](const SinoSight *sights, int first, int end) {
#pragma unroll 1
    for (int view = first; view < end; view++, sights++) {
      Shadow shadow = shadow_of<RELAXES>(task, *sights, point, slice);
      float weight = sights->weight * shadow.weight, first_row = shadow.first_row + to_texture;
#pragma unroll
      for (int z = 0; z < RUN; z++) {
        float row = first_row + float(z) * shadow.row_step;
        float2 texel = tex2DLayered<float2>(texture, shadow.column, row, view);
#pragma unroll
        for (int lane = 0; lane < 2; lane++) {
          float counts = !RELAXES || fabsf(row - middles[lane]) < shadow.reach;
          sums.totals[lane][z] += counts * weight * (lane ? texel.y : texel.x);
          sums.seen[lane][z] += counts;
        }
      }
    }
  });
  sums.store(voxel_of);
}

/* Adds the fetches for the voxels of lane 0. All four lanes are seen equally often. */
template <int RUN, bool RELAXES>
static __device__ void add_set(const SinoConeTask &task, cudaTextureObject_t texture, int set,
                               const SinoSight *sights, Shadow shadow,
                               Sums<4, RUN, RELAXES> &sums) {
#pragma unroll
  for (int z = 0; z < RUN; z++) {
    float row = shadow.first_row + float(z) * shadow.row_step;
    float4 texel =
        tex2DLayered<float4>(texture, shadow.column, fminf(row, task.last_row) + 0.5f, set);
    const float values[] = {texel.x, texel.y, texel.z, texel.w};
    float counts = !RELAXES || fabsf(row - 0.5f * task.last_row) < shadow.reach;
    sums.seen[0][z] += counts;
#pragma unroll
    for (int lane = 0; lane < 4; lane++)
      sums.totals[lane][z] += counts * sights[lane].weight * shadow.weight * values[lane];
  }
}

/* Threads cover the grid's first quadrant. In an odd grid, that has the middle column and not the
 * middle row, and one more thread takes the voxels on the axis. */
template <int RUN, bool RELAXES>
static __global__ void __launch_bounds__(TILE_THREADS, BLOCKS)
    add_quarters(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
                 int first_slice) {
  int2 place = place_in_tiles();
  int slice = first_slice + int(blockIdx.z) * RUN, last = task.cut.rows - 1;
  bool is_on_axis = 2 * place.x == last && 2 * place.y == last;
  bool at_work = is_on_axis || (2 * place.x <= last && 2 * place.y < last);
  auto voxel_of = [&](int lane, int z) {
    int2 own = lane % 2 ? int2{place.y, last - place.x} : place;
    own = lane / 2 ? int2{last - own.x, last - own.y} : own;
    return voxel_at(task.cut, slice + z, own, at_work && !(lane && is_on_axis));
  };
  float2 point = {float(place.x) - task.middle, task.middle - float(place.y)};
  Sums<4, RUN, RELAXES> sums;
  sums.load(task, voxel_of);
  in_batches(task, at_work, [&](const SinoSight *sights, int first, int end) {
#pragma unroll 1
    for (int turn = 0; turn < 4; turn++, point = {-point.y, point.x}) {
#pragma unroll 1
      for (int view = first; view < end; view += 4)
        add_set(task, texture, view / 4, sights + view - first,
                shadow_of<RELAXES>(task, sights[view - first], point, slice), sums);
#pragma unroll
      for (int z = 0; z < RUN; z++) { /* the next voxels become lane 0 */
        float done = sums.totals[0][z];
        for (int lane = 0; lane < 3; lane++)
          sums.totals[lane][z] = sums.totals[lane + 1][z];
        sums.totals[3][z] = done;
      }
    }
  });
  sums.store(voxel_of);
}

static bool is_mirror(const SinoConeShape *shape) {
  return shape->symmetry.kind == SINO_SYMMETRY_MIRROR;
}

Image *sino_symmetric_create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error) {
  size_t columns = shape->columns, folded = sino_folded_count(shape->rows, shape->symmetry.row_sum);
  ImageShape mirrors = {cudaCreateChannelDescHalf2(), {columns, folded, shape->layers}};
  ImageShape quarters = {cudaCreateChannelDescHalf4(),
                         {columns, size_t(shape->rows), shape->layers / 4}};
  return create_image(queue, is_mirror(shape) ? mirrors : quarters, error);
}

void sino_symmetric_load(SinoQueue *queue, const Image *image, const SinoConeShape *shape,
                         size_t first_layer, const SinoFiltered *views) {
  dim3 grid(blocks_for(shape->columns, TILE_THREADS), min(int(views->rows) + 1, shape->rows),
            blocks_for(first_layer % 4 + views->views, 4));
  if (is_mirror(shape))
    grid.y = sino_folded_count(shape->rows, shape->symmetry.row_sum),
    grid.z = unsigned(views->views);
  auto kernel = is_mirror(shape) ? pack_mirrors : pack_quarters;
  kernel<<<grid, TILE_THREADS, 0, stream_of(queue)>>>(*views, *shape, int(first_layer),
                                                      image->surface);
  launched(queue, "filling a texture");
}

void sino_symmetric_run(SinoQueue *queue, const SinoConeTask *task) {
  const SinoCut &cut = task->cut;
  bool relaxes = task->mode == SINO_CONE_RELAX;
  auto kernel = relaxes ? add_quarters<VOXELS / 4, true> : add_quarters<VOXELS / 4, false>;
  int side = (cut.rows + 1) / 2, run = VOXELS / 4, first = cut.slice, end = cut.slice + cut.slices;
  if (is_mirror(&task->shape)) {
    int sum = task->shape.symmetry.slice_sum;
    kernel = relaxes ? add_mirrors<true> : add_mirrors<false>;
    side = cut.rows, run = VOXELS / 2, end = max(end, sum - first + 1), first = (sum + 1) / 2;
  } else if (cut.slices <= 2) {
    kernel = relaxes ? add_quarters<1, true> : add_quarters<1, false>;
    run = 1;
  }
  int at_once = runs_at_once(queue, size_t(side) * side * run * task->count);
  dim3 grid(blocks_for(side, QUAD_TILE), blocks_for(side, QUAD_TILE));
  for (; first < end; first += at_once * run) {
    grid.z = min(unsigned(at_once), blocks_for(end - first, run));
    kernel<<<grid, TILE_THREADS, 0, stream_of(queue)>>>(
        *task, static_cast<Image *>(task->store)->texture, first);
  }
  launched(queue, "backprojecting");
}
