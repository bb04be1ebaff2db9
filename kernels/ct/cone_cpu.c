/* Backprojection from any pose. A thread takes a small brick of voxels through all the layers, so
 * that the pixels which it reads stay in the cache. Loops run along the brick's plane, and
 * gathering four pixels bounds them. */
#include "ct/cone_cpu.h"
#include "ct/between_cpu.h"

enum { POINTS = 256, SLICES = 16 };

typedef struct {
  int count, first_slice, slices;
  size_t places[POINTS]; /* within a slice of the cut */
  float x[POINTS], y[POINTS];
  float sums[SLICES][POINTS], seen[SLICES][POINTS];
} Brick;

static void *create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error) {
  size_t bytes = sino_cone_bytes(shape, SINO_BACKEND_CPU);
  void *store = sino_device_alloc(queue->device, bytes, error);
  return store ? memset(store, 0, bytes) : NULL;
}

static void destroy(SinoQueue *queue, void *store) {
  sino_device_free(queue->device, store);
}

static void load(SinoQueue *queue, void *store, const SinoConeShape *shape, size_t first_layer,
                 const SinoFiltered *views) {
  (void)queue;
#pragma omp parallel for
  for (size_t view = 0; view < views->views; view++)
    sino_transpose(views->values + view * views->rows * views->pitch, views->pitch, views->rows,
                   (size_t)shape->columns, sino_cone_layer(store, shape, first_layer + view),
                   (size_t)shape->rows + 1);
}

static inline float value_at(const float *layer, int pitch, SinoSpot spot) {
  int top = (int)spot.row, left = (int)spot.column, at = left * pitch + top;
  float across = spot.column - (float)left;
  float above = layer[at] + across * (layer[at + pitch] - layer[at]);
  float below = layer[at + 1] + across * (layer[at + pitch + 1] - layer[at + 1]);
  return above + (spot.row - (float)top) * (below - above);
}

SINO_VECTORISED static void add_views(SinoConeTask task, const SinoWedgeRun *unused,
                                      Brick *restrict brick) {
  (void)unused;
  int pitch = task.shape.rows + 1;
  for (int view = 0; view < task.count; view++) {
    const SinoSight sight = task.sights[view];
    const float *restrict layer = sino_cone_layer(task.store, &task.shape, (size_t)view);
    for (int z = 0; z < brick->slices; z++) {
      int slice = brick->first_slice + z;
      if (slice < sight.first_slice || slice >= sight.end_slice)
        continue;
#pragma omp simd
      for (int i = 0; i < brick->count; i++) {
        SinoSpot spot = sino_spot(&task, &sight, task.mode == SINO_CONE_RELAX, brick->x[i],
                                  brick->y[i], (float)slice);
        brick->sums[z][i] += sight.weight * spot.weight * value_at(layer, pitch, spot);
        brick->seen[z][i] += spot.weight;
      }
    }
  }
}

SINO_VECTORISED static void add_wedges(SinoConeTask task, const SinoWedgeRun *wedges,
                                       Brick *restrict brick) {
  const SinoWedgeRun run = *wedges;
  int pitch = task.shape.rows + 1;
  float offsets[POINTS], fans_rad[POINTS], even_rows[POINTS], odd_rows[POINTS];
  for (int direction = run.wedges.direction;
       direction < run.wedges.direction + run.wedges.directions; direction++) {
    float cosine = cosf(sino_direction_rad(&run, direction)),
          sine = sinf(sino_direction_rad(&run, direction));
    for (int i = 0; i < brick->count; i++) {
      SinoPlumb plumb = sino_plumb(&run, brick->x[i], brick->y[i], cosine, sine);
      offsets[i] = plumb.offset, fans_rad[i] = plumb.fan_rad;
      even_rows[i] = plumb.even_rows, odd_rows[i] = plumb.odd_rows;
    }
    for (int z = 0; z < brick->slices; z++) {
      float height = run.voxel * (float)(brick->first_slice + z), sums[POINTS] = {0},
            weights[POINTS] = {0};
      int first = 0, last = 0;
      sino_loaded_half_turns(&run, direction, height, &first, &last);
      for (int half_turn = first; half_turn <= last; half_turn++) {
        const float *restrict layer = sino_cone_layer(
            task.store, &task.shape, (size_t)sino_wedge_layer(&run, direction, half_turn));
        float claim = sino_wedge_claim(&run.helix, direction, half_turn);
#pragma omp simd
        for (int i = 0; i < brick->count; i++) {
          SinoPlumb plumb = {offsets[i], fans_rad[i], even_rows[i], odd_rows[i]};
          SinoSpot spot = sino_wedge_spot(&task, &run, plumb, direction, half_turn, claim, height);
          sums[i] += spot.weight * value_at(layer, pitch, spot);
          weights[i] += spot.weight;
        }
      }
      for (int i = 0; i < brick->count; i++)
        brick->sums[z][i] += run.weight * sums[i] / SINO_MAX(weights[i], 1e-30f);
    }
  }
}

static void each_brick(const SinoConeTask *task, const SinoWedgeRun *wedges,
                       void (*add)(SinoConeTask, const SinoWedgeRun *, Brick *)) {
  const SinoCut cut = task->cut;
  const int width = cut.rows == 1 ? POINTS : SINO_MIN(cut.columns, 16), height = POINTS / width;
#pragma omp parallel for collapse(3) schedule(dynamic)
  for (int slice = 0; slice < cut.slices; slice += SLICES)
    for (int top = 0; top < cut.rows; top += height)
      for (int left = 0; left < cut.columns; left += width) {
        Brick brick = {.first_slice = cut.slice + slice,
                       .slices = SINO_MIN(SLICES, cut.slices - slice)};
        for (int row = top; row < SINO_MIN(top + height, cut.rows); row++)
          for (int column = left; column < SINO_MIN(left + width, cut.columns); column++) {
            brick.places[brick.count] = (size_t)row * (size_t)cut.columns + (size_t)column;
            brick.x[brick.count] = (float)(cut.column + column) - task->middle;
            brick.y[brick.count++] = task->middle - (float)(cut.row + row);
          }
        add(*task, wedges, &brick);
        for (int z = 0; z < brick.slices; z++) {
          float *values = cut.values + (size_t)(slice + z) * (size_t)cut.rows * (size_t)cut.columns;
          for (int i = 0; i < brick.count; i++)
            sino_cone_finish(task, values + brick.places[i], brick.sums[z][i], brick.seen[z][i]);
        }
      }
}

static void run(SinoQueue *queue, const SinoConeTask *task) {
  (void)queue;
  if (!sino_cone_run_upright(task))
    each_brick(task, NULL, add_views);
}

static void run_wedges(SinoQueue *queue, const SinoConeTask *task, const SinoWedgeRun *wedges) {
  (void)queue;
  each_brick(task, wedges, add_wedges);
}

const SinoConeOps sino_cone_cpu = {create, destroy, load, run, run_wedges};
