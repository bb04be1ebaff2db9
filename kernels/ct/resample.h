/* Fills the filter's lines from frames: resampled to the upright detector, weighted, and continued
 * with their edge values, since samples often overfill the detector. Private to fbp.c. */
#pragma once

#include "ct/filter.h"
#include "ct/helix.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

typedef struct {
  const SinoHalf *frame;
  float map[3][3]; /* see sino_upright_map() */
  float angle_rad; /* within a turn; or on a helix, from its first view */
  float curvature; /* one over the source's distance in upright pixels */
  bool is_shift;   /* the map only adds whole pixels */
} SinoFrameView;

typedef struct {
  const SinoFrameView *views; /* device memory. On a helix they are in order of angle */
  int view_count;
  const float *offsets;
  int frame_rows, frame_columns;
  int columns; /* this and the next three are of the upright detector */
  float center, level_row, row_pitch;
  bool shares_rays;
  SinoRedundancy redundancy;
  SinoHelix helix; /* all zeros for a circle */
  SinoWedges wedges;

  int first_view, count; /* to fill now. On a helix they count through `wedges` */
  int first_row, rows;
  SinoLines lines; /* as [view][row] */
} SinoResample;

typedef struct {
  void (*run)(SinoQueue *queue, const SinoResample *task);
} SinoResampleOps;

extern const SinoResampleOps sino_resample_cpu, sino_resample_cuda;

SINO_INLINE float sino_clamp(float value, float low, float high) {
  return SINO_MIN(SINO_MAX(value, low), high);
}

SINO_INLINE float sino_frame_pixel(const SinoResample *task, const SinoHalf *frame, int row,
                                   int column) {
  size_t pixel = (size_t)row * (size_t)task->frame_columns + (size_t)column;
  return sino_half_value(frame[pixel]) - (task->offsets ? task->offsets[pixel] : 0);
}

/* A frame's value at a place on the upright detector. */
SINO_INLINE float sino_upright_value(const SinoResample *task, const SinoFrameView *view, float row,
                                     float column) {
  const float(*map)[3] = view->map;
  float scale = 1 / (map[2][0] * column + map[2][1] * row + map[2][2]);
  float x = sino_clamp((map[0][0] * column + map[0][1] * row + map[0][2]) * scale, 0,
                       (float)(task->frame_columns - 1));
  float y = sino_clamp((map[1][0] * column + map[1][1] * row + map[1][2]) * scale, 0,
                       (float)(task->frame_rows - 1));
  int left = (int)x, top = (int)y;
  x -= (float)left, y -= (float)top;
  float above = sino_frame_pixel(task, view->frame, top, left);
  if (x > 0)
    above += x * (sino_frame_pixel(task, view->frame, top, left + 1) - above);
  if (!(y > 0))
    return above;
  float below = sino_frame_pixel(task, view->frame, top + 1, left);
  if (x > 0)
    below += x * (sino_frame_pixel(task, view->frame, top + 1, left + 1) - below);
  return above + y * (below - above);
}

SINO_INLINE float *sino_line_at(const SinoResample *task, int view, int row) {
  return task->lines.values + ((size_t)view * (size_t)task->rows + (size_t)row) * task->lines.pitch;
}

SINO_INLINE float sino_column_share(const SinoResample *task, const SinoFrameView *view,
                                    int index) {
  float offset = (float)(index - task->lines.lead) - task->center;
  return task->shares_rays ? sino_ray_share(&task->redundancy, view->angle_rad,
                                            atanf(offset * view->curvature), offset)
                           : 1;
}

/* The cosine of a ray's angle to the central one. */
SINO_INLINE float sino_obliquity(const SinoResample *task, const SinoFrameView *view, float row,
                                 float column) {
  float across = (column - task->center) * view->curvature;
  float up = (row - task->level_row) * task->row_pitch * view->curvature;
  return 1 / sqrtf(1 + across * across + up * up);
}

