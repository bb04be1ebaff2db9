/* One backprojector and one projector, compiled for each way of reading the stack. Both make one
 * update from one sample, so with textures their limit is the units' rate of fetches. */
#include "baselines/stack_backend.h"
#include "device/image.cuh"

constexpr int THREADS = QUAD_TILE * QUAD_TILE, RUN = 8;
constexpr size_t UPDATES_PER_LAUNCH = size_t(1) << 26; /* on each multiprocessor */

/* What a kernel needs to read or write the stack. */
struct Access {
  SinoImages images;
  cudaSurfaceObject_t surface;
  cudaTextureObject_t texture;
  int atlas_bits; /* an atlas is 2^atlas_bits images wide */

  __device__ int2 atlas_corner(int layer) const {
    return {(layer & ((1 << atlas_bits) - 1)) * images.columns,
            (layer >> atlas_bits) * images.rows};
  }

  template <SinoStackStorage STORAGE, SinoTexel TEXEL>
  __device__ float sample(int layer, const SinoLineOfSamples &line, int n) const {
    float row = line.row + float(n) * line.row_step;
    float column = line.column + float(n) * line.column_step;
    if constexpr (STORAGE == SINO_STACK_PLAIN) {
      return sino_plain_sample(&images, TEXEL, layer, row, column);
    } else if constexpr (STORAGE == SINO_STACK_ATLAS) { /* the unit knows no image's edges */
      int2 corner = atlas_corner(layer);
      return tex2D<float>(texture, sino_within_side(column, images.columns) + (corner.x + 0.5f),
                          sino_within_side(row, images.rows) + (corner.y + 0.5f));
    } else if constexpr (STORAGE == SINO_STACK_LAYERS) {
      return tex2DLayered<float>(texture, column + 0.5f, row + 0.5f, layer);
    } else {
      return tex3D<float>(texture, column + 0.5f, row + 0.5f, float(layer) + 0.5f);
    }
  }

  template <class Texel> __device__ void write(Texel texel, int layer, int row, int column) const {
    constexpr int BYTES = sizeof texel;
    int2 corner = atlas_corner(layer);
    if (images.way.storage == SINO_STACK_ATLAS)
      surf2Dwrite(texel, surface, (corner.x + column) * BYTES, corner.y + row);
    else if (images.way.storage == SINO_STACK_LAYERS)
      surf2DLayeredwrite(texel, surface, column * BYTES, row, layer);
    else
      surf3Dwrite(texel, surface, column * BYTES, row, layer);
  }

  /* As (column, row). */
  __device__ int2 place() const {
    int2 within = {int(threadIdx.x) % QUAD_TILE, int(threadIdx.x) / QUAD_TILE};
    if (images.way.in_quads)
      within = place_in_quads();
    return {int(blockIdx.x) * QUAD_TILE + within.x, int(blockIdx.y) * QUAD_TILE + within.y};
  }
};

static int atlas_bits_of(const SinoImages &images) {
  int bits = 0;
  while (1 << 2 * bits < images.layers)
    bits++;
  return bits;
}

static Access access_to(const SinoImages *images) {
  const auto *image = static_cast<const Image *>(images->textured);
  return {*images, image ? image->surface : 0, image ? image->texture : 0, atlas_bits_of(*images)};
}

static dim3 tiles(int columns, int rows, int depth) {
  return {blocks_for(columns, QUAD_TILE), blocks_for(rows, QUAD_TILE), unsigned(depth)};
}

static cudaExtent extent_of(const SinoImages &images) {
  size_t columns = images.columns, rows = images.rows, layers = images.layers;
  size_t across = size_t(1) << atlas_bits_of(images);
  if (images.way.storage == SINO_STACK_ATLAS)
    return {across * columns, sino_divide_up(layers, across) * rows, 0};
  return {columns, rows, layers};
}

static bool create(SinoQueue *queue, SinoImages *images, SinoError *error) {
  const cudaChannelFormatDesc formats[] = {
      cudaCreateChannelDesc<float>(), cudaCreateChannelDescHalf(), cudaCreateChannelDesc<short>()};
  ImageShape shape = {formats[images->way.texel], extent_of(*images), cudaAddressModeClamp,
                      images->way.storage == SINO_STACK_LAYERS};
  images->textured = create_image(queue, shape, error);
  return images->textured != nullptr;
}

static void destroy(SinoQueue *queue, SinoImages *images) {
  destroy_image(queue, images->textured);
}

/* Layers past the source's are zeros. */
static __global__ void fill(Access access, SinoStackSource source) {
  const SinoImages &images = access.images;
  int2 at = access.place();
  int index = int(blockIdx.z), layer = source.first_layer + index;
  if (at.x >= images.columns || at.y >= images.rows)
    return;
  float value = index < source.count ? sino_source_value(&source, index, at.y, at.x) : 0;
  if (images.plain)
    sino_plain_write(&images, sino_plain_index(&images, layer, at.y, at.x), value);
  else if (images.way.texel == SINO_TEXEL_FLOAT)
    access.write(value, layer, at.y, at.x);
  else
    access.write(sino_narrow_texel(images.way.texel, value), layer, at.y, at.x);
}

