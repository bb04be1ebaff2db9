/* Sinograms are [group of 8 slices][view][bin][slice], so one position and weight serve a vector of
 * slices. A tile of voxels takes a few views at a time, whose bins stay in the first-level cache.
 */
#include "ct/backproject_backend.h"
#include "device/lanes.h"

enum { LANES = 8, VECTORS = LANES / SINO_LANES, TILE = 16, VIEWS_AT_ONCE = 32 };

typedef union {
  float slices[LANES];
  SinoLanes vectors[VECTORS];
} Lanes;

static size_t row_start(const SinoBeam *beam, size_t group, size_t view) {
  return (group * (size_t)beam->max_views + view) * (size_t)beam->bins;
}

static void *create(SinoQueue *queue, const SinoBeam *beam, SinoError *error) {
  size_t groups = sino_divide_up((size_t)beam->max_slices, LANES);
  return sino_device_alloc(queue->device, row_start(beam, groups, 0) * sizeof(Lanes), error);
}

static void destroy(SinoQueue *queue, void *store) {
  sino_device_free(queue->device, store);
}

static void load(SinoQueue *queue, const SinoBeam *beam, void *store, int first_view,
                 const SinoFiltered *views) {
  (void)queue;
#pragma omp parallel for
  for (size_t view = 0; view < views->views; view++) {
    float weight = beam->views[(size_t)first_view + view].weight;
    for (size_t group = 0; group * LANES < views->rows; group++) {
      Lanes *row = (Lanes *)store + row_start(beam, group, (size_t)first_view + view);
      for (size_t bin = 0; bin < (size_t)beam->bins; bin++)
        for (size_t lane = 0; lane < LANES; lane++)
          row[bin].slices[lane] = sino_loaded_value(views, weight, view, group * LANES + lane, bin);
    }
  }
}

typedef struct {
  int top, left, rows, columns;
  _Alignas(sizeof(Lanes)) Lanes sums[TILE][TILE];
} Tile;

SINO_VECTORISED static void add_views(const SinoBeam *beam, const Lanes *rows, int first_view,
                                      Tile *tile) {
  /* Views past the end repeat the first, with no weight. */
  float across[VIEWS_AT_ONCE], down[VIEWS_AT_ONCE], present[VIEWS_AT_ONCE];
  int32_t starts[VIEWS_AT_ONCE];
  for (int i = 0; i < VIEWS_AT_ONCE; i++) {
    int view = first_view + i < beam->view_count ? i : 0;
    across[i] = beam->views[first_view + view].across;
    down[i] = beam->views[first_view + view].down;
    present[i] = view == i ? 1 : 0;
    starts[i] = view * beam->bins;
  }
  for (int row = 0; row < tile->rows; row++)
    for (int column = 0; column < tile->columns; column++) {
      float x = (float)(tile->left + column) - beam->middle;
      float y = (float)(tile->top + row) - beam->middle;
      float low[VIEWS_AT_ONCE], high[VIEWS_AT_ONCE];
      int32_t bins[VIEWS_AT_ONCE];
#pragma omp simd
      for (int i = 0; i < VIEWS_AT_ONCE; i++) {
        float position = beam->axis + x * across[i] + y * down[i];
        int32_t bin = (int32_t)position;
        high[i] = (position - (float)bin) * present[i];
        low[i] = present[i] - high[i];
        bins[i] = starts[i] + bin;
      }
      SinoLanes *sums = tile->sums[row][column].vectors, even[VECTORS] = {0}, odd[VECTORS] = {0};
#pragma GCC unroll 1
      for (int i = 0; i < VIEWS_AT_ONCE; i += 2) {
        const Lanes *one = rows + bins[i], *next = rows + bins[i + 1];
        for (int v = 0; v < VECTORS; v++) {
          even[v] += one[0].vectors[v] * low[i] + one[1].vectors[v] * high[i];
          odd[v] += next[0].vectors[v] * low[i + 1] + next[1].vectors[v] * high[i + 1];
        }
      }
      for (int v = 0; v < VECTORS; v++)
        sums[v] += even[v] + odd[v];
    }
}

static void run(SinoQueue *queue, const SinoBeam *beam, void *store, int slices, float scale,
                float *volume) {
  (void)queue;
  size_t size = (size_t)beam->size, side = sino_divide_up(size, TILE);
  size_t groups = sino_divide_up((size_t)slices, LANES);
#pragma omp parallel for schedule(dynamic)
  for (size_t task = 0; task < groups * side * side; task++) {
    size_t group = task / (side * side);
    Tile tile = {.top = (int)(task / side % side) * TILE, .left = (int)(task % side) * TILE};
    tile.rows = SINO_MIN(TILE, beam->size - tile.top);
    tile.columns = SINO_MIN(TILE, beam->size - tile.left);
    for (int view = 0; view < beam->view_count; view += VIEWS_AT_ONCE)
      add_views(beam, (const Lanes *)store + row_start(beam, group, (size_t)view), view, &tile);

    for (size_t lane = 0; lane < LANES && group * LANES + lane < (size_t)slices; lane++)
      for (int row = 0; row < tile.rows; row++) {
        float *out = volume + ((group * LANES + lane) * size + (size_t)(tile.top + row)) * size;
        for (int column = 0; column < tile.columns; column++)
          out[tile.left + column] = scale * tile.sums[row][column].slices[lane];
      }
  }
}

const SinoBackprojectOps sino_backproject_cpu = {"vectors", create, destroy, load, run};
