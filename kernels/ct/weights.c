#include "ct/weights.h"

#include <math.h>
#include <stdlib.h>

/* A gap of more than this many times the mean, and this many radians, is a missing wedge. */
#define WEDGE_GAPS 8.0
#define WEDGE_RAD 0.2

typedef struct {
  double angle_rad; /* from 0 to π */
  size_t view;
} Direction;

static int by_angle(const void *a, const void *b) {
  double left = ((const Direction *)a)->angle_rad, right = ((const Direction *)b)->angle_rad;
  return (left > right) - (left < right);
}

/* From direction i to the next, around the half turn. */
static double gap_after(const Direction *sorted, size_t count, size_t i) {
  return i + 1 < count ? sorted[i + 1].angle_rad - sorted[i].angle_rad
                       : sorted[0].angle_rad + SINO_PI - sorted[i].angle_rad;
}

static void share_gaps(const Direction *sorted, size_t count, double *weights) {
  double same_rad = 0.02 * SINO_PI / (double)count, widest = 0, distinct = 0;
  size_t start = 0; /* the direction after the widest gap */
  for (size_t i = 0; i < count; i++) {
    double gap = gap_after(sorted, count, i);
    distinct += gap > same_rad;
    if (gap > widest)
      widest = gap, start = (i + 1) % count;
  }
  double usual = distinct > 1 ? (SINO_PI - widest) / (distinct - 1) : SINO_PI;
  double wedge = fmax(WEDGE_GAPS * usual, WEDGE_RAD), before = widest > wedge ? usual : widest;

  for (size_t first = 0, end = 0; first < count; first = end) {
    double within = 0, after = 0;
    while ((after = gap_after(sorted, count, (start + end++) % count)) <= same_rad)
      within += after;
    after = after > wedge ? usual : after;
    for (size_t i = first; i < end; i++)
      weights[sorted[(start + i) % count].view] =
          (0.5 * (before + after) + within) / (double)(end - first);
    before = after;
  }
}

bool sino_parallel_weights(const double *angles_rad, size_t count, double *weights,
                           SinoError *error) {
  Direction *sorted = sino_calloc(count, sizeof *sorted, error);
  if (!sorted)
    return false;
  for (size_t i = 0; i < count; i++)
    sorted[i] = (Direction){angles_rad[i] - SINO_PI * floor(angles_rad[i] / SINO_PI), i};
  qsort(sorted, count, sizeof *sorted, by_angle);
  share_gaps(sorted, count, weights);
  free(sorted);

  double total = 0;
  for (size_t i = 0; i < count; i++)
    total += weights[i];
  for (size_t i = 0; i < count; i++)
    weights[i] *= SINO_PI / total;
  return true;
}
