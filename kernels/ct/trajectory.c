/* Recognises a circle or a helix in a list of poses. */
#include "ct/geometry.h"

#include <math.h>
#include <stdlib.h>

#define RADIUS_SLACK 0.05

static double length_of(SinoVector vector) {
  return sqrt(sino_dot(vector, vector));
}

static SinoVector level_point(const SinoPose *pose, bool is_parallel) {
  return (SinoVector){0, 0, is_parallel ? 0 : pose->source.z};
}

static bool makes_sense(const SinoPose *pose, bool is_parallel) {
  double row = NAN, column = NAN;
  SinoProjection projection = sino_projection(pose, is_parallel);
  double depth = sino_project(&projection, level_point(pose, is_parallel), &row, &column);
  return depth > 0 && fabs(row) < 1e7 && fabs(column) < 1e7 &&
         hypot(pose->source.x, pose->source.y) > 0;
}

static void describe_first(SinoScanner *scanner, const SinoPose *pose) {
  bool is_parallel = scanner->kind == SINO_BEAM_PARALLEL;
  SinoProjection projection = sino_projection(pose, is_parallel);
  double depth = sino_project(&projection, level_point(pose, is_parallel), &scanner->center_row,
                              &scanner->center);
  scanner->pixel = length_of(pose->across);
  scanner->source_axis = is_parallel ? NAN : hypot(pose->source.x, pose->source.y);
  scanner->source_detector = scanner->source_axis / depth;
  scanner->tilt_rad = scanner->feed_per_rad = scanner->level_angle_rad = 0;
}

static int by_height(const void *a, const void *b) {
  double left = (*(SinoShot *const *)a)->pose.source.z,
         right = (*(SinoShot *const *)b)->pose.source.z;
  return (left > right) - (left < right);
}

/* Whether the sources lie on one helix, to within `slack`. Their angles then run on along it. */
static bool fit_helix(SinoScanner *scanner, SinoShot *shots, size_t count, double slack) {
  SinoShot **order = malloc(count * sizeof(SinoShot *));
  if (!order)
    return false;
  for (size_t i = 0; i < count; i++)
    order[i] = &shots[i];
  qsort(order, count, sizeof(SinoShot *), by_height);
  for (size_t i = 1; i < count; i++)
    order[i]->angle_rad = order[i - 1]->angle_rad +
                          remainder(order[i]->angle_rad - order[i - 1]->angle_rad, 2 * SINO_PI);
  const SinoShot *low = order[0], *high = order[count - 1];
  free(order);

  double feed = (high->pose.source.z - low->pose.source.z) / (high->angle_rad - low->angle_rad);
  double level = low->angle_rad - low->pose.source.z / feed;
  for (const SinoShot *shot = shots; shot < shots + count; shot++)
    if (!(fabs(feed * (shot->angle_rad - level) - shot->pose.source.z) <= slack &&
          fabs(hypot(shot->pose.source.x, shot->pose.source.y) - scanner->source_axis) <=
              10 * slack))
      return false;
  scanner->kind = SINO_BEAM_HELICAL;
  scanner->feed_per_rad = feed;
  scanner->level_angle_rad = level;
  return true;
}

/* A parallel beam is the same from either end, and ASTRA gives the other one. */
static void face_the_detector(SinoPose *pose) {
  if (sino_cross(pose->across, pose->source).z < 0)
    pose->source = sino_scaled(-1, pose->source);
}

static void set_angles(SinoShot *shots, size_t count, bool is_parallel) {
  for (size_t i = 0; i < count; i++) {
    SinoVector source = shots[i].pose.source;
    double angle = is_parallel ? atan2(-source.x, source.y) : atan2(source.x, -source.y);
    double before = i ? shots[i - 1].angle_rad : 0;
    shots[i].angle_rad = before + remainder(angle - before, 2 * SINO_PI);
  }
}

size_t sino_scanner_from_poses(SinoScanner *scanner, SinoShot *shots, size_t count) {
  bool is_parallel = scanner->kind == SINO_BEAM_PARALLEL;
  double low = INFINITY, high = -INFINITY, steepest = 0, nearest = INFINITY, furthest = 0;
  for (size_t i = 0; i < count; i++) {
    if (is_parallel)
      face_the_detector(&shots[i].pose);
    SinoVector source = shots[i].pose.source;
    if (!makes_sense(&shots[i].pose, is_parallel))
      return i;
    nearest = fmin(nearest, hypot(source.x, source.y));
    furthest = fmax(furthest, hypot(source.x, source.y));
    low = fmin(low, source.z), high = fmax(high, source.z);
    steepest = fmax(steepest, fabs(source.z) / length_of(source));
  }
  if (!count)
    return 0;
  set_angles(shots, count, is_parallel);
  scanner->has_poses = true;
  describe_first(scanner, &shots[0].pose);

  /* A source that wobbles a little still draws a circle. */
  double pixel = sino_axis_pixel(scanner);
  if (is_parallel)
    scanner->is_irregular = steepest * scanner->columns > 1;
  else if (high - low > pixel * fmax(0.1 * scanner->rows, 1))
    scanner->is_irregular = !fit_helix(scanner, shots, count, 0.5 * pixel);
  else
    scanner->is_irregular = furthest > (1 + RADIUS_SLACK) * nearest;
  if (scanner->is_irregular) /* the search for a helix has unwound them by height */
    set_angles(shots, count, is_parallel);
  return count;
}
