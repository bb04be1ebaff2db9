#include "ct/upright.h"

#include <math.h>

#define ROUNDING 1e-4 /* pixels */

static bool is_parallel(const SinoViews *views) {
  return views->scanner.kind == SINO_BEAM_PARALLEL;
}

/* Without poses, all views stand alike to their upright detectors. */
static size_t distinct_views(const SinoViews *views) {
  return views->scanner.has_poses ? views->count : 1;
}

static SinoPose pose_of(const SinoViews *views, size_t view) {
  return sino_pose(&views->scanner, views->sampling, &views->shots[view]);
}

static SinoVector side_of(const SinoViews *views, size_t view) {
  return (SinoVector){cos(views->shots[view].angle_rad), sin(views->shots[view].angle_rad), 0};
}

SinoSource sino_source(const SinoViews *views, size_t view) {
  if (is_parallel(views))
    return (SinoSource){INFINITY, 0};
  SinoVector source = pose_of(views, view).source;
  return (SinoSource){hypot(source.x, source.y), source.z};
}

/* Where the ray to a frame's pixel meets the upright detector's plane. */
static SinoVector meet_upright(const SinoViews *views, size_t view, double row, double column) {
  SinoPose pose = pose_of(views, view);
  SinoVector side = side_of(views, view), ahead = {-side.y, side.x, 0};
  SinoVector pixel = sino_along(sino_along(pose.corner, column, pose.across), row, pose.down);
  SinoVector ray = is_parallel(views) ? pose.source : sino_along(pixel, -1, pose.source);
  return sino_along(pixel, -sino_dot(pixel, ahead) / sino_dot(ray, ahead), ray);
}

double sino_height_at_axis(const SinoViews *views, size_t view, double row, double column) {
  return meet_upright(views, view, row, column).z;
}

/* Lays pixels over the range from `low` to `high`, in step with a frame that has 0 at `zero`. */
static void cover(double low, double high, double zero, double most, double *place, int *count) {
  double middle = 0.5 * (low + high), half = fmin(0.5 * (high - low), most);
  double first = floor(middle - half + zero + ROUNDING);
  *place = zero - first;
  *count = (int)(ceil(middle + half + zero - ROUNDING) - first) + 1;
}

SinoUpright sino_upright(const SinoViews *views) {
  SinoSampling sampling = views->sampling;
  SinoPose pose = pose_of(views, 0);
  SinoUpright upright = {.pixel = sino_axis_pixel(&views->scanner) * sampling.bin_columns};
  upright.row_pitch =
      upright.pixel * sqrt(sino_dot(pose.down, pose.down) / sino_dot(pose.across, pose.across));

  /* A band has its whole frame's columns, as the weights follow from them and must not differ. */
  double above = (double)sampling.above / sampling.bin_rows,
         below = (double)sampling.below / sampling.bin_rows;
  double left = INFINITY, right = -INFINITY, low = INFINITY, high = -INFINITY;
  for (size_t view = 0; view < distinct_views(views); view++)
    for (int corner = 0; corner < 4; corner++) {
      double row = corner < 2 ? 0 : sampling.rows - 1,
             column = corner % 2 ? 0 : sampling.columns - 1;
      SinoVector point = meet_upright(views, view, row, column);
      double cut = corner < 2 ? -above : below;
      SinoVector outer = cut == 0 ? point : meet_upright(views, view, row + cut, column);
      double offset = sino_dot(outer, side_of(views, view)) / upright.pixel;
      double height = (point.z - sino_source(views, view).z) / upright.row_pitch;
      left = fmin(left, offset), right = fmax(right, offset);
      low = fmin(low, height), high = fmax(high, height);
    }

  double row = 0, column = 0, most = above + sampling.rows + below + sampling.columns;
  SinoProjection projection = sino_projection(&pose, is_parallel(views));
  sino_project(&projection, (SinoVector){0, 0, sino_source(views, 0).z}, &row, &column);
  cover(left, right, column, most, &upright.center, &upright.columns);
  cover(low, high, row, most, &upright.level_row, &upright.rows);
  return upright;
}

void sino_upright_map(const SinoUpright *upright, const SinoViews *views, size_t view,
                      double map[3][3]) {
  SinoPose pose = pose_of(views, view);
  SinoProjection projection = sino_projection(&pose, is_parallel(views));
  SinoVector steps[3] = {sino_scaled(upright->pixel, side_of(views, view)),
                         {0, 0, upright->row_pitch},
                         {0, 0, sino_source(views, view).z}};
  steps[2] = sino_along(steps[2], -upright->center, steps[0]);
  steps[2] = sino_along(steps[2], -upright->level_row, steps[1]);
  for (int i = 0; i < 3; i++) {
    const double *at = projection.at[i];
    for (int j = 0; j < 3; j++)
      map[i][j] = sino_dot((SinoVector){at[0], at[1], at[2]}, steps[j]) + (j == 2 ? at[3] : 0);
  }
}

double sino_grid_reach(const SinoGrid *grid, double radius) {
  return fmin(M_SQRT1_2 * (grid->size - 1) * grid->voxel, 0.7 * radius);
}

static SinoRows rows_within(double low, double high, int rows) {
  double first = fmin(fmax(floor(low + ROUNDING), 0), rows - 1);
  return (SinoRows){(int)first, (int)fmin(fmax(ceil(high - ROUNDING), first), rows - 1) + 1};
}

SinoRows sino_upright_rows(const SinoUpright *upright, const SinoViews *views, const SinoGrid *grid,
                           int first_slice, int slices) {
  double low = INFINITY, high = -INFINITY;
  if (views->scanner.kind == SINO_BEAM_HELICAL)
    return (SinoRows){0, upright->rows};
  for (size_t view = 0; view < distinct_views(views); view++) {
    SinoSource source = sino_source(views, view);
    double nearer = sino_grid_reach(grid, source.radius) / source.radius;
    for (int corner = 0; corner < 4; corner++) {
      double z = grid->first_z + (first_slice + (corner < 2 ? 0 : slices - 1)) * grid->voxel;
      double height = (z - source.z) / (corner % 2 ? 1 - nearer : 1 + nearer);
      low = fmin(low, height), high = fmax(high, height);
    }
  }
  return rows_within(upright->level_row + low / upright->row_pitch,
                     upright->level_row + high / upright->row_pitch, upright->rows);
}

SinoRows sino_frame_rows(const SinoViews *views, const SinoGrid *grid, int first_slice,
                         int slices) {
  if (views->scanner.is_irregular)
    return (SinoRows){0, views->sampling.rows};
  SinoUpright upright = sino_upright(views);
  SinoRows needed = sino_upright_rows(&upright, views, grid, first_slice, slices);
  double low = INFINITY, high = -INFINITY, map[3][3];
  for (size_t view = 0; view < distinct_views(views); view++) {
    sino_upright_map(&upright, views, view, map);
    for (int corner = 0; corner < 4; corner++) {
      double column = corner % 2 ? 0 : upright.columns - 1;
      double row = corner < 2 ? needed.first : needed.end - 1;
      double mapped = (map[1][0] * column + map[1][1] * row + map[1][2]) /
                      (map[2][0] * column + map[2][1] * row + map[2][2]);
      low = fmin(low, mapped), high = fmax(high, mapped);
    }
  }
  return rows_within(low, high, views->sampling.rows);
}
