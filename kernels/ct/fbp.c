#include "ct/arrange.h"
#include "ct/backproject.h"

#include <stdlib.h>

/* More layers at once would keep a GPU's threads too long from the kernels that take in views. */
enum { MOST_SCRATCH_BYTES = 64 << 20, MOST_LAYERS = 48, FEW_ROWS = 8 };

struct SinoFbp {
  SinoQueue *queue;
  SinoFbpSettings settings;
  SinoFrameView *frames; /* device memory, as are the sights */
  SinoSight *sights;
  SinoFbpChoice choice;
  /* Each of these is made when a run first needs it, and kept while its shape will do. */
  SinoFilter *filter;
  SinoFilterShape filter_shape;
  SinoCone *cone;
  SinoConeShape cone_shape;
  SinoBackproject *parallel;
  SinoSliceGrid parallel_grid;
  int parallel_slices;
};

typedef struct {
  SinoFbp *fbp;
  const SinoViews *views;
  const SinoGrid *grid;
  const SinoCut *cuts;
  size_t cut_count;
  int first_slice, end_slice; /* of all the cuts */
  SinoArrangement arrangement;
  SinoColumns wanted;
  SinoError *error;
} Run;

SinoFbp *sino_fbp_create(SinoQueue *queue, const SinoFbpSettings *settings, SinoError *error) {
  size_t layers = sino_most_layers(settings->max_views);
  SinoFbp *fbp = sino_calloc(1, sizeof *fbp, error);
  if (!fbp)
    return NULL;
  *fbp =
      (SinoFbp){.queue = queue,
                .settings = *settings,
                .frames = sino_device_alloc(queue->device, layers * sizeof(SinoFrameView), error),
                .sights = sino_device_alloc(queue->device, layers * sizeof(SinoSight), error)};
  if (fbp->frames && fbp->sights)
    return fbp;
  sino_fbp_destroy(fbp);
  return NULL;
}

void sino_fbp_destroy(SinoFbp *fbp) {
  if (!fbp)
    return;
  sino_backproject_destroy(fbp->parallel);
  sino_cone_destroy(fbp->cone);
  sino_filter_destroy(fbp->filter);
  sino_device_free(fbp->queue->device, fbp->frames);
  sino_device_free(fbp->queue->device, fbp->sights);
  free(fbp);
}

SinoFbpChoice sino_fbp_choice(const SinoFbp *fbp) {
  return fbp->choice;
}

/* The columns at which the grid is seen, as the slices of a parallel beam that reach as far. */
static SinoSliceGrid seen_as_parallel(const SinoViews *views, const SinoGrid *grid, double center,
                                      double pixel) {
  SinoSliceGrid seen = {grid->size, center, grid->voxel / pixel};
  if (views->scanner.kind == SINO_BEAM_CONE) {
    double radius = views->scanner.source_axis;
    seen.voxel_pixels /= cos(asin(sino_grid_reach(grid, radius) / radius));
  }
  return seen;
}

/* A multiple of four if it can be, to keep sets of quarter turns together. */
static size_t views_at_once(const SinoFbpSettings *settings, size_t rows, size_t row_bytes) {
  size_t fitting = SINO_MIN(settings->scratch_bytes, MOST_SCRATCH_BYTES) / (rows * row_bytes);
  size_t most = SINO_MIN(settings->max_views, rows > FEW_ROWS ? MOST_LAYERS : SINO_MAX_LAYERS);
  return SINO_MIN(fitting < 4 ? SINO_MAX(fitting, 1) : fitting / 4 * 4, most);
}

static size_t lines_at_once(const SinoFbpSettings *settings, int columns, SinoColumns wanted,
                            size_t rows) {
  return rows * views_at_once(settings, rows, sino_filter_line_bytes(columns, wanted));
}

