#include "ct/symmetry.h"
#include "ct/cone_backend.h"

#include <stdlib.h>

#define TOLERANCE_PIXELS 0.01

/* The most that a row of coefficients differs from another, over the grid. */
static double distance(const float *one, const float *other, const SinoGrid *grid) {
  const double reach[] = {0.5 * grid->size, 0.5 * grid->size, grid->slices, 1};
  double sum = 0;
  for (int i = 0; i < 4; i++)
    sum += reach[i] * fabs((double)one[i] - other[i]);
  return sum;
}

/* Whether a view sees the grid as `ideal` would, once that has been stood upright. */
static bool agrees(const SinoSights *views, const SinoSight *sight, SinoSight ideal) {
  const SinoGrid *grid = views->grid;
  ideal.column[2] = ideal.depth[2] = 0;
  return distance(sight->column, ideal.column, grid) + distance(sight->row, ideal.row, grid) +
             SINO_MAX(views->rows, views->columns) * distance(sight->depth, ideal.depth, grid) <
         TOLERANCE_PIXELS;
}

/* Behind the source, a ray is on the other side of the mirror. */
static bool is_mirrored(const SinoSights *views, const SinoSight *sight, SinoSymmetry mirror) {
  SinoSight ideal = *sight;
  for (int i = 0; i < 4; i++)
    if (i != 2)
      ideal.row[i] = 0.5f * (float)mirror.row_sum * sight->depth[i];
  ideal.row[3] -= 0.5f * (float)mirror.slice_sum * sight->row[2];
  float reach = 0.5f * (float)(views->grid->size + 1);
  float nearest = sight->depth[3] - reach * (fabsf(sight->depth[0]) + fabsf(sight->depth[1]));
  return sight->row[2] > 0 && nearest > SINO_NEAREST_DEPTH && agrees(views, sight, ideal);
}

/* Whether folding `count` items from `first` leaves at most five eighths of them. */
static bool is_near_middle(double sum, int first, int count) {
  return fabs(sum - (2.0 * first + count - 1)) <= 0.25 * count - 2;
}

SinoSymmetry sino_find_mirror(const SinoSights *views, int first_slice, int slices) {
  const SinoSymmetry none = {SINO_SYMMETRY_NONE, 0, 0};
  const float *row = views->sights->row, *depth = views->sights->depth;
  double squares = (double)depth[0] * depth[0] + (double)depth[1] * depth[1];
  /* A cone has one level row. Of a parallel beam, any will do. */
  double level = squares > 0 ? ((double)row[0] * depth[0] + (double)row[1] * depth[1]) / squares
                             : (row[3] + row[2] * (first_slice + 0.5 * (slices - 1))) / depth[3];
  double row_sum = round(2 * level);
  double slice_sum = round((row_sum * depth[3] - 2.0 * row[3]) / row[2]);
  if (!is_near_middle(row_sum, 0, views->rows) || !is_near_middle(slice_sum, first_slice, slices))
    return none;
  SinoSymmetry mirror = {SINO_SYMMETRY_MIRROR, (int)row_sum, (int)slice_sum};
  for (size_t view = 0; view < views->count; view++)
    if (!is_mirrored(views, &views->sights[view], mirror))
      return none;
  return mirror;
}

static SinoSight turned(SinoSight sight, size_t quarters) {
  float *rows[] = {sight.column, sight.row, sight.depth};
  for (size_t turn = 0; turn < quarters % 4; turn++)
    for (int i = 0; i < 3; i++) {
      float x = rows[i][0];
      rows[i][0] = -rows[i][1], rows[i][1] = x;
    }
  return sight;
}

/* A view's direction, as whole quarter turns and a part of one. */
typedef struct {
  double part;
  size_t quarter, view;
} Bearing;

static Bearing bearing_of(const SinoSights *views, size_t view) {
  /* The odd offset keeps round angles away from where a quarter ends. */
  const float *column = views->sights[view].column;
  double quarters = atan2((double)column[1], (double)column[0]) / (0.5 * SINO_PI) + 4.0000731;
  return isfinite(quarters) ? (Bearing){quarters - floor(quarters), (size_t)quarters % 4, view}
                            : (Bearing){0, 0, view};
}

static int by_part(const void *a, const void *b) {
  const Bearing *left = a, *right = b;
  if (left->part == right->part)
    return (left->view > right->view) - (left->view < right->view);
  return left->part < right->part ? -1 : 1;
}

/* A place of a recent set that this view fits, or else the end of them all. */
static size_t free_place(const SinoQuarters *quarters, const bool *filled, const SinoSights *views,
                         Bearing bearing) {
  enum { RECENT_PLACES = 64 }; /* allows for as many as 16 turns */
  size_t first = quarters->places - SINO_MIN(quarters->places, (size_t)RECENT_PLACES);
  for (size_t place = first + bearing.quarter; place < quarters->places; place += 4)
    if (!filled[place] && agrees(views, &views->sights[bearing.view], quarters->sights[place]))
      return place;
  return quarters->places + bearing.quarter;
}

static bool fill_places(SinoQuarters *quarters, const SinoSights *views, const Bearing *bearings,
                        bool *filled, size_t most_places) {
  for (const Bearing *bearing = bearings; bearing < bearings + views->count; bearing++) {
    const SinoSight *sight = &views->sights[bearing->view];
    size_t place = free_place(quarters, filled, views, *bearing);
    if (place >= quarters->places) {
      if (quarters->places + 4 > most_places || !agrees(views, sight, *sight))
        return false;
      for (size_t i = 0; i < 4; i++, quarters->places++) {
        quarters->views[quarters->places] = bearing->view;
        quarters->sights[quarters->places] = turned(*sight, 4 + i - bearing->quarter);
        quarters->sights[quarters->places].weight = 0;
      }
    }
    filled[place] = true;
    quarters->views[place] = bearing->view;
    quarters->sights[place] = *sight;
  }
  return true;
}

bool sino_quarters_make(SinoQuarters *quarters, const SinoSights *views, size_t most_places,
                        SinoError *error) {
  *quarters = (SinoQuarters){0, sino_calloc(most_places, sizeof(size_t), error),
                             sino_calloc(most_places, sizeof(SinoSight), error)};
  Bearing *bearings = sino_calloc(views->count, sizeof *bearings, error);
  bool *filled = sino_calloc(most_places, sizeof *filled, error);
  bool ok = quarters->views && quarters->sights && bearings && filled;
  if (ok) {
    for (size_t view = 0; view < views->count; view++)
      bearings[view] = bearing_of(views, view);
    qsort(bearings, views->count, sizeof *bearings, by_part);
    if (!fill_places(quarters, views, bearings, filled, most_places))
      quarters->places = 0;
  }
  free(bearings);
  free(filled);
  return ok;
}

void sino_quarters_clear(SinoQuarters *quarters) {
  free(quarters->views);
  free(quarters->sights);
  *quarters = (SinoQuarters){0};
}
