#include "ct/geometry.h"

#include <math.h>

SinoSampling sino_sampling_whole(const SinoScanner *scanner) {
  return (SinoSampling){0, 0, scanner->rows, scanner->columns, 1, 1};
}

double sino_axis_pixel(const SinoScanner *scanner) {
  return scanner->kind == SINO_BEAM_PARALLEL
             ? scanner->pixel
             : scanner->pixel * scanner->source_axis / scanner->source_detector;
}

static SinoPose pose_at(const SinoScanner *scanner, double angle_rad) {
  const SinoVector side = {cos(angle_rad), sin(angle_rad), 0}, ahead = {-side.y, side.x, 0};
  double straight = scanner->pixel * cos(scanner->tilt_rad),
         turned = scanner->pixel * sin(scanner->tilt_rad);
  SinoVector on_axis = {0, 0, scanner->feed_per_rad * (angle_rad - scanner->level_angle_rad)};
  SinoPose pose = {.source = ahead,
                   .corner = on_axis,
                   .across = {straight * side.x, straight * side.y, turned},
                   .down = {-turned * side.x, -turned * side.y, straight}};
  if (scanner->kind != SINO_BEAM_PARALLEL) {
    pose.source = sino_along(on_axis, -scanner->source_axis, ahead);
    pose.corner = sino_along(pose.source, scanner->source_detector, ahead);
  }
  pose.corner = sino_along(pose.corner, -scanner->center, pose.across);
  pose.corner = sino_along(pose.corner, -scanner->center_row, pose.down);
  return pose;
}

SinoPose sino_pose(const SinoScanner *scanner, SinoSampling sampling, const SinoShot *shot) {
  SinoPose pose = scanner->has_poses ? shot->pose : pose_at(scanner, shot->angle_rad);
  pose.corner =
      sino_along(pose.corner, sampling.left + 0.5 * (sampling.bin_columns - 1), pose.across);
  pose.corner = sino_along(pose.corner, sampling.top + 0.5 * (sampling.bin_rows - 1), pose.down);
  pose.across = sino_scaled(sampling.bin_columns, pose.across);
  pose.down = sino_scaled(sampling.bin_rows, pose.down);
  return pose;
}

SinoProjection sino_projection(const SinoPose *pose, bool is_parallel) {
  SinoVector origin = is_parallel ? pose->corner : pose->source;
  SinoVector ray = is_parallel ? pose->source : sino_along(pose->corner, -1, pose->source);
  const SinoVector duals[3] = {sino_cross(pose->down, ray), sino_cross(ray, pose->across),
                               sino_cross(pose->across, pose->down)};
  SinoProjection projection = {.at[2][3] = 1};
  for (int i = 0; i < (is_parallel ? 2 : 3); i++) {
    SinoVector dual = sino_scaled(1 / sino_dot(ray, duals[2]), duals[i]);
    memcpy(projection.at[i], (double[]){dual.x, dual.y, dual.z, -sino_dot(dual, origin)},
           sizeof projection.at[i]);
  }
  return projection;
}

double sino_project(const SinoProjection *projection, SinoVector point, double *row,
                    double *column) {
  double result[3];
  for (int i = 0; i < 3; i++) {
    const double *at = projection->at[i];
    result[i] = at[0] * point.x + at[1] * point.y + at[2] * point.z + at[3];
  }
  *column = result[0] / result[2];
  *row = result[1] / result[2];
  return result[2];
}

void sino_reach(const SinoScanner *scanner, SinoSampling sampling, double *narrow, double *wide) {
  double left = scanner->center - sampling.left + 0.5,
         right = sampling.columns * sampling.bin_columns - left;
  double sides[] = {fmax(fmin(left, right), 0), fmax(left, right)};
  for (size_t i = 0; i < SINO_COUNT(sides); i++) {
    sides[i] *= sino_axis_pixel(scanner);
    if (scanner->kind != SINO_BEAM_PARALLEL)
      sides[i] *= scanner->source_axis / hypot(scanner->source_axis, sides[i]);
  }
  *narrow = sides[0];
  *wide = sides[1];
}
