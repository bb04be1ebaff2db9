#include "ct/arrange.h"

#include <stdlib.h>

/* An offset detector needs this much more than a half turn to show anything of its wide side. */
#define LEAST_OVERLAP_RAD 0.2

/* A detector whose narrow side is under this share of its width sees much only once in a turn. No
 * opposite rays can stand in for a wedge there, so one of up to this angle is bridged. */
#define FAR_OFFSET_SHARE 0.4
#define BRIDGED_RAD 1.0

static SinoFrameView frame_view(const SinoUpright *upright, const SinoViews *views, size_t index) {
  SinoFrameView view = {.frame = views->frames[index],
                        .angle_rad = (float)remainder(views->shots[index].angle_rad, 2 * SINO_PI),
                        .curvature = (float)(upright->pixel / sino_source(views, index).radius),
                        .is_shift = true};
  double map[3][3], shift[3][3] = {{1, 0, 0}, {0, 1, 0}, {0, 0, 1}};
  sino_upright_map(upright, views, index, map);
  shift[0][2] = round(map[0][2] / map[2][2]);
  shift[1][2] = round(map[1][2] / map[2][2]);
  for (int i = 0; i < 9; i++) {
    double allowed = i % 3 == 2 ? 1e-4 : (i < 6 ? 1e-7 : 1e-10);
    view.is_shift &= fabs(map[i / 3][i % 3] / map[2][2] - shift[i / 3][i % 3]) < allowed;
  }
  for (int i = 0; i < 9; i++)
    view.map[i / 3][i % 3] =
        (float)(view.is_shift ? shift[i / 3][i % 3] : map[i / 3][i % 3] / map[2][2]);
  return view;
}

static bool weigh_circle(SinoArrangement *arrangement, const SinoViews *views, SinoError *error) {
  SinoResample *task = &arrangement->task;
  SinoRedundancy *redundancy = &task->redundancy;
  redundancy->overlap = sino_overlap(task->center, (float)task->columns - 1 - task->center);
  bool is_far_offset = redundancy->overlap.wide_side != 0 &&
                       redundancy->overlap.narrow < FAR_OFFSET_SHARE * task->columns;
  if (!sino_turn_weights(arrangement->angles_rad, views->count, is_far_offset ? BRIDGED_RAD : 0,
                         arrangement->weights, redundancy, error))
    return false;
  bool is_full = !redundancy->arc_count, is_offset = redundancy->overlap.wide_side != 0;
  bool overlaps = is_offset && sino_covered_rad(redundancy) > SINO_PI + LEAST_OVERLAP_RAD;
  task->shares_rays = overlaps || views->scanner.kind != SINO_BEAM_PARALLEL;

  if (!sino_widest_wedge(arrangement->angles_rad, views->count,
                         is_far_offset && is_full ? 2 * SINO_PI : SINO_PI, &arrangement->choice.gap,
                         error))
    return false;
  if (!task->shares_rays) {
    arrangement->choice.weights = "half turn";
    return sino_parallel_weights(arrangement->angles_rad, views->count, arrangement->weights,
                                 error);
  }
  static const char *const names[2][2] = {{"short scan", "short scan, offset detector"},
                                          {"full turn", "full turn, offset detector"}};
  arrangement->choice.weights = names[is_full][is_offset];
  return true;
}

static int by_angle(const void *a, const void *b) {
  float left = ((const SinoFrameView *)a)->angle_rad, right = ((const SinoFrameView *)b)->angle_rad;
  return (left > right) - (left < right);
}

/* Keeps the widest gaps between views that are in order. */
static void find_gaps(SinoHelix *helix, const SinoFrameView *frames, size_t count,
                      SinoGap *widest) {
  float least_rad = fmaxf(6 * (float)SINO_PI / (float)helix->directions, 0.1f);
  for (size_t i = 1; i < count; i++) {
    float width_rad = frames[i].angle_rad - frames[i - 1].angle_rad;
    if (width_rad < least_rad)
      continue;
    if (width_rad > widest->width_rad)
      *widest = (SinoGap){helix->first_rad + frames[i - 1].angle_rad, width_rad};
    int slot = 0;
    for (int other = 1; other < SINO_MAX_ARCS; other++)
      slot = helix->gap_widths_rad[other] < helix->gap_widths_rad[slot] ? other : slot;
    if (width_rad > helix->gap_widths_rad[slot])
      helix->gap_starts_rad[slot] = frames[i - 1].angle_rad,
      helix->gap_widths_rad[slot] = width_rad;
  }
  helix->has_gaps = widest->width_rad > 0;
}

static void order_helix(SinoArrangement *arrangement, const SinoViews *views,
                        const SinoGrid *grid) {
  SinoHelix helix = sino_helix(views, &arrangement->upright, grid);
  for (size_t i = 0; i < views->count; i++)
    arrangement->frames[i].angle_rad = (float)(arrangement->angles_rad[i] - helix.first_rad);
  qsort(arrangement->frames, views->count, sizeof(SinoFrameView), by_angle);
  find_gaps(&helix, arrangement->frames, views->count, &arrangement->choice.gap);
  arrangement->task.helix = helix;
  arrangement->choice.weights = helix.overlap.wide_side != 0 ? "helix, offset detector" : "helix";
}

