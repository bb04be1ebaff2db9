#include "ct/helix.h"

/* Returns how many directions in a half turn suit the views' mean step. */
static double find_span(const SinoShot *shots, size_t count, double *low_rad, double *high_rad) {
  *low_rad = INFINITY, *high_rad = -INFINITY;
  for (const SinoShot *shot = shots; shot < shots + count; shot++)
    *low_rad = fmin(*low_rad, shot->angle_rad), *high_rad = fmax(*high_rad, shot->angle_rad);
  double step_rad = *high_rad > *low_rad ? (*high_rad - *low_rad) / (double)(count - 1) : SINO_PI;
  return fmin(fmax(round(SINO_PI / step_rad), 1), 1e6);
}

void sino_helix_fix_directions(SinoScanner *scanner, const SinoShot *shots, size_t count) {
  double high_rad = 0;
  scanner->directions = (int)find_span(shots, count, &scanner->first_direction_rad, &high_rad);
}

SinoHelix sino_helix(const SinoViews *views, const SinoUpright *upright, const SinoGrid *grid) {
  const SinoScanner *scanner = &views->scanner;
  double low_rad = 0, high_rad = 0;
  double directions = find_span(views->shots, views->count, &low_rad, &high_rad);
  if (scanner->directions) {
    directions = scanner->directions;
    low_rad -= remainder(low_rad - scanner->first_direction_rad, SINO_PI / directions);
  }
  double pixel = upright->pixel, radius = scanner->source_axis / pixel;
  double feed = scanner->feed_per_rad / pixel, rows_per_pixel = pixel / upright->row_pitch;
  double left = upright->center, right = upright->columns - 1 - left;
  double fan_rad = atan(fmax(left, right) / radius), half = floor(radius * sin(fan_rad));

  double nearer = sino_grid_reach(grid, scanner->source_axis) / scanner->source_axis;
  double bottom = (-0.5 - upright->level_row) / rows_per_pixel;
  double top = (upright->rows - 0.5 - upright->level_row) / rows_per_pixel;
  double middle = 0.5 * (bottom + top), sway = fabs(feed) * asin(nearer);
  double half_turn = 0.51 * SINO_PI * fabs(feed); /* so that some wedge always counts */
  double shrink = (1 - nearer) * cos(asin(nearer)), grow = 1 + nearer;
  return (SinoHelix){
      .first_rad = low_rad,
      .directions = (int)directions,
      .wedges = (int)floor((high_rad - low_rad) * directions / SINO_PI + 0.5) + 1,
      .radius = (float)radius,
      .feed = (float)feed,
      .first_z = (float)(feed * (low_rad - scanner->level_angle_rad) - grid->first_z / pixel),
      .fan_rad = (float)fan_rad,
      .lowest = (float)fmin(fmin(bottom * shrink, bottom * grow) - sway, middle - half_turn),
      .highest = (float)fmax(fmax(top * shrink, top * grow) + sway, middle + half_turn),
      .center = (float)half,
      .columns = 2 * (int)half + 1,
      .rows = upright->rows,
      .level_row = (float)upright->level_row,
      .rows_per_pixel = (float)rows_per_pixel,
      .overlap =
          sino_overlap(radius * sin(atan(left / radius)), radius * sin(atan(right / radius)))};
}

void sino_helix_angles(const SinoViews *views, const SinoGrid *grid, int first_slice, int slices,
                       double *low_rad, double *high_rad) {
  SinoUpright upright = sino_upright(views);
  SinoHelix helix = sino_helix(views, &upright, grid);
  double voxel = grid->voxel / upright.pixel, step_rad = SINO_PI / helix.directions,
         span_rad = step_rad * helix.wedges;
  double one = (voxel * first_slice - helix.first_z - helix.highest) / helix.feed;
  double other = (voxel * (first_slice + slices - 1) - helix.first_z - helix.lowest) / helix.feed;
  /* A wedge takes a fan's worth of views, and its missing side comes from half a turn away. */
  double margin_rad =
      2 * helix.fan_rad + (helix.overlap.wide_side != 0 ? SINO_PI : 0) + 4 * step_rad;
  /* Slices beyond the scan's ends take its last half turn. */
  *low_rad = helix.first_rad + fmin(fmin(one, other), span_rad - SINO_PI) - margin_rad;
  *high_rad = helix.first_rad + fmax(fmax(one, other), SINO_PI) + margin_rad;
}

SinoWedges sino_wedges_between(const SinoHelix *helix, float low_z, float high_z) {
  int directions = SINO_MIN(helix->directions, helix->wedges), lowest = helix->wedges, highest = 0;
  for (int corner = 0; corner < 4; corner++) {
    int first = 0, last = 0;
    sino_half_turns(helix, corner % 2 ? 0 : directions - 1, corner < 2 ? low_z : high_z, &first,
                    &last);
    lowest = SINO_MIN(lowest, first), highest = SINO_MAX(highest, last);
  }
  return (SinoWedges){0, directions, lowest, highest - lowest + 1};
}