/* Each batch of layers reads and writes the cuts once, so it must not be too small. */
static size_t layers_at_once(const SinoFbpSettings *settings, SinoColumns wanted, size_t rows) {
  size_t fitting = views_at_once(settings, rows, (size_t)wanted.count * sizeof(SinoHalf));
  return SINO_MAX(fitting, SINO_MIN(settings->max_views, 8));
}

size_t sino_fbp_bytes(const SinoFbpSettings *settings, const SinoViews *views, const SinoGrid *grid,
                      int slices, SinoBackend backend) {
  size_t max_views = settings->max_views;
  SinoViews first = *views;
  first.count = 1;
  SinoUpright upright = sino_upright(&first);
  SinoSliceGrid seen = seen_as_parallel(views, grid, upright.center, upright.pixel);
  SinoColumns wanted = sino_grid_columns(&seen);
  bool is_parallel = views->scanner.kind == SINO_BEAM_PARALLEL;
  size_t rows = (size_t)(is_parallel ? (slices ? slices : grid->slices) : upright.rows);
  SinoConeShape shape = {(int)rows, wanted.count, layers_at_once(settings, wanted, rows)};
  return sino_most_layers(max_views) * (sizeof(SinoFrameView) + sizeof(SinoSight)) +
         lines_at_once(settings, upright.columns, wanted, rows) *
             sino_filter_line_bytes(upright.columns, wanted) +
         (is_parallel && slices ? sino_backproject_bytes(&seen, max_views, rows)
                                : sino_cone_bytes(&shape, backend));
}

static bool provide_filter(const Run *run, int columns, size_t rows) {
  SinoFbp *fbp = run->fbp;
  const SinoFilterShape *old = &fbp->filter_shape;
  SinoFilterShape shape = {columns, run->wanted,
                           lines_at_once(&fbp->settings, columns, run->wanted, rows),
                           fbp->settings.window};
  if (fbp->filter && old->columns == columns && old->wanted.first == shape.wanted.first &&
      old->wanted.count == shape.wanted.count && old->max_lines >= rows &&
      old->max_lines <= 4 * shape.max_lines)
    return true;
  sino_filter_destroy(fbp->filter);
  fbp->filter_shape = shape;
  fbp->filter = sino_filter_create(fbp->queue, &shape, run->error);
  return fbp->filter != NULL;
}

static bool has_textures(const SinoFbp *fbp) {
  return sino_device_info(fbp->queue->device)->backend == SINO_BACKEND_CUDA;
}

static bool provide_cone(const Run *run, int rows, size_t least_layers, SinoSymmetry symmetry) {
  SinoFbp *fbp = run->fbp;
  const SinoConeShape *old = &fbp->cone_shape;
  fbp->choice.backprojector = has_textures(fbp) ? "textures" : "vectors";
  fbp->choice.symmetry = symmetry.kind;
  if (fbp->cone && old->columns == run->wanted.count && old->rows >= rows &&
      old->layers >= least_layers && sino_same_symmetry(old->symmetry, symmetry))
    return true;
  sino_cone_destroy(fbp->cone);
  size_t layers = layers_at_once(&fbp->settings, run->wanted, (size_t)rows);
  fbp->cone_shape =
      (SinoConeShape){rows, run->wanted.count, SINO_MAX(layers, least_layers), symmetry};
  fbp->cone = sino_cone_create(fbp->queue, &fbp->cone_shape, run->error);
  return fbp->cone != NULL;
}

/* Filters some rows of `count` views, and loads them into the cone if there is one to take them. */
static bool filter_views(Run *run, size_t first_view, size_t count, SinoRows rows, SinoCone *cone) {
  SinoFbp *fbp = run->fbp;
  SinoResample *task = &run->arrangement.task;
  task->first_row = rows.first;
  task->rows = rows.end - rows.first;
  if (!provide_filter(run, task->helix.wedges ? task->helix.columns : task->columns,
                      (size_t)task->rows))
    return false;
  size_t at_once = fbp->filter_shape.max_lines / (size_t)task->rows;
  for (size_t done = 0; done < count; done += at_once) {
    SinoFiltered filtered;
    task->first_view = (int)(first_view + done);
    task->count = (int)SINO_MIN(at_once, count - done);
    if (!sino_filter_begin(fbp->filter, &task->lines, run->error))
      return false;
    SINO_PICK(fbp->queue, sino_resample)->run(fbp->queue, task);
    if (!sino_filter_run(fbp->filter, (size_t)task->count, (size_t)task->rows, &filtered,
                         run->error) ||
        !(cone ? sino_cone_load(cone, done, &filtered, run->error)
               : sino_backproject_load(fbp->parallel, done, &filtered, run->error)))
      return false;
  }
  return true;
}