/* Fills place `index` of some of a view's lines. */
SINO_INLINE void sino_resample_fan(const SinoResample *task, int view, int index, int first_row,
                                   int end_row) {
  const SinoFrameView frame = task->views[task->first_view + view];
  float share = sino_column_share(task, &frame, index);
  float column = sino_clamp((float)(index - task->lines.lead), 0, (float)(task->columns - 1));
  for (int i = first_row; i < end_row; i++) {
    float row = (float)(task->first_row + i);
    sino_line_at(task, view, i)[index] = share * sino_obliquity(task, &frame, row, column) *
                                         sino_upright_value(task, &frame, row, column);
  }
}

/* A column of rays from one point of the helix, between the two views that are nearest to it. */
typedef struct {
  const SinoFrameView *before, *after;
  float part, column;
  bool is_scanned;
} SinoRays;

SINO_INLINE SinoRays sino_rays_at(const SinoResample *task, float angle_rad, float column) {
  int low = 0, high = task->view_count - 1;
  while (high - low > 1) {
    int middle = (low + high) / 2;
    if (task->views[middle].angle_rad <= angle_rad)
      low = middle;
    else
      high = middle;
  }
  float start = task->views[low].angle_rad, gap = task->views[high].angle_rad - start;
  float part = gap > 0 ? (angle_rad - start) / gap : 0;
  /* Short of a whole step beyond the ends, where rounding would decide for the axis's column. */
  SinoRays rays = {task->views + low, task->views + high, sino_clamp(part, 0, 1), column,
                   part > -0.9f && part < 1.9f};
  return rays;
}

SINO_INLINE float sino_rays_value(const SinoResample *task, const SinoRays *rays, float row) {
  float before = sino_upright_value(task, rays->before, row, rays->column);
  return before + rays->part * (sino_upright_value(task, rays->after, row, rays->column) - before);
}

/* The same for a wedge. What an offset detector misses is taken from the opposite rays. */
SINO_INLINE void sino_resample_wedge(const SinoResample *task, int view, int index, int first_row,
                                     int end_row) {
  const SinoHelix *helix = &task->helix;
  const float pi = (float)SINO_PI, middle_row = 0.5f * (float)(helix->rows - 1);
  int layer = task->first_view + view, half_turns = task->wedges.half_turns;
  int direction = task->wedges.direction + layer / half_turns;
  float offset =
      sino_clamp((float)(index - task->lines.lead) - helix->center, -helix->center, helix->center);
  float fan_rad = asinf(offset / helix->radius), cosine = cosf(fan_rad);
  float angle_rad = fan_rad + pi * ((float)(task->wedges.half_turn + layer % half_turns) +
                                    (float)direction / (float)helix->directions);
  SinoRays own = sino_rays_at(task, angle_rad, task->center + offset / cosine),
           twins[2] = {own, own};
  float claim = sino_overlap_claim(helix->overlap, offset), shifts[2] = {0, 0};
  for (int side = 0; side < 2 && claim < 1; side++) {
    float turn_rad = (side ? pi : -pi) - 2 * fan_rad;
    twins[side] = sino_rays_at(task, angle_rad + turn_rad, task->center - offset / cosine);
    shifts[side] = -helix->feed * turn_rad * helix->rows_per_pixel / (cosine * cosine);
  }
  for (int i = first_row; i < end_row; i++) {
    float row = (float)i, value = sino_rays_value(task, &own, row);
    bool later = twins[0].is_scanned == twins[1].is_scanned
                     ? fabsf(row + shifts[1] - middle_row) < fabsf(row + shifts[0] - middle_row)
                     : twins[1].is_scanned;
    if (claim < 1)
      value += (1 - claim) * (sino_rays_value(task, later ? &twins[1] : &twins[0],
                                              row + (later ? shifts[1] : shifts[0])) -
                              value);
    float slope = (row - helix->level_row) * cosine / (helix->rows_per_pixel * helix->radius);
    sino_line_at(task, view, i)[index] = value / sqrtf(1 + slope * slope);
  }
}

SINO_END_DECLS
