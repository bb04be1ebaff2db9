/* Projection onto upright detectors. The rays of one column all cross a plane of voxels on one line
 * along z, so they go through it together (see between_cpu.h). A few adjacent columns share the
 * lines that they read. */
#include "ct/between_cpu.h"
#include "ct/project_cpu.h"

enum { COLUMNS = 64, ROWS = SINO_BETWEEN_RUN, FEWEST_ROWS = 4 };

/* The copy is [row][column][slice]. An odd number of vectors in a line spreads it over the cache.
 */
static size_t line_pitch(int slices) {
  return (sino_divide_up((size_t)slices, SINO_LANES) | 1) * SINO_LANES;
}

size_t sino_project_upright_bytes(int size, int slices) {
  size_t values = (size_t)size * (size_t)size * line_pitch(slices) + SINO_BETWEEN_SLACK;
  return slices < FEWEST_ROWS ? 0 : values * sizeof(float);
}

void sino_project_upright_load(const SinoProjected *volume) {
  size_t size = (size_t)volume->size, pitch = line_pitch(volume->slices);
  if (volume->slices < FEWEST_ROWS)
    return;
#pragma omp parallel for
  for (size_t row = 0; row < size; row++)
    sino_transpose(volume->volume + row * size, size * size, (size_t)volume->slices, size,
                   (float *)volume->store + row * size * pitch, pitch);
}

/* Some rows of one column. Ray r of them is as the first, but for r times these in z. */
typedef struct {
  SinoWalk first;
  float start_per_row, step_per_row;
} Sheet;

static Sheet sheet_of(const SinoProjected *volume, const SinoFan *fan, int row, int column) {
  Sheet sheet = {sino_walk(volume, fan, row, column)};
  int axis = sheet.first.axis;
  float lead = fan->along[0][axis] + (float)column * fan->along[1][axis];
  float plane = fan->through[0][axis] + (float)column * fan->through[1][axis];
  sheet.step_per_row = fan->along[2][2] / lead;
  sheet.start_per_row = fan->through[2][2] - plane * sheet.step_per_row;
  return sheet;
}

/* No ray may be led by z, and neighbours must stay close from the first plane to the last. */
static bool suits(const SinoProjected *volume, const SinoProjectRun *run, const SinoFan *fan) {
  bool ok = true;
  for (int i = 0; i < 2; i++)
    ok = ok && fan->through[2][i] == 0 && fan->along[2][i] == 0;
  for (int column = 0; ok && column < run->columns; column++) {
    Sheet sheet = sheet_of(volume, fan, 0, column);
    float at_first = sheet.start_per_row + (float)sheet.first.first * sheet.step_per_row;
    float at_end = sheet.start_per_row + (float)sheet.first.end * sheet.step_per_row;
    ok = sheet.first.axis != 2 && sino_walk(volume, fan, run->rows - 1, column).axis != 2 &&
         (sheet.first.end <= sheet.first.first ||
          SINO_MAX(fabsf(at_first), fabsf(at_end)) <= SINO_BETWEEN_MAX_STEP);
  }
  return ok;
}

typedef struct {
  int view, row, column; /* the first */
  int rows, columns;
  Sheet sheets[COLUMNS];
  _Alignas(64) float sums[COLUMNS][ROWS];
} Patch;

/* Beside the volume, the outermost line has no weight. */
SINO_VECTORISED static void add_plane(SinoProjected volume, int n, Patch *restrict patch) {
  const ptrdiff_t pitch = (ptrdiff_t)line_pitch(volume.slices), last = volume.size - 1;
  const int padded = (int)sino_round_up((size_t)patch->rows, SINO_LANES);
  for (int i = 0; i < patch->columns; i++) {
    const Sheet *sheet = &patch->sheets[i];
    const SinoWalk *walk = &sheet->first;
    if (n < walk->first || n >= walk->end)
      continue;
    float place = walk->start[!walk->axis] + (float)n * walk->step[!walk->axis];
    place = SINO_MIN(SINO_MAX(place, -1.0f), (float)volume.size);
    ptrdiff_t low = SINO_MIN((ptrdiff_t)(place + 1) - 1, last);
    float part = place - (float)low;
    ptrdiff_t ahead = walk->axis ? volume.size * pitch : pitch;
    ptrdiff_t aside = walk->axis ? pitch : volume.size * pitch;
    const float *plane = (const float *)volume.store + n * ahead;
    SinoBetween line = {plane + SINO_MAX(low, 0) * aside,
                        plane + SINO_MIN(low + 1, last) * aside,
                        low < 0 ? 0 : 1 - part,
                        low == last ? 0 : part,
                        walk->start[2] + (float)n * walk->step[2],
                        sheet->start_per_row + (float)n * sheet->step_per_row,
                        (float)(volume.slices - 1)};
    sino_add_between(line, padded, patch->sums[i]);
  }
}

static void project_patch(const SinoProjected *volume, const SinoProjectRun *run, Patch *patch) {
  for (int i = 0; i < patch->columns; i++)
    patch->sheets[i] = sheet_of(volume, &run->fans[patch->view], patch->row, patch->column + i);
  for (int n = 0; n < volume->size; n++)
    add_plane(*volume, n, patch);
  float squares[2] = {0, 0};
  for (int row = 0; row < patch->rows; row++)
    for (int i = 0; i < patch->columns; i++) {
      SinoWalk walk = patch->sheets[i].first;
      float rise = walk.step[2] + (float)row * patch->sheets[i].step_per_row;
      walk.step_length =
          sqrtf(walk.step[0] * walk.step[0] + walk.step[1] * walk.step[1] + rise * rise);
      size_t pixel =
          (size_t)(patch->row + row) * (size_t)run->columns + (size_t)(patch->column + i);
      sino_project_finish(volume, run, &walk, patch->view, pixel, patch->sums[i][row], squares);
    }
  sino_project_add_squares(run, patch->view, squares);
}

bool sino_project_upright(const SinoProjected *volume, const SinoProjectRun *run) {
  bool ok = SINO_MIN(volume->slices, run->rows) >= FEWEST_ROWS;
  for (int view = 0; ok && view < run->views; view++)
    ok = suits(volume, run, &run->fans[view]);
  if (!ok)
    return false;
#pragma omp parallel for collapse(3) schedule(dynamic)
  for (int row = 0; row < run->rows; row += ROWS)
    for (int view = 0; view < run->views; view++)
      for (int column = 0; column < run->columns; column += COLUMNS) {
        Patch patch = {view, row, column, SINO_MIN(ROWS, run->rows - row),
                       SINO_MIN(COLUMNS, run->columns - column)};
        project_patch(volume, run, &patch);
      }
  return true;
}