/* The most layers that fit, and that whole batches of the filter or whole sets make up. */
static size_t chunk_of(const Run *run, int rows) {
  const SinoConeShape *shape = &run->fbp->cone_shape;
  size_t batch =
      lines_at_once(&run->fbp->settings, run->arrangement.task.columns, run->wanted, (size_t)rows) /
      (size_t)rows;
  size_t chunk = batch && shape->layers > batch ? shape->layers / batch * batch : shape->layers;
  return shape->symmetry.kind == SINO_SYMMETRY_QUARTERS ? sino_round_up(chunk, 4) : chunk;
}

static bool run_parallel_slab(Run *run, const SinoSliceGrid *seen) {
  SinoFbp *fbp = run->fbp;
  const SinoArrangement *arrangement = &run->arrangement;
  const SinoSliceGrid *old = &fbp->parallel_grid;
  int slices = run->cuts->slices;
  if (!fbp->parallel || old->size != seen->size || old->center != seen->center ||
      old->voxel_pixels != seen->voxel_pixels || fbp->parallel_slices < slices) {
    sino_backproject_destroy(fbp->parallel);
    fbp->parallel_grid = *seen;
    fbp->parallel_slices = slices;
    fbp->parallel = sino_backproject_create(fbp->queue, seen, fbp->settings.max_views,
                                            (size_t)slices, run->error);
  }
  if (!fbp->parallel)
    return false;
  fbp->choice.backprojector = sino_backproject_method(fbp->parallel);
  return sino_backproject_set_views(fbp->parallel, arrangement->angles_rad, arrangement->weights,
                                    run->views->count, run->error) &&
         filter_views(run, 0, run->views->count, (SinoRows){run->first_slice, run->end_slice},
                      NULL) &&
         sino_backproject_run(fbp->parallel, (size_t)slices,
                              (float)(run->views->unit / arrangement->upright.pixel),
                              run->cuts->values, run->error);
}

static bool run_layers(Run *run, const SinoLayers *layers, SinoRows rows) {
  SinoFbp *fbp = run->fbp;
  if (!provide_cone(run, rows.end - rows.first, 1, layers->symmetry))
    return false;
  sino_queue_upload(fbp->queue, fbp->frames, layers->frames, layers->count * sizeof(SinoFrameView));
  sino_queue_upload(fbp->queue, fbp->sights, layers->sights, layers->count * sizeof(SinoSight));
  size_t chunk = chunk_of(run, rows.end - rows.first);
  for (size_t first = 0; first < layers->count; first += chunk) {
    size_t count = SINO_MIN(chunk, layers->count - first);
    bool ok = filter_views(run, first, count, rows, fbp->cone);
    for (size_t i = 0; ok && i < run->cut_count; i++)
      ok = sino_cone_run(fbp->cone, fbp->sights + first, count,
                         first ? SINO_CONE_ADD : SINO_CONE_SET, run->grid->size, &run->cuts[i],
                         run->error);
    if (!ok)
      return false;
  }
  return true;
}

static bool run_circle(Run *run, bool is_slab) {
  SinoRows rows = sino_upright_rows(&run->arrangement.upright, run->views, run->grid,
                                    run->first_slice, run->end_slice - run->first_slice);
  bool seeks_symmetry = is_slab && has_textures(run->fbp);
  SinoLayers layers;
  bool ok = sino_layers_make(&layers, &run->arrangement, run->views, run->grid, rows, run->wanted,
                             seeks_symmetry ? run->cuts : NULL, run->error) &&
            run_layers(run, &layers, rows);
  sino_layers_clear(&layers);
  return ok;
}

