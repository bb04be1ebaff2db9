#include "ct/project_cpu.h"

#include <stdlib.h>

struct SinoProjector {
  SinoQueue *queue;
  const SinoProjectOps *ops;
  SinoProjected volume;
};

static void set_vector(float to[3], SinoVector from, double voxel) {
  to[0] = (float)(from.x / voxel), to[1] = (float)(-from.y / voxel),
  to[2] = (float)(from.z / voxel);
}

SinoFan sino_fan(const SinoPose *pose, bool is_parallel, const SinoGrid *grid) {
  /* Points near the volume keep their precision in floats, however far the source is. */
  const SinoVector middle = {0, 0, grid->first_z + 0.5 * (grid->slices - 1) * grid->voxel};
  SinoVector through[3] = {pose->corner, pose->across, pose->down}, along[3] = {pose->source};
  if (is_parallel) {
    double ahead =
        sino_dot(sino_along(middle, -1, pose->corner), along[0]) / sino_dot(along[0], along[0]);
    through[0] = sino_along(pose->corner, ahead, along[0]);
  } else {
    double row = 0, column = 0;
    SinoProjection projection = sino_projection(pose, false);
    double depth = sino_project(&projection, middle, &row, &column);
    along[0] = sino_along(pose->corner, -1, pose->source), along[1] = pose->across,
    along[2] = pose->down;
    for (int i = 0; i < 3; i++)
      through[i] = sino_along(i ? (SinoVector){0} : pose->source, depth, along[i]);
  }
  through[0] = sino_along(through[0], -1, sino_voxel_place(grid, 0, 0, 0));
  SinoFan fan = {0};
  for (int i = 0; i < 3; i++) {
    set_vector(fan.through[i], through[i], grid->voxel);
    set_vector(fan.along[i], along[i], grid->voxel);
  }
  return fan;
}

SinoProjector *sino_projector_create(SinoQueue *queue, int size, int slices, SinoSymmetry mirror,
                                     SinoError *error) {
  if (SINO_MIN(size, slices) < 1 || SINO_MAX(size, slices) > SINO_MAX_PROJECTED_SIDE) {
    sino_error_set(error, SINO_ERROR_INPUT, "a projected volume has 1 to %d voxels a side.",
                   SINO_MAX_PROJECTED_SIDE);
    return NULL;
  }
  SinoProjector *projector = sino_calloc(1, sizeof *projector, error);
  if (!projector)
    return NULL;
  *projector = (SinoProjector){queue, SINO_PICK(queue, sino_project), {size, slices, mirror}};
  projector->volume.store = projector->ops->create(queue, &projector->volume, error);
  if (projector->volume.store)
    return projector;
  free(projector);
  return NULL;
}

void sino_projector_destroy(SinoProjector *projector) {
  if (projector)
    projector->ops->destroy(projector->queue, projector->volume.store);
  free(projector);
}

size_t sino_projector_bytes(int size, int slices, SinoBackend backend) {
  /* There are two copies, and a texture's rows come in eights. */
  size_t rows = sino_round_up((size_t)slices + (size_t)slices / 4, 8);
  return backend == SINO_BACKEND_CUDA ? 2 * (size_t)size * (size_t)size * rows * sizeof(SinoHalf)
                                      : sino_project_upright_bytes(size, slices);
}

bool sino_projector_load(SinoProjector *projector, const float *volume, SinoError *error) {
  projector->volume.volume = volume;
  projector->ops->load(projector->queue, &projector->volume);
  return sino_queue_check(projector->queue, error);
}

bool sino_projector_run(SinoProjector *projector, const SinoProjectRun *run, SinoError *error) {
  if (!projector->volume.volume || run->views < 1 || run->rows < 1 || run->columns < 1)
    return SINO_REFUSE(error, "a projection needs a loaded volume, and rays.");
  projector->ops->run(projector->queue, &projector->volume, run);
  return sino_queue_check(projector->queue, error);
}
