#include "ct/subsets.h"

#include <stdlib.h>

enum { FEWEST_VIEWS = 4, USUAL_SUBSETS = 32, MOST_VIEWS = 64 };

typedef struct {
  double key;
  size_t view;
} Entry;

static int by_key(const void *a, const void *b) {
  const Entry *left = a, *right = b;
  if (left->key == right->key)
    return (left->view > right->view) - (left->view < right->view);
  return left->key < right->key ? -1 : 1;
}

static size_t subset_count(size_t views) {
  return SINO_MAX(SINO_MIN(views / FEWEST_VIEWS, USUAL_SUBSETS), sino_divide_up(views, MOST_VIEWS));
}

size_t sino_largest_subset(size_t max_views) {
  size_t usual = sino_round_up(sino_divide_up(max_views, USUAL_SUBSETS), 4);
  return SINO_MIN(SINO_MAX(usual, 2 * (size_t)FEWEST_VIEWS), MOST_VIEWS);
}

void sino_heights_passed(const SinoViews *views, size_t view, double radius, double *low,
                         double *high) {
  SinoPose pose = sino_pose(&views->scanner, views->sampling, &views->shots[view]);
  *low = INFINITY, *high = -INFINITY;
  for (int i = 0; i < 6; i++) { /* both ends and the middle of the first and last rows */
    SinoVector pixel = sino_along(pose.corner, i < 3 ? 0 : views->sampling.rows - 1, pose.down);
    pixel = sino_along(pixel, 0.5 * (i % 3) * (views->sampling.columns - 1), pose.across);
    SinoVector ray = views->scanner.kind == SINO_BEAM_PARALLEL ? pose.source
                                                               : sino_along(pixel, -1, pose.source);
    double level = fmax(hypot(ray.x, ray.y), 1e-3 * fabs(ray.z)), slope = ray.z / level;
    double z = pixel.z - slope * (pixel.x * ray.x + pixel.y * ray.y) / level;
    *low = fmin(*low, z - radius * fabs(slope));
    *high = fmax(*high, z + radius * fabs(slope));
  }
}

static SinoSight sight_of(const SinoViews *views, size_t view, const SinoPose *pose,
                          const SinoGrid *grid) {
  bool is_parallel = views->scanner.kind == SINO_BEAM_PARALLEL;
  SinoProjection projection = sino_projection(pose, is_parallel);
  double row = 0, column = 0, low = 0, high = 0;
  double depth = sino_project(&projection, (SinoVector){0, 0, is_parallel ? 0 : pose->source.z},
                              &row, &column);
  for (int i = 0; i < 12; i++) /* so that w is 1 on the axis */
    projection.at[i / 4][i % 4] /= depth;
  SinoSight sight = sino_sight(&projection, grid);
  /* Every voxel that a ray samples must take part in its correction. */
  double pixel =
      depth * sqrt(fmin(sino_dot(pose->across, pose->across), sino_dot(pose->down, pose->down)));
  sight.margin = (float)(0.999 * fmax(grid->voxel / pixel, 0.5));
  sino_heights_passed(views, view, M_SQRT1_2 * grid->size * grid->voxel, &low, &high);
  double slack = 2 + pixel / grid->voxel;
  sight.first_slice = (int)fmax((low - grid->first_z) / grid->voxel - slack, 0);
  sight.end_slice = (int)fmin((high - grid->first_z) / grid->voxel + slack + 1, grid->slices);
  return sight;
}

/* Deals out items in order of their keys. Steps of the golden ratio then keep each subset unlike
 * the last few. */
static void deal(Entry *order, size_t count, size_t subsets) {
  qsort(order, count, sizeof *order, by_key);
  for (size_t i = 0; i < count; i++)
    order[i].key = fmod(0.3819660112501051 * (double)(i % subsets), 1) + 1e-9 * (double)i;
  qsort(order, count, sizeof *order, by_key);
}

/* Views go by direction. A set of quarter turns is dealt as one, and such sets come in that order.
 */
static void order_views(const SinoViews *views, const SinoQuarters *quarters, size_t subsets,
                        Entry *order) {
  double period_rad = views->scanner.kind == SINO_BEAM_PARALLEL ? SINO_PI : 2 * SINO_PI;
  size_t items = quarters->places ? quarters->places / 4 : views->count;
  for (size_t i = 0; i < items; i++) {
    double turns = views->shots[i].angle_rad / period_rad;
    double direction = views->scanner.kind == SINO_BEAM_HELICAL ? turns : turns - floor(turns);
    order[i] = (Entry){quarters->places ? (double)i : direction, i};
  }
  deal(order, items, subsets);
  for (size_t place = quarters->places; place-- > 0;)
    order[place].view = quarters->views[4 * order[place / 4].view + place % 4];
}

static void place_view(SinoSubsets *subsets, size_t place, const SinoViews *views, size_t view,
                       const SinoGrid *grid) {
  SinoPose pose = sino_pose(&views->scanner, views->sampling, &views->shots[view]);
  subsets->fans[place] = sino_fan(&pose, views->scanner.kind == SINO_BEAM_PARALLEL, grid);
  subsets->fans[place].frame = views->frames[view];
  subsets->sights[place] = sight_of(views, view, &pose, grid);
}

bool sino_subsets_make(SinoSubsets *subsets, const SinoViews *views, const SinoGrid *grid,
                       SinoError *error) {
  *subsets = (SinoSubsets){views->count, subset_count(views->count),
                           .fans = sino_calloc(views->count, sizeof(SinoFan), error),
                           .sights = sino_calloc(views->count, sizeof(SinoSight), error)};
  Entry *order = sino_calloc(views->count, sizeof *order, error);
  bool ok = order && subsets->fans && subsets->sights;
  for (size_t view = 0; ok && view < views->count; view++)
    place_view(subsets, view, views, view, grid);
  SinoSights seen = {subsets->sights, views->count, views->sampling.rows, views->sampling.columns,
                     grid};
  SinoQuarters quarters = {0};
  /* A parallel beam's opposite views are the same, and are better in different subsets. */
  ok = ok && (views->scanner.kind != SINO_BEAM_CONE ||
              sino_quarters_make(&quarters, &seen, views->count, error));
  if (ok) {
    subsets->mirror = sino_find_mirror(&seen, 0, grid->slices);
    subsets->best = quarters.places ? (SinoSymmetry){SINO_SYMMETRY_QUARTERS} : subsets->mirror;
    order_views(views, &quarters, subsets->count, order);
  }
  for (size_t place = 0; ok && place < views->count; place++)
    place_view(subsets, place, views, order[place].view, grid);
  sino_quarters_clear(&quarters);
  free(order);
  return ok;
}

void sino_subsets_clear(SinoSubsets *subsets) {
  free(subsets->fans);
  free(subsets->sights);
}
