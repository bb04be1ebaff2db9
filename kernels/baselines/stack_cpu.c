/* Conventional C, on all cores. */
#include "baselines/stack_backend.h"

enum { RUN = 16 }; /* slices that share one division */

static void load(SinoQueue *queue, const SinoImages *images, const SinoStackSource *source) {
  (void)queue;
#pragma omp parallel for
  for (int layer = 0; layer < source->count; layer++)
    for (int row = 0; row < images->rows; row++)
      for (int column = 0; column < images->columns; column++)
        sino_plain_write(images, sino_plain_index(images, source->first_layer + layer, row, column),
                         sino_source_value(source, layer, row, column));
}

static inline float sample(const SinoImages *images, int layer, const SinoLineOfSamples *line,
                           int n) {
  return sino_plain_sample(images, images->way.texel, layer, line->row + (float)n * line->row_step,
                           line->column + (float)n * line->column_step);
}

static void backproject(SinoQueue *queue, const SinoImages *views, const SinoSight *sights,
                        int size, float *cube) {
  (void)queue;
  const int points = size * size;
#pragma omp parallel for collapse(2)
  for (int first = 0; first < size; first += RUN)
    for (int point = 0; point < points; point++) {
      float sums[RUN] = {0};
      for (int view = 0; view < views->layers; view++) {
        SinoLineOfSamples line = sino_shadow_of(&sights[view], size, point / size, point % size);
        for (int z = 0; z < RUN; z++)
          sums[z] += line.weight * sample(views, view, &line, first + z);
      }
      for (int z = 0; z < SINO_MIN(RUN, size - first); z++)
        cube[(ptrdiff_t)(first + z) * points + point] = sums[z];
    }
}

static void project(SinoQueue *queue, const SinoImages *cube, const SinoProjectRun *run) {
  (void)queue;
#pragma omp parallel for
  for (int line = 0; line < run->views * run->rows; line++)
    for (int column = 0; column < run->columns; column++) {
      SinoStackRay ray =
          sino_stack_ray(&run->fans[line / run->rows], cube->rows, line % run->rows, column);
      float sum = 0;
      for (int n = ray.first; n < ray.end; n++)
        sum += sample(cube, ray.base + n, &ray.line, n);
      run->values[(ptrdiff_t)line * run->columns + column] = ray.line.weight * sum;
    }
}

const SinoStackOps sino_stack_cpu = {.load = load, .backproject = backproject, .project = project};
