/* Backprojection from upright detectors, a line of voxels along z at a time (see between_cpu.h).
 * A brick's sums stay in the first-level cache, and its permutes and multiplies are the limit. */
#include "ct/between_cpu.h"
#include "ct/cone_cpu.h"

enum { WIDTH = 16, POINTS = 8 * WIDTH, SLICES = SINO_BETWEEN_RUN, FEWEST_SLICES = 4 };

typedef struct {
  SinoCut box; /* within the task's cut, and with no values */
  int points;
  float x[POINTS], y[POINTS];
  _Alignas(64) float sums[POINTS][SLICES];
  float seen[POINTS][SLICES];
} Brick;

/* A view's depth is least at one of the cut's corners. */
static bool suits(const SinoConeTask *task, const SinoSight *sight) {
  const SinoCut *cut = &task->cut;
  bool ok = sight->depth[2] == 0 && sight->column[2] == 0;
  for (int i = 0; ok && i < 4; i++) {
    float depth = sino_sight_row(sight->depth,
                                 (float)(cut->column + i % 2 * (cut->columns - 1)) - task->middle,
                                 task->middle - (float)(cut->row + (i > 1 ? cut->rows - 1 : 0)), 0);
    ok = depth > SINO_NEAREST_DEPTH && fabsf(sight->row[2]) <= SINO_BETWEEN_MAX_STEP * depth;
  }
  return ok;
}

/* A relaxation counts only the samples that are within `margin` rows of the layer. */
__attribute__((always_inline)) static inline void
add_if_seen(SinoBetween line, float margin, int count, float *restrict sums, float *restrict seen) {
  _Alignas(64) float values[SLICES];
  for (int z = 0; z < count; z++)
    values[z] = 0;
  sino_add_between(line, count, values);
#pragma omp simd
  for (int z = 0; z < count; z++) {
    float row = line.start + (float)z * line.step;
    float counts = SINO_MAX(SINO_MAX(-row, row - line.last), 0.0f) < margin ? 1 : 0;
    sums[z] += counts * values[z];
    seen[z] += counts;
  }
}

SINO_VECTORISED static void add_view(SinoConeTask task, int view, Brick *restrict brick) {
  const SinoSight sight = task.sights[view];
  const int slice = task.cut.slice + brick->box.slice, pitch = task.shape.rows + 1;
  const int padded = (int)sino_round_up((size_t)brick->box.slices, SINO_LANES);
  if (slice + brick->box.slices <= sight.first_slice || slice >= sight.end_slice)
    return;
  float scales[POINTS], rows[POINTS], columns[POINTS];
#pragma omp simd
  for (int i = 0; i < brick->points; i++) {
    scales[i] = 1 / sino_sight_row(sight.depth, brick->x[i], brick->y[i], 0);
    rows[i] = scales[i] * sino_sight_row(sight.row, brick->x[i], brick->y[i], (float)slice);
    columns[i] = scales[i] * sino_sight_row(sight.column, brick->x[i], brick->y[i], 0);
  }
  const float *layer = sino_cone_layer(task.store, &task.shape, (size_t)view);
  const bool relaxes = task.mode == SINO_CONE_RELAX;
  for (int i = 0; i < brick->points; i++) {
    float column = SINO_MIN(SINO_MAX(columns[i], 0.0f), task.last_column);
    float across = column - (float)(int)column, margin = sight.margin * scales[i];
    float weight = sight.weight * (relaxes ? 1 : scales[i] * scales[i]);
    const float *left = layer + (ptrdiff_t)column * pitch;
    SinoBetween line = {left,
                        left + pitch,
                        weight * (1 - across),
                        weight * across,
                        rows[i],
                        sight.row[2] * scales[i],
                        task.last_row};
    if (!relaxes)
      sino_add_between(line, padded, brick->sums[i]);
    else if (fabsf(columns[i] - column) < margin)
      add_if_seen(line, margin, padded, brick->sums[i], brick->seen[i]);
  }
}

static void run_brick(SinoConeTask task, SinoCut box) {
  const SinoCut cut = task.cut;
  Brick brick = {box};
  for (int row = box.row; row < box.row + box.rows; row++)
    for (int column = box.column; column < box.column + box.columns; column++) {
      brick.x[brick.points] = (float)(cut.column + column) - task.middle;
      brick.y[brick.points++] = task.middle - (float)(cut.row + row);
    }
  for (int view = 0; view < task.count; view++)
    add_view(task, view, &brick);
  for (int z = 0; z < box.slices; z++)
    for (int row = 0, point = 0; row < box.rows; row++) {
      ptrdiff_t line = (ptrdiff_t)(box.slice + z) * cut.rows + box.row + row;
      float *values = cut.values + line * cut.columns + box.column;
      for (int i = 0; i < box.columns; i++, point++)
        sino_cone_finish(&task, values + i, brick.sums[point][z], brick.seen[point][z]);
    }
}

bool sino_cone_run_upright(const SinoConeTask *task) {
  const SinoCut cut = task->cut;
  bool ok = cut.slices >= FEWEST_SLICES;
  for (int view = 0; ok && view < task->count; view++)
    ok = suits(task, &task->sights[view]);
  if (!ok)
    return false;
  const int width = cut.rows == 1 ? POINTS : SINO_MIN(cut.columns, WIDTH), height = POINTS / width;
#pragma omp parallel for collapse(3) schedule(dynamic)
  for (int slice = 0; slice < cut.slices; slice += SLICES)
    for (int row = 0; row < cut.rows; row += height)
      for (int column = 0; column < cut.columns; column += width)
        run_brick(*task, (SinoCut){slice, row, column, SINO_MIN(SLICES, cut.slices - slice),
                                   SINO_MIN(height, cut.rows - row),
                                   SINO_MIN(width, cut.columns - column)});
  return true;
}
