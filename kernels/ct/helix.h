/* A helical scan as the weighted filtered backprojection sees it (Stierstorfer and others, 2004).
 *
 * Fans are regrouped into wedges: rays that are parallel seen from above, each still leaning as it
 * did from its own source. Wedge n looks along first_rad + n π / directions, so every `directions`
 * wedges the same lines come again, further up. A voxel takes the mean of those that pass it,
 * weighted towards the detector's middle row.
 *
 * Lengths are in upright pixels, with z from the grid's first slice, and angles from `first_rad`.
 */
#pragma once

#include "ct/upright.h"
#include "ct/weights.h"

SINO_BEGIN_DECLS

typedef struct {
  double first_rad;
  int directions, wedges;
  float radius, feed, first_z; /* of the source: z = first_z + feed angle */
  float fan_rad;               /* half of the detector's */
  float lowest, highest;       /* a wedge sees voxels only this far above its central source */
  float center;                /* a wedge's column of the axis. It is as wide on both sides */
  int columns, rows;
  float level_row, rows_per_pixel;
  SinoOverlap overlap;
  bool has_gaps; /* runs of lost views, which the rest of these list; unused ones have no width */
  float gap_starts_rad[SINO_MAX_ARCS], gap_widths_rad[SINO_MAX_ARCS];
} SinoHelix;

/* Some wedges, as [direction][half turn]. Any that the scan lacks are not used. */
typedef struct {
  int direction, directions;
  int half_turn, half_turns;
} SinoWedges;

/* Makes any part of these views give the slices that they would all give. It needs no frames. */
void sino_helix_fix_directions(SinoScanner *scanner, const SinoShot *shots, size_t count);

SinoHelix sino_helix(const SinoViews *views, const SinoUpright *upright, const SinoGrid *grid);

/* The angles of the views that some slices need. Neither call needs frames. */
void sino_helix_angles(const SinoViews *views, const SinoGrid *grid, int first_slice, int slices,
                       double *low_rad, double *high_rad);

/* The half turns in which any direction can see a voxel from `low_z` to `high_z`. */
SinoWedges sino_wedges_between(const SinoHelix *helix, float low_z, float high_z);

/* A wedge counts less where the scan's ends or its gaps cut it short, but never for nothing. */
SINO_INLINE float sino_wedge_claim(const SinoHelix *helix, int direction, int half_turn) {
  const float step_rad = (float)SINO_PI / (float)helix->directions;
  float angle_rad = step_rad * (float)(direction + half_turn * helix->directions);
  float clear_rad = SINO_MIN(angle_rad, step_rad * (float)(helix->wedges - 1) - angle_rad);
  for (int i = 0; i < SINO_MAX_ARCS && helix->has_gaps; i++) {
    float half = 0.5f * helix->gap_widths_rad[i];
    if (half > 0)
      clear_rad = SINO_MIN(clear_rad, fabsf(angle_rad - helix->gap_starts_rad[i] - half) - half);
  }
  return sino_ease(clear_rad / helix->fan_rad - 0.5f) + 1e-3f;
}

/* The first and last half turn in which a direction can see a voxel at `z`, but not beyond those
 * that the scan has. */
SINO_INLINE void sino_half_turns(const SinoHelix *helix, int direction, float z, int *first,
                                 int *last) {
  float rise = (float)SINO_PI * helix->feed, start = (float)direction / (float)helix->directions;
  float one = (z - helix->first_z - helix->lowest) / rise - start;
  float other = (z - helix->first_z - helix->highest) / rise - start;
  int most = (helix->wedges - 1 - direction) / helix->directions;
  *first = (int)SINO_MIN(SINO_MAX(ceilf(SINO_MIN(one, other)), 0.0f), (float)most);
  *last = (int)SINO_MIN(SINO_MAX(floorf(SINO_MAX(one, other)), (float)*first), (float)most);
}

SINO_END_DECLS