static void load(SinoQueue *queue, const SinoImages *images, const SinoStackSource *source) {
  Access access = access_to(images);
  int end = source->first_layer + source->count;
  /* A fetch touches the images beside its own with no weight, so none may hold a NaN. */
  if (images->way.storage == SINO_STACK_ATLAS && end == images->layers)
    end = int(sino_round_up(end, size_t(1) << access.atlas_bits));
  dim3 grid = tiles(images->columns, images->rows, end - source->first_layer);
  fill<<<grid, THREADS, 0, stream_of(queue)>>>(access, *source);
  launched(queue, "filling a stack");
}

/* A thread keeps the sums of a run of slices in registers. */
template <SinoStackStorage STORAGE, SinoTexel TEXEL>
static __global__ void __launch_bounds__(THREADS)
    add_views(const __grid_constant__ Access views, const SinoSight *__restrict__ sights, int size,
              float *__restrict__ cube, int first_run) {
  int2 at = views.place();
  if (at.x >= size || at.y >= size)
    return;
  int first = (first_run + int(blockIdx.z)) * RUN;
  float sums[RUN] = {};
  for (int view = 0; view < views.images.layers; view++) {
    SinoSight sight;
    memcpy(&sight, __builtin_assume_aligned(sights + view, 16), sizeof sight);
    SinoLineOfSamples line = sino_shadow_of(&sight, size, at.y, at.x);
    line.row += float(first) * line.row_step;
#pragma unroll
    for (int z = 0; z < RUN; z++)
      sums[z] += line.weight * views.sample<STORAGE, TEXEL>(view, line, z);
  }
#pragma unroll
  for (int z = 0; z < RUN; z++)
    if (first + z < size)
      cube[(size_t(first + z) * size + at.y) * size + at.x] = sums[z];
}

/* A thread to a ray. */
template <SinoStackStorage STORAGE, SinoTexel TEXEL>
static __global__ void __launch_bounds__(THREADS)
    add_planes(const __grid_constant__ Access cube, SinoProjectRun run, int first_view) {
  int2 at = cube.place();
  if (at.x >= run.columns || at.y >= run.rows)
    return;
  int view = first_view + int(blockIdx.z);
  SinoStackRay ray = sino_stack_ray(run.fans + view, cube.images.rows, at.y, at.x);
  float sum = 0;
#pragma unroll 8
  for (int n = ray.first; n < ray.end; n++)
    sum += cube.sample<STORAGE, TEXEL>(ray.base + n, ray.line, n);
  run.values[(size_t(view) * run.rows + at.y) * run.columns + at.x] = ray.line.weight * sum;
}

struct Kernels {
  void (*back)(Access, const SinoSight *, int, float *, int);
  void (*forward)(Access, SinoProjectRun, int);
};

/* A texture unit converts any texel by itself. */
template <SinoStackStorage STORAGE, SinoTexel TEXEL = SINO_TEXEL_FLOAT> static Kernels compiled() {
  return {add_views<STORAGE, TEXEL>, add_planes<STORAGE, TEXEL>};
}

static Kernels kernels_for(SinoStackWay way) {
  const Kernels plain[] = {compiled<SINO_STACK_PLAIN>(),
                           compiled<SINO_STACK_PLAIN, SINO_TEXEL_HALF>(),
                           compiled<SINO_STACK_PLAIN, SINO_TEXEL_SHORT>()};
  const Kernels by_storage[] = {plain[way.texel], compiled<SINO_STACK_ATLAS>(),
                                compiled<SINO_STACK_LAYERS>(), compiled<SINO_STACK_3D>()};
  return by_storage[way.storage];
}

/* How many of a grid's layers of blocks to launch together. */
static int depth_at_once(const SinoQueue *queue, size_t updates_each) {
  size_t fitting = UPDATES_PER_LAUNCH * sino_device_info(queue->device)->processors / updates_each;
  return int(SINO_MIN(fitting + 1, size_t(65535)));
}

static void backproject(SinoQueue *queue, const SinoImages *views, const SinoSight *sights,
                        int size, float *cube) {
  auto kernel = kernels_for(views->way).back;
  int runs = int(blocks_for(size, RUN));
  int at_once = depth_at_once(queue, size_t(size) * size * RUN * views->layers);
  for (int first = 0; first < runs; first += at_once) {
    dim3 grid = tiles(size, size, min(at_once, runs - first));
    kernel<<<grid, THREADS, 0, stream_of(queue)>>>(access_to(views), sights, size, cube, first);
  }
  launched(queue, "backprojecting");
}

static void project(SinoQueue *queue, const SinoImages *cube, const SinoProjectRun *run) {
  auto kernel = kernels_for(cube->way).forward;
  int at_once = depth_at_once(queue, size_t(run->rows) * run->columns * cube->rows);
  for (int first = 0; first < run->views; first += at_once) {
    dim3 grid = tiles(run->columns, run->rows, min(at_once, run->views - first));
    kernel<<<grid, THREADS, 0, stream_of(queue)>>>(access_to(cube), *run, first);
  }
  launched(queue, "projecting");
}

const SinoStackOps sino_stack_cuda = {create, destroy, load, backproject, project};