bool sino_arrange(SinoArrangement *arrangement, const SinoViews *views, const SinoGrid *grid,
                  SinoError *error) {
  SinoUpright upright = sino_upright(views);
  if (views->scanner.kind == SINO_BEAM_PARALLEL) {
    upright.rows = grid->slices;
    upright.row_pitch = grid->voxel;
    upright.level_row = -grid->first_z / grid->voxel;
  }
  *arrangement =
      (SinoArrangement){.upright = upright,
                        .task = {.view_count = (int)views->count,
                                 .offsets = views->offsets,
                                 .frame_rows = views->sampling.rows,
                                 .frame_columns = views->sampling.columns,
                                 .columns = upright.columns,
                                 .center = (float)upright.center,
                                 .level_row = (float)upright.level_row,
                                 .row_pitch = (float)(upright.row_pitch / upright.pixel)},
                        .frames = sino_calloc(views->count, sizeof(SinoFrameView), error),
                        .angles_rad = sino_calloc(views->count, sizeof(double), error),
                        .weights = sino_calloc(views->count, sizeof(double), error)};
  if (!arrangement->frames || !arrangement->angles_rad || !arrangement->weights)
    return false;
  for (size_t i = 0; i < views->count; i++) {
    arrangement->frames[i] = frame_view(&upright, views, i);
    arrangement->angles_rad[i] = views->shots[i].angle_rad;
  }
  if (views->scanner.kind != SINO_BEAM_HELICAL)
    return weigh_circle(arrangement, views, error);
  order_helix(arrangement, views, grid);
  return true;
}

void sino_arrangement_clear(SinoArrangement *arrangement) {
  free(arrangement->frames);
  free(arrangement->angles_rad);
  free(arrangement->weights);
}

static SinoSight upright_sight(const SinoArrangement *arrangement, const SinoViews *views,
                               size_t view, const SinoGrid *grid, int first_row, int first_column) {
  const SinoUpright *upright = &arrangement->upright;
  SinoSource source = sino_source(views, view);
  double cosine = cos(arrangement->angles_rad[view]), sine = sin(arrangement->angles_rad[view]);
  SinoProjection projection = {{{cosine / upright->pixel, sine / upright->pixel, 0, 0},
                                {0, 0, 1 / upright->row_pitch, -source.z / upright->row_pitch},
                                {-sine / source.radius, cosine / source.radius, 0, 1}}};
  for (int i = 0; i < 4; i++) {
    projection.at[0][i] += (upright->center - first_column) * projection.at[2][i];
    projection.at[1][i] += (upright->level_row - first_row) * projection.at[2][i];
  }
  SinoSight sight = sino_sight(&projection, grid);
  sight.weight = (float)(arrangement->weights[view] * views->unit / upright->pixel);
  return sight;
}

static bool find_symmetry(SinoLayers *layers, const SinoArrangement *arrangement,
                          const SinoSights *seen, const SinoCut *slab, SinoError *error) {
  SinoQuarters quarters;
  bool ok = sino_quarters_make(&quarters, seen, sino_most_layers(seen->count), error);
  if (quarters.places) {
    layers->symmetry.kind = SINO_SYMMETRY_QUARTERS;
    layers->count = quarters.places;
  } else {
    layers->symmetry = sino_find_mirror(seen, slab->slice, slab->slices);
  }
  for (size_t i = 0; i < quarters.places; i++) {
    layers->frames[i] = arrangement->frames[quarters.views[i]];
    layers->sights[i] = quarters.sights[i];
  }
  sino_quarters_clear(&quarters);
  return ok;
}

bool sino_layers_make(SinoLayers *layers, const SinoArrangement *arrangement,
                      const SinoViews *views, const SinoGrid *grid, SinoRows rows,
                      SinoColumns columns, const SinoCut *slab, SinoError *error) {
  size_t most = sino_most_layers(views->count);
  *layers = (SinoLayers){.count = views->count,
                         .frames = sino_calloc(most, sizeof(SinoFrameView), error),
                         .sights = sino_calloc(most, sizeof(SinoSight), error)};
  if (!layers->frames || !layers->sights)
    return false;
  for (size_t view = 0; view < views->count; view++) {
    layers->frames[view] = arrangement->frames[view];
    layers->sights[view] = upright_sight(arrangement, views, view, grid, rows.first, columns.first);
  }
  SinoSights seen = {layers->sights, views->count, rows.end - rows.first, columns.count, grid};
  return !slab || find_symmetry(layers, arrangement, &seen, slab, error);
}

void sino_layers_clear(SinoLayers *layers) {
  free(layers->frames);
  free(layers->sights);
}
