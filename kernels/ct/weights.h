/* How much each view, and each of its rays, counts in a filtered backprojection. */
#pragma once

#include "device/error.h"

#include <math.h>

SINO_BEGIN_DECLS

/* Writes the weights of a parallel beam's views. They add up to π, so grey levels depend neither on
 * the arc nor on lost views.
 *
 * Angles may be uneven, in any order and over any number of turns. Views of the same direction, or
 * of opposite ones, share its weight. A missing wedge is spread over the views
 * within its own width of it. */
bool sino_parallel_weights(const double *angles_rad, size_t count, double *weights,
                           SinoError *error);

/* A range of directions that has no views. Its width is 0 if there is none. */
typedef struct {
  double start_rad, width_rad;
} SinoGap;

/* The widest missing wedge, among angles that repeat after `period_rad`. */
bool sino_widest_wedge(const double *angles_rad, size_t count, double period_rad, SinoGap *wedge,
                       SinoError *error);

/* A detector that reaches further on one side of the axis. Lengths are in its pixels. */
typedef struct {
  float wide_side; /* 1 or -1; 0 if neither is wider */
  float narrow, fade;
} SinoOverlap;

/* `left` and `right` are the distances from the axis to the outermost pixels. */
SinoOverlap sino_overlap(double left, double right);

enum { SINO_MAX_ARCS = 8 };

/* A ray that is measured twice in a turn is shared between the two. Each one's claim fades towards
 * the ends of the arc, as in Parker's weights, and towards the detector's narrow edge. */
typedef struct {
  int arc_count; /* 0 for a full turn */
  float arc_starts_rad[SINO_MAX_ARCS], arc_lengths_rad[SINO_MAX_ARCS], fade_rad;
  SinoOverlap overlap;
} SinoRedundancy;

/* The same for rays that are shared so. It finds the arcs, and leaves the overlap as it is.
 * A turn whose wedges are under `bridged_rad` counts as full, and they are spread as above. */
bool sino_turn_weights(const double *angles_rad, size_t count, double bridged_rad, double *weights,
                       SinoRedundancy *redundancy, SinoError *error);

/* The angle that the arcs cover. */
double sino_covered_rad(const SinoRedundancy *redundancy);

/* Rises smoothly from 0 to 1, as `x` does. */
SINO_INLINE float sino_ease(float x) {
  x = SINO_MIN(SINO_MAX(x, 0.0f), 1.0f);
  return x * x * (3 - 2 * x);
}

/* Of the pixel at `offset` from the axis. */
SINO_INLINE float sino_overlap_claim(SinoOverlap overlap, float offset) {
  return overlap.wide_side == 0
             ? 1
             : sino_ease((overlap.wide_side * offset + overlap.narrow) / overlap.fade);
}

SINO_INLINE float sino_arc_claim(const SinoRedundancy *redundancy, float angle_rad) {
  const float turn = (float)(2 * SINO_PI);
  float claim = redundancy->arc_count ? 0 : 1;
  for (int arc = 0; arc < redundancy->arc_count; arc++) {
    float into = angle_rad - redundancy->arc_starts_rad[arc];
    into -= turn * floorf(into / turn);
    claim +=
        sino_ease(SINO_MIN(into, redundancy->arc_lengths_rad[arc] - into) / redundancy->fade_rad);
  }
  return claim;
}

/* The share of the ray that leaves the source at `fan_rad` from the central one. */
SINO_INLINE float sino_ray_share(const SinoRedundancy *redundancy, float angle_rad, float fan_rad,
                                 float offset) {
  const float least = 1e-6f; /* a ray that has no twin counts in full */
  float own = (sino_arc_claim(redundancy, angle_rad) + least * least) *
              (sino_overlap_claim(redundancy->overlap, offset) + least);
  float twin = sino_arc_claim(redundancy, angle_rad + (float)SINO_PI - 2 * fan_rad) *
               (sino_overlap_claim(redundancy->overlap, -offset) + least);
  return own / (own + twin);
}

SINO_END_DECLS
