/* Forward projection of a volume along any rays, by Joseph's method: a bilinear sample in each
 * plane of voxels that a ray crosses. The volume is empty beyond its sides, and continues with its
 * outer slices beyond its ends. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

enum { SINO_MAX_PROJECTED_SIDE = 16384 };

/* A view's rays, in voxels as (column, row, slice). The ray to pixel (row, column) passes through
 * the point `through[0] + column through[1] + row through[2]`, and its direction is made alike. */
typedef struct {
  float through[3][3], along[3][3];
  const SinoHalf *frame; /* what was measured, in device memory; or NULL */
} SinoFan;

SinoFan sino_fan(const SinoPose *pose, bool is_parallel, const SinoGrid *grid);

typedef struct SinoProjector SinoProjector;

/* `mirror` is from sino_find_mirror(), and must hold for every view that the plan is to make. */
SinoProjector *sino_projector_create(SinoQueue *queue, int size, int slices, SinoSymmetry mirror,
                                     SinoError *error);
void sino_projector_destroy(SinoProjector *projector);

/* An upper bound on the device memory of such a plan. It uses no workspace. */
size_t sino_projector_bytes(int size, int slices, SinoBackend backend);

/* Takes a volume in device memory, which must stay as it is while it is projected. On CUDA it is
 * copied to half floats, so its values should be of the order of 1. */
bool sino_projector_load(SinoProjector *projector, const float *volume, SinoError *error);

/* All pointers are device memory. */
typedef struct {
  const SinoFan *fans;
  int views, rows, columns;
  float scale;   /* multiplies each integral, whose unit of length is the voxel */
  float *values; /* the result, as [view][row][column] */
  /* With `squares`, the result is what each ray lacks of its frame's value, less `offsets`, over
   * its length times `scale`. The squares of those lacks, and of the values, are added to each
   * view's. */
  float (*squares)[2];
  const float *offsets;
} SinoProjectRun;

bool sino_projector_run(SinoProjector *projector, const SinoProjectRun *run, SinoError *error);

SINO_END_DECLS
