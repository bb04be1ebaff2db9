#include "ct/weights.h"

#include <stdlib.h>

/* A gap of more than this many times the usual one, and this many radians, is a missing wedge. */
#define WEDGE_GAPS 8.0
#define WEDGE_RAD 0.2

/* A detector whose sides differ by less than this many pixels is centred. */
#define CENTRED_PIXELS 4.0

typedef struct {
  double angle_rad; /* within the period */
  size_t view;
} Direction;

typedef struct {
  Direction *sorted;
  size_t count;
  double period_rad;
  double same_rad, usual_rad, wedge_rad; /* the gaps of twins, of neighbours, and of a wedge */
  size_t start;                          /* the direction after the widest gap */
} Circle;

static int by_angle(const void *a, const void *b) {
  double left = ((const Direction *)a)->angle_rad, right = ((const Direction *)b)->angle_rad;
  return (left > right) - (left < right);
}

/* From direction i to the next. */
static double gap_after(const Circle *circle, size_t i) {
  i %= circle->count;
  return circle->sorted[(i + 1) % circle->count].angle_rad - circle->sorted[i].angle_rad +
         (i + 1 < circle->count ? 0 : circle->period_rad);
}

static bool make_circle(Circle *circle, const double *angles_rad, size_t count, double period_rad,
                        SinoError *error) {
  *circle = (Circle){.sorted = sino_calloc(count, sizeof(Direction), error),
                     .count = count,
                     .period_rad = period_rad,
                     .same_rad = 0.02 * period_rad / (double)count};
  if (!circle->sorted)
    return false;
  for (size_t i = 0; i < count; i++)
    circle->sorted[i] =
        (Direction){angles_rad[i] - period_rad * floor(angles_rad[i] / period_rad), i};
  qsort(circle->sorted, count, sizeof(Direction), by_angle);

  double widest = 0, distinct = 0;
  for (size_t i = 0; i < count; i++) {
    double gap = gap_after(circle, i);
    distinct += gap > circle->same_rad;
    if (gap > widest)
      widest = gap, circle->start = (i + 1) % count;
  }
  double usual = distinct > 1 ? (period_rad - widest) / (distinct - 1) : period_rad;
  circle->usual_rad = usual;
  /* Among few views, a quarter turn is a wedge sooner. */
  circle->wedge_rad = fmax(fmin(WEDGE_GAPS * usual, fmax(2.5 * usual, 0.5 * SINO_PI)), WEDGE_RAD);
  return true;
}

static double gap_to_share(const Circle *circle, double gap_rad) {
  return gap_rad > circle->wedge_rad ? circle->usual_rad : gap_rad;
}

static void share_gaps(const Circle *circle, double *weights) {
  size_t count = circle->count, start = circle->start;
  double before = gap_to_share(circle, gap_after(circle, start + count - 1));
  for (size_t first = 0, end = 0; first < count; first = end) {
    double within = 0, after = 0;
    while ((after = gap_after(circle, start + end++)) <= circle->same_rad)
      within += after;
    after = gap_to_share(circle, after);
    for (size_t i = first; i < end; i++)
      weights[circle->sorted[(start + i) % count].view] =
          (0.5 * (before + after) + within) / (double)(end - first);
    before = after;
  }
}

/* The nearest views are the likest. One view alone would draw a streak. */
static void spread_wedge(const Circle *circle, size_t before, double *weights) {
  double width_rad = gap_after(circle, before), start_rad = circle->sorted[before].angle_rad,
         total = 0;
  for (int spreads = 0; spreads < 2; spreads++)
    for (const Direction *each = circle->sorted; each < circle->sorted + circle->count; each++) {
      double short_rad =
          start_rad - each->angle_rad + (each->angle_rad > start_rad ? circle->period_rad : 0);
      double past_rad = circle->period_rad - width_rad - short_rad;
      double claim =
          weights[each->view] * (fmax(width_rad - short_rad, 0) + fmax(width_rad - past_rad, 0));
      if (spreads)
        weights[each->view] += (width_rad - circle->usual_rad) * claim / total;
      else
        total += claim;
    }
}

