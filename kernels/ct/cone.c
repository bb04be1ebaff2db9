#include "ct/between_cpu.h"
#include "ct/cone_backend.h"

#include <limits.h>
#include <stdlib.h>

struct SinoCone {
  SinoQueue *queue;
  const SinoConeOps *ops;
  SinoConeShape shape;
  void *store;
  size_t loaded_rows;
};

SinoSight sino_sight(const SinoProjection *projection, const SinoGrid *grid) {
  SinoSight sight = {.weight = 1, .first_slice = INT_MIN, .end_slice = INT_MAX};
  float *rows[] = {sight.column, sight.row, sight.depth};
  for (int i = 0; i < 3; i++) {
    const double *at = projection->at[i];
    for (int j = 0; j < 3; j++)
      rows[i][j] = (float)(at[j] * grid->voxel);
    rows[i][3] = (float)(at[3] + at[2] * grid->first_z);
  }
  return sight;
}

SinoCone *sino_cone_create(SinoQueue *queue, const SinoConeShape *shape, SinoError *error) {
  if (SINO_MIN(shape->rows, shape->columns) < 1 ||
      SINO_MAX(shape->rows, shape->columns) > SINO_MAX_LAYER_SIDE || !shape->layers ||
      shape->layers > SINO_MAX_LAYERS) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "a backprojection holds 1 to %d views at once, of at most %d pixels a side.",
                   SINO_MAX_LAYERS, SINO_MAX_LAYER_SIDE);
    return NULL;
  }
  SinoCone *cone = sino_calloc(1, sizeof *cone, error);
  if (!cone)
    return NULL;
  *cone = (SinoCone){.queue = queue, .ops = SINO_PICK(queue, sino_cone), .shape = *shape};
  if (shape->symmetry.kind == SINO_SYMMETRY_QUARTERS)
    cone->shape.layers = sino_round_up(shape->layers, 4);
  cone->store = cone->ops->create(queue, &cone->shape, error);
  if (cone->store)
    return cone;
  free(cone);
  return NULL;
}

void sino_cone_destroy(SinoCone *cone) {
  if (cone)
    cone->ops->destroy(cone->queue, cone->store);
  free(cone);
}

size_t sino_cone_bytes(const SinoConeShape *shape, SinoBackend backend) {
  size_t texels = (size_t)(shape->rows + 1) * (size_t)(shape->columns + 1);
  return backend == SINO_BACKEND_CUDA
             ? sino_round_up(shape->layers + shape->layers / 4 + 1, 4) * texels * sizeof(SinoHalf)
             : (shape->layers * texels + SINO_BETWEEN_SLACK) * sizeof(float);
}

bool sino_cone_load(SinoCone *cone, size_t first_layer, const SinoFiltered *views,
                    SinoError *error) {
  if (first_layer + views->views > cone->shape.layers || views->rows > (size_t)cone->shape.rows)
    return SINO_REFUSE(error, "more views or rows were loaded than were planned.");
  cone->loaded_rows = views->rows;
  cone->ops->load(cone->queue, cone->store, &cone->shape, first_layer, views);
  return sino_queue_check(cone->queue, error);
}

static bool make_task(const SinoCone *cone, size_t count, SinoConeMode mode, int size,
                      const SinoCut *cut, SinoConeTask *task, SinoError *error) {
  *task = (SinoConeTask){.store = cone->store,
                         .shape = cone->shape,
                         .last_row = (float)cone->loaded_rows - 1,
                         .last_column = (float)cone->shape.columns - 1,
                         .cut = *cut,
                         .middle = 0.5f * (float)(size - 1),
                         .mode = mode,
                         .count = (int)count};
  SinoSymmetryKind kind = cone->shape.symmetry.kind;
  if (kind != SINO_SYMMETRY_NONE && (cut->rows != size || cut->columns != size))
    return SINO_REFUSE(error, "a symmetric backprojection makes only whole slices.");
  if (kind == SINO_SYMMETRY_QUARTERS && count % 4)
    return SINO_REFUSE(error, "%zu views are not whole sets of four.", count);
  return (cone->loaded_rows && count <= cone->shape.layers && cut->slices > 0 && cut->rows > 0 &&
          cut->columns > 0) ||
         SINO_REFUSE(error, "a backprojection needs loaded views, and voxels.");
}

bool sino_cone_run(SinoCone *cone, const SinoSight *sights, size_t count, SinoConeMode mode,
                   int size, const SinoCut *cut, SinoError *error) {
  SinoConeTask task;
  if (!make_task(cone, count, mode, size, cut, &task, error))
    return false;
  task.sights = sights;
  cone->ops->run(cone->queue, &task);
  return sino_queue_check(cone->queue, error);
}

bool sino_cone_run_wedges(SinoCone *cone, const SinoWedgeRun *run, SinoConeMode mode, int size,
                          const SinoCut *cut, SinoError *error) {
  SinoConeTask task;
  size_t count = (size_t)run->wedges.directions * (size_t)run->wedges.half_turns;
  if (!make_task(cone, count, mode, size, cut, &task, error))
    return false;
  SinoWedgeRun within_turn = *run;
  within_turn.helix.first_rad = remainder(run->helix.first_rad, 2 * SINO_PI);
  cone->ops->run_wedges(cone->queue, &task, &within_turn);
  return sino_queue_check(cone->queue, error);
}