static bool run_helix(Run *run) {
  SinoResample *task = &run->arrangement.task;
  const SinoHelix *helix = &task->helix;
  double pixel = run->arrangement.upright.pixel;
  int directions = SINO_MIN(helix->directions, helix->wedges);
  SinoWedgeRun wedges = {*helix, .first_column = run->wanted.first,
                         .voxel = (float)(run->grid->voxel / pixel),
                         .weight = (float)(SINO_PI * run->views->unit / (directions * pixel))};
  wedges.wedges = sino_wedges_between(helix, wedges.voxel * (float)run->first_slice,
                                      wedges.voxel * (float)(run->end_slice - 1));
  if (!provide_cone(run, helix->rows, (size_t)wedges.wedges.half_turns, (SinoSymmetry){0}))
    return false;
  int chunk = (int)run->fbp->cone_shape.layers / wedges.wedges.half_turns;
  for (int first = 0; first < directions; first += chunk) {
    wedges.wedges.direction = first;
    wedges.wedges.directions = SINO_MIN(chunk, directions - first);
    task->wedges = wedges.wedges;
    bool ok =
        filter_views(run, 0, (size_t)task->wedges.directions * (size_t)task->wedges.half_turns,
                     (SinoRows){0, helix->rows}, run->fbp->cone);
    for (size_t i = 0; ok && i < run->cut_count; i++)
      ok = sino_cone_run_wedges(run->fbp->cone, &wedges, first ? SINO_CONE_ADD : SINO_CONE_SET,
                                run->grid->size, &run->cuts[i], run->error);
    if (!ok)
      return false;
  }
  return true;
}

static bool run_arranged(Run *run) {
  SinoFbp *fbp = run->fbp;
  SinoArrangement *arrangement = &run->arrangement;
  SinoBeamKind kind = run->views->scanner.kind;
  double center =
      kind == SINO_BEAM_HELICAL ? arrangement->task.helix.center : arrangement->upright.center;
  SinoSliceGrid seen = seen_as_parallel(run->views, run->grid, center, arrangement->upright.pixel);
  run->wanted = sino_grid_columns(&seen);
  fbp->choice = arrangement->choice;
  arrangement->task.views = fbp->frames;
  bool is_slab = run->cut_count == 1 && run->cuts->rows == run->grid->size &&
                 run->cuts->columns == run->grid->size;
  if (kind == SINO_BEAM_CONE || (kind == SINO_BEAM_PARALLEL && !is_slab))
    return run_circle(run, is_slab);
  sino_queue_upload(fbp->queue, fbp->frames, arrangement->frames,
                    run->views->count * sizeof(SinoFrameView));
  return kind == SINO_BEAM_HELICAL ? run_helix(run) : run_parallel_slab(run, &seen);
}

bool sino_fbp_run(SinoFbp *fbp, const SinoViews *views, const SinoGrid *grid, const SinoCut *cuts,
                  size_t cut_count, SinoError *error) {
  if (!views->count || views->count > fbp->settings.max_views || !cut_count)
    return SINO_REFUSE(error, "the reconstruction needs a cut, and 1 to %zu views, not %zu.",
                       fbp->settings.max_views, views->count);
  Run run = {fbp, views, grid, cuts, cut_count, cuts->slice, cuts->slice, .error = error};
  for (const SinoCut *cut = cuts; cut < cuts + cut_count; cut++) {
    run.first_slice = SINO_MIN(run.first_slice, cut->slice);
    run.end_slice = SINO_MAX(run.end_slice, cut->slice + cut->slices);
  }
  bool ok = sino_arrange(&run.arrangement, views, grid, error) && run_arranged(&run);
  sino_arrangement_clear(&run.arrangement);
  return ok;
}