static void spread_wedges(const Circle *circle, double *weights) {
  for (size_t i = 0; i < circle->count; i++)
    if (gap_after(circle, i) > circle->wedge_rad)
      spread_wedge(circle, i, weights);
}

static SinoGap widest_wedge(const Circle *circle) {
  size_t before = (circle->start + circle->count - 1) % circle->count;
  double width_rad = gap_after(circle, before);
  return (SinoGap){circle->sorted[before].angle_rad, width_rad > circle->wedge_rad ? width_rad : 0};
}

bool sino_widest_wedge(const double *angles_rad, size_t count, double period_rad, SinoGap *wedge,
                       SinoError *error) {
  Circle circle;
  if (!make_circle(&circle, angles_rad, count, period_rad, error))
    return false;
  *wedge = widest_wedge(&circle);
  free(circle.sorted);
  return true;
}

bool sino_parallel_weights(const double *angles_rad, size_t count, double *weights,
                           SinoError *error) {
  Circle circle;
  if (!make_circle(&circle, angles_rad, count, SINO_PI, error))
    return false;
  share_gaps(&circle, weights);
  spread_wedges(&circle, weights);
  free(circle.sorted);

  double total = 0;
  for (size_t i = 0; i < count; i++)
    total += weights[i];
  for (size_t i = 0; i < count; i++)
    weights[i] *= SINO_PI / total;
  return true;
}

SinoOverlap sino_overlap(double left, double right) {
  double narrow = fmax(fmin(left, right), 0.5), excess = fabs(right - left);
  if (excess < CENTRED_PIXELS)
    return (SinoOverlap){0};
  return (SinoOverlap){right > left ? 1 : -1, (float)narrow,
                       (float)fmin(2 * narrow, fmax(2 * excess, 32))};
}

/* Each reaches half a step beyond its outermost views. Too many to list count as a full turn. */
static void find_arcs(const Circle *circle, SinoRedundancy *redundancy) {
  double length_rad = 0;
  for (size_t i = circle->start; i < circle->start + circle->count; i++) {
    double gap = gap_after(circle, i);
    length_rad += gap_to_share(circle, gap);
    if (gap <= circle->wedge_rad)
      continue;
    int arc = redundancy->arc_count++;
    if (arc == SINO_MAX_ARCS) {
      redundancy->arc_count = 0;
      return;
    }
    double end_rad = circle->sorted[i % circle->count].angle_rad + 0.5 * circle->usual_rad;
    redundancy->arc_starts_rad[arc] = (float)(end_rad - length_rad);
    redundancy->arc_lengths_rad[arc] = (float)length_rad;
    length_rad = 0;
  }
}

double sino_covered_rad(const SinoRedundancy *redundancy) {
  double covered_rad = redundancy->arc_count ? 0 : 2 * SINO_PI;
  for (int arc = 0; arc < redundancy->arc_count; arc++)
    covered_rad += redundancy->arc_lengths_rad[arc];
  return covered_rad;
}

bool sino_turn_weights(const double *angles_rad, size_t count, double bridged_rad, double *weights,
                       SinoRedundancy *redundancy, SinoError *error) {
  Circle circle;
  if (!make_circle(&circle, angles_rad, count, 2 * SINO_PI, error))
    return false;
  share_gaps(&circle, weights);
  redundancy->arc_count = 0;
  if (widest_wedge(&circle).width_rad >= bridged_rad)
    find_arcs(&circle, redundancy);
  if (!redundancy->arc_count)
    spread_wedges(&circle, weights);
  redundancy->fade_rad = (float)fmin(fmax(sino_covered_rad(redundancy) - SINO_PI, 0.15), 0.7);

  double total = 0;
  for (const Direction *each = circle.sorted; each < circle.sorted + count; each++)
    total += weights[each->view] * sino_ray_share(redundancy, (float)each->angle_rad, 0, 0);
  for (size_t i = 0; i < count; i++)
    weights[i] *= SINO_PI / total;
  free(circle.sorted);
  return true;
}
