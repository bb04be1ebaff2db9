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

static __device__ float *voxel_at(const SinoCut &cut, int slice, int row, int column) {
  return cut.values + (size_t(slice - cut.slice) * cut.rows + row) * cut.columns + column;
}

template <int RUN, bool RELAXES>
static __global__ void __launch_bounds__(TILE_THREADS)
    add_mirrors(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
                int first_slice) {
  const SinoCut &cut = task.cut;
  const SinoSymmetry &mirror = task.shape.symmetry;
  int2 place = place_in_tiles();
  int slice = first_slice + int(blockIdx.z) * RUN;
  if (place.x >= cut.columns || place.y >= cut.rows)
    return;
  float2 point = {float(place.x) - task.middle, task.middle - float(place.y)};
  float to_texture = 0.5f - float(mirror.row_sum / 2);
  const float middles[] = {0.5f * task.last_row + to_texture,
                           float(mirror.row_sum) - 0.5f * task.last_row + to_texture};
  float sums[RUN][2] = {}, seen[RUN][2] = {};
  for (int view = 0; view < task.count; view++) {
    SinoSight sight = load_sight(task.sights + view);
    Shadow shadow = shadow_of<RELAXES>(task, sight, point, slice);
    float weight = sight.weight * shadow.weight, first_row = shadow.first_row + to_texture;
#pragma unroll
    for (int z = 0; z < RUN; z++) {
      float row = first_row + float(z) * shadow.row_step;
      float2 texel = tex2DLayered<float2>(texture, shadow.column, row, view);
#pragma unroll
      for (int lane = 0; lane < 2; lane++)
        if (!RELAXES || fabsf(row - middles[lane]) < shadow.reach)
          sums[z][lane] += weight * (lane ? texel.y : texel.x), seen[z][lane]++;
    }
  }
#pragma unroll
  for (int z = 0; z < RUN; z++)
#pragma unroll
    for (int lane = 0; lane < 2; lane++) {
      int own = lane ? mirror.slice_sum - slice - z : slice + z;
      if (own >= cut.slice && own < cut.slice + cut.slices && (!lane || own != slice + z))
        sino_cone_finish(&task, voxel_at(cut, own, place.y, place.x), sums[z][lane],
                         RELAXES ? seen[z][lane] : 0);
    }
}

/* Threads cover the grid's first quadrant. In an odd grid, that has the middle column and not the
 * middle row, and one more thread takes the voxels on the axis. */
template <int RUN, bool RELAXES>
static __global__ void __launch_bounds__(TILE_THREADS)
    add_quarters(const __grid_constant__ SinoConeTask task, cudaTextureObject_t texture,
                 int first_slice) {
  const SinoCut &cut = task.cut;
  int2 place = place_in_tiles();
  int slice = first_slice + int(blockIdx.z) * RUN, last = cut.rows - 1;
  bool is_on_axis = 2 * place.x == last && 2 * place.y == last;
  if (!is_on_axis && (2 * place.x > last || 2 * place.y >= last))
    return;
  float2 point = {float(place.x) - task.middle, task.middle - float(place.y)};
  float sums[RUN][4] = {}, seen[RUN] = {};
  for (int set = 0; set < task.count / 4; set++) {
    const SinoSight *sights = task.sights + 4 * set;
    SinoSight sight = load_sight(sights);
    const float weights[] = {sight.weight, sights[1].weight, sights[2].weight, sights[3].weight};
#pragma unroll
    for (int turn = 0; turn < 4; turn++, point = {-point.y, point.x}) {
      Shadow shadow = shadow_of<RELAXES>(task, sight, point, slice);
#pragma unroll
      for (int z = 0; z < RUN; z++) {
        float row = shadow.first_row + float(z) * shadow.row_step;
        float4 texel =
            tex2DLayered<float4>(texture, shadow.column, fminf(row, task.last_row) + 0.5f, set);
        const float values[] = {texel.x, texel.y, texel.z, texel.w};
        if (RELAXES && !(fabsf(row - 0.5f * task.last_row) < shadow.reach))
          continue;
        seen[z]++;
#pragma unroll
        for (int lane = 0; lane < 4; lane++)
          sums[z][(turn + lane) % 4] += weights[lane] * shadow.weight * values[lane];
      }
    }
  }
  /* All loads come before any store, so that they are in flight together. */
  float values[RUN][4] = {};
  for (int storing = 0; storing < 2; storing++)
#pragma unroll
    for (int turn = 0; turn < 4; turn++, place = {place.y, last - place.x})
#pragma unroll
      for (int z = 0; z < RUN; z++) {
        float *voxel = voxel_at(cut, slice + z, place.y, place.x), *value = &values[z][turn];
        if (slice + z >= cut.slice + cut.slices || (turn && is_on_axis))
          continue;
        if (storing) {
          sino_cone_finish(&task, value, sums[z][turn], RELAXES ? seen[z] : 0);
          *voxel = *value;
        } else if (task.mode != SINO_CONE_SET) {
          *value = *voxel;
        }
      }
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

template <int RUN> static void run_with(SinoQueue *queue, const SinoConeTask *task) {
  const SinoCut &cut = task->cut;
  bool relaxes = task->mode == SINO_CONE_RELAX;
  auto kernel = relaxes ? add_quarters<RUN, true> : add_quarters<RUN, false>;
  int side = (cut.rows + 1) / 2, first = cut.slice, end = cut.slice + cut.slices;
  if (is_mirror(&task->shape)) {
    int sum = task->shape.symmetry.slice_sum;
    kernel = relaxes ? add_mirrors<RUN, true> : add_mirrors<RUN, false>;
    side = cut.rows, end = max(end, sum - first + 1), first = (sum + 1) / 2;
  }
  int at_once = runs_at_once(queue, size_t(side) * side * RUN * task->count);
  dim3 grid(blocks_for(side, QUAD_TILE), blocks_for(side, QUAD_TILE));
  for (; first < end; first += at_once * RUN) {
    grid.z = min(unsigned(at_once), blocks_for(end - first, RUN));
    kernel<<<grid, TILE_THREADS, 0, stream_of(queue)>>>(
        *task, static_cast<Image *>(task->store)->texture, first);
  }
  launched(queue, "backprojecting");
}

void sino_symmetric_run(SinoQueue *queue, const SinoConeTask *task) {
  int run = TUNE("RUN", 8);
  (run == 4 ? run_with<4> : run == 6 ? run_with<6> : run_with<8>)(queue, task);
}
