/* Whether one defect is only a part of another, or a streak that it casts. */
#include "ct/detect.h"

#include <math.h>

static const double FAINT_CONTRAST = 0.4;

double sino_defect_distance(const SinoDefect *a, const SinoDefect *b) {
  double squares = 0;
  for (int axis = 0; axis < 3; axis++)
    squares += (a->voxel[axis] - b->voxel[axis]) * (a->voxel[axis] - b->voxel[axis]);
  return sqrt(squares);
}

/* Streaks keep to the slices of what casts them, and fade with distance. Those of a change are
 * strong, since only some of a window's views have seen it. Its flanks, which have the other sign,
 * may even outdo it. */
static bool may_be_streak(const SinoDefect *strong, const SinoDefect *weak, double distance) {
  bool is_faint = fabs(weak->difference) < FAINT_CONTRAST * weak->material;
  double share = strong->kind == SINO_DEFECT_CHANGE ? 2.5 : is_faint ? 0.6 : 0.2;
  bool is_flank = strong->kind == SINO_DEFECT_CHANGE && weak->kind != SINO_DEFECT_CHANGE;
  if (is_flank && (!is_faint || strong->difference * weak->difference > 0))
    return false;
  double cast = share * strong->diameter_voxels / 2 / fmax(distance, 1);
  return fabs(weak->difference) < fmin(cast, is_flank ? 1.5 : 0.8) * fabs(strong->difference);
}

bool sino_defect_explains(const SinoDefect *strong, const SinoDefect *weak) {
  double touching = (strong->diameter_voxels + weak->diameter_voxels) / 2;
  if (fabs(strong->voxel[0] - weak->voxel[0]) > touching + 1)
    return false;
  double distance = sino_defect_distance(strong, weak);
  double apart = weak->kind == SINO_DEFECT_CHANGE ? touching + 2 : fmax(0.6 * touching, 1.5);
  return (strong->kind == weak->kind && distance < apart) || may_be_streak(strong, weak, distance);
}
