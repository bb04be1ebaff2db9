/* What the two backends of cone.h share. */
#pragma once

#include "ct/cone.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

typedef struct {
  void *store;
  SinoConeShape shape;
  float last_row, last_column;
  SinoCut cut;
  float middle; /* the axis's row and column in the grid */
  SinoConeMode mode;
  const SinoSight *sights;
  int count;
} SinoConeTask;

typedef struct {
  void *(*create)(SinoQueue *queue, const SinoConeShape *shape, SinoError *error);
  void (*destroy)(SinoQueue *queue, void *store);
  void (*load)(SinoQueue *queue, void *store, const SinoConeShape *shape, size_t first_layer,
               const SinoFiltered *views);
  void (*run)(SinoQueue *queue, const SinoConeTask *task);
  void (*run_wedges)(SinoQueue *queue, const SinoConeTask *task, const SinoWedgeRun *run);
} SinoConeOps;

extern const SinoConeOps sino_cone_cpu, sino_cone_cuda;

/* Where a voxel falls within a layer, and how much it counts there. */
typedef struct {
  float row, column, weight;
} SinoSpot;

SINO_INLINE SinoSpot sino_spot_within(const SinoConeTask *task, float row, float column,
                                      float weight) {
  SinoSpot spot = {SINO_MIN(SINO_MAX(row, 0.0f), task->last_row),
                   SINO_MIN(SINO_MAX(column, 0.0f), task->last_column), weight};
  return spot;
}

SINO_INLINE float sino_sight_row(const float *row, float x, float y, float slice) {
  return row[0] * x + row[1] * y + row[3] + row[2] * slice;
}

/* A voxel that is nearly at the source, or behind it, is not seen. */
#define SINO_NEAREST_DEPTH 0.05f

/* Without the view's own weight. */
SINO_INLINE SinoSpot sino_spot(const SinoConeTask *task, const SinoSight *sight, bool relaxes,
                               float x, float y, float slice) {
  const float nearest = SINO_NEAREST_DEPTH;
  float depth = sino_sight_row(sight->depth, x, y, slice);
  float scale = sino_reciprocal(SINO_MAX(depth, nearest));
  float row = sino_sight_row(sight->row, x, y, slice) * scale;
  float column = sino_sight_row(sight->column, x, y, slice) * scale;
  SinoSpot spot = sino_spot_within(task, row, column, depth > nearest ? scale * scale : 0);
  if (relaxes)
    spot.weight =
        SINO_MAX(fabsf(row - spot.row), fabsf(column - spot.column)) < sight->margin * scale &&
                depth > nearest
            ? 1
            : 0;
  return spot;
}

SINO_INLINE float sino_relaxed(float old, float sum, float seen) {
  return SINO_MAX(old + sum * sino_reciprocal(SINO_MAX(seen, 1.0f)), 0.0f);
}

SINO_INLINE void sino_cone_finish(const SinoConeTask *task, float *voxel, float sum, float seen) {
  if (task->mode == SINO_CONE_RELAX)
    *voxel = sino_relaxed(*voxel, sum, seen);
  else
    *voxel = task->mode == SINO_CONE_ADD ? *voxel + sum : sum;
}

/* A line of voxels along z, as one direction's even half turns see it. The odd ones see it from the
 * other side. */
typedef struct {
  float offset, fan_rad;
  float even_rows, odd_rows; /* for each pixel of z */
} SinoPlumb;

SINO_INLINE SinoPlumb sino_plumb(const SinoWedgeRun *run, float x, float y, float cosine,
                                 float sine) {
  float radius = run->helix.radius, offset = run->voxel * (x * cosine + y * sine);
  float ahead = run->voxel * (y * cosine - x * sine) / radius;
  float fan_sine = SINO_MIN(SINO_MAX(offset / radius, -0.9f), 0.9f);
  float fan_cosine = sqrtf(1 - fan_sine * fan_sine), rows = run->helix.rows_per_pixel / fan_cosine;
  SinoPlumb plumb = {offset, asinf(fan_sine), rows / SINO_MAX(fan_cosine + ahead, 0.05f),
                     rows / SINO_MAX(fan_cosine - ahead, 0.05f)};
  return plumb;
}

/* Rows count less towards the detector's edges, and so does what an offset detector missed. None
 * counts for nothing, so that a voxel always has a value. `claim` is the wedge's own. */
SINO_INLINE SinoSpot sino_wedge_spot(const SinoConeTask *task, const SinoWedgeRun *run,
                                     SinoPlumb plumb, int direction, int half_turn, float claim,
                                     float z) {
  const SinoHelix *helix = &run->helix;
  const float fading_rows = 0.4f, step_rad = (float)SINO_PI / (float)helix->directions;
  float side = half_turn % 2 ? -1 : 1, half = 0.5f * (float)helix->rows;
  float angle_rad = step_rad * (float)(direction + half_turn * helix->directions);
  float row =
      helix->level_row + (z - helix->first_z - helix->feed * (angle_rad + side * plumb.fan_rad)) *
                             (side < 0 ? plumb.odd_rows : plumb.even_rows);
  float outward = fabsf(row + 0.5f - half) / half, square = outward * outward;

  float weight = (sino_ease((1 - outward) / fading_rows) + 1e-5f / (1 + square * square)) * claim *
                 (sino_overlap_claim(helix->overlap, side * plumb.offset) + 1e-2f);
  return sino_spot_within(task, row, helix->center + side * plumb.offset - (float)run->first_column,
                          weight);
}

/* Of one of the run's directions, within those that are loaded. */
SINO_INLINE void sino_loaded_half_turns(const SinoWedgeRun *run, int direction, float z, int *first,
                                        int *last) {
  sino_half_turns(&run->helix, direction, z, first, last);
  *first = SINO_MAX(*first, run->wedges.half_turn);
  *last = SINO_MIN(*last, run->wedges.half_turn + run->wedges.half_turns - 1);
}

SINO_INLINE int sino_wedge_layer(const SinoWedgeRun *run, int direction, int half_turn) {
  return (direction - run->wedges.direction) * run->wedges.half_turns + half_turn -
         run->wedges.half_turn;
}

SINO_INLINE float sino_direction_rad(const SinoWedgeRun *run, int direction) {
  return (float)run->helix.first_rad +
         (float)SINO_PI * (float)direction / (float)run->helix.directions;
}

SINO_END_DECLS
