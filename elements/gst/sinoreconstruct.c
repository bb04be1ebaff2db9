/* Takes windows of views. For each that is full, or the last, it gives the volume as slabs of
 * slices. Counts those volumes, and reports the weights that it chose or the residual. */
#include "ct/sart.h"
#include "gst/elements.h"
#include "gst/viewer.h"

#include <math.h>

typedef struct {
  SinoViewer viewer;
  SinoFbp *fbp; /* one of these two */
  SinoSart *sart;
  double residual; /* the largest of a volume's slabs */
  bool has_judged_reach, has_told_gap;
} State;

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  if (stage->plan->ct.iterates)
    state->sart = sino_sart_create(stage->queue, stage->plan->window, error);
  else
    state->fbp = sino_fbp_create(stage->queue, &stage->plan->ct.fbp, error);
  return state->fbp || state->sart;
}

/* A scan that is short as a whole has been warned of already. */
static void warn_of_gap(SinoStage *stage, SinoGap gap) {
  State *state = stage->state;
  if (gap.width_rad == 0 || state->has_told_gap ||
      stage->observation->stream.ct.angle_span_deg < 179)
    return;
  state->has_told_gap = true;
  sino_link_warnf(
      stage->link,
      "a window has no views for %.3g degrees after %.4g. Slices may be streaked, and their "
      "values off. --method sart copes better.",
      gap.width_rad * 180 / SINO_PI, gap.start_rad * 180 / SINO_PI);
}

/* Of several slabs, only the middle one can have a mirror. */
static void note_symmetry(SinoStage *stage, SinoSymmetryKind kind, const SinoCut *slab) {
  static const char *const names[] = {NULL, "mirror", "quarter turns"};
  bool is_of_all = kind != SINO_SYMMETRY_MIRROR || slab->slices == stage->plan->ct.slices;
  sino_job_note(stage->job, "symmetry", is_of_all ? names[kind] : NULL);
}

static bool filter_slab(SinoStage *stage, const SinoViews *views, const SinoGrid *grid,
                        const SinoCut *slab, SinoError *error) {
  SinoFbp *fbp = ((State *)stage->state)->fbp;
  if (!sino_fbp_run(fbp, views, grid, slab, 1, error))
    return false;
  sino_job_note(stage->job, "backprojector", sino_fbp_choice(fbp).backprojector);
  note_symmetry(stage, sino_fbp_choice(fbp).symmetry, slab);
  sino_job_report(stage->job, "weights", sino_fbp_choice(fbp).weights);
  warn_of_gap(stage, sino_fbp_choice(fbp).gap);
  return true;
}

/* Slabs that had different numbers of passes would not match. A live scan always ends so, and its
 * first volume has none to start from. */
static bool may_stop(void *user, int passes) {
  SinoStage *stage = user;
  if (!sino_job_is_interrupted(stage->job) || stage->plan->ct.is_banded ||
      (stage->observation->stream.ct.is_live &&
       !sino_job_counted(stage->job, SINO_COUNTED_WINDOWS)))
    return false;
  sino_link_warnf(stage->link, "the iteration was interrupted after pass %d.", passes);
  return true;
}

static bool iterate_slab(SinoStage *stage, const SinoViews *views, const SinoGrid *grid,
                         const SinoCut *slab, SinoError *error) {
  State *state = stage->state;
  const SinoOptionValue *at = sino_job_settings(stage->job)->at;
  SinoSartSettings settings = {(int)at[SINO_SET_ITERATIONS].value, at[SINO_SET_TV].value,
                               stage->plan->ct.rolls, may_stop, stage};
  double residual = 0;
  if (!sino_sart_run(state->sart, views, grid, slab, &settings, &residual, error))
    return false;
  note_symmetry(stage, sino_sart_symmetry(state->sart), slab);
  state->residual = fmax(slab->slice ? state->residual : 0, residual);
  sino_job_measure(stage->job, "residual", state->residual);
  return true;
}

/* How far from the axis the views see from all sides. Says once if that wastes the detector. */
static double seen_radius(SinoStage *stage, const SinoViews *views) {
  State *state = stage->state;
  double narrow = 0, wide = 0, low_rad = INFINITY, high_rad = -INFINITY;
  sino_reach(&views->scanner, views->sampling, &narrow, &wide);
  for (size_t i = 0; i < views->count; i++)
    low_rad = fmin(low_rad, views->shots[i].angle_rad),
    high_rad = fmax(high_rad, views->shots[i].angle_rad);
  bool is_full_turn = high_rad - low_rad > 1.9 * SINO_PI,
       is_offset = narrow < 0.5 * wide && !state->has_judged_reach;

  if (is_offset && !is_full_turn)
    sino_link_warnf(stage->link,
                    "the axis is near the detector's edge, and the scan is short of a full "
                    "turn. Only what every view sees will have the right values.");
  else if (is_offset && !sino_job_settings(stage->job)->at[SINO_SET_SIZE].given)
    sino_link_warnf(
        stage->link,
        "the detector is offset, and sees more than the slices hold. --size %.0f shows all of it.",
        ceil(2 * wide / stage->plan->ct.fine_grid.voxel));

  state->has_judged_reach = true;

  return is_full_turn ? wide : narrow;
}

static bool give_slab(SinoStage *stage, const SinoViews *views, const SinoTag *tag,
                      SinoError *error) {
  size_t slice_bytes = (size_t)tag->grid.size * (size_t)tag->grid.size * sizeof(float);
  g_autoptr(GstBuffer) output = NULL;
  float *values =
      sino_stage_write(stage, tag->slices * slice_bytes,
                       (size_t)stage->plan->ct.slab_slices * slice_bytes, &output, error);
  SinoCut slab = sino_slab(&tag->grid, (int)tag->first_slice, (int)tag->slices, values);
  if (!values || !(stage->plan->ct.iterates ? iterate_slab : filter_slab)(stage, views, &tag->grid,
                                                                          &slab, error))
    return false;
  /* To the elements that follow, a shard's slices are the volume. */
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoTag own = *tag;
  own.first_slice -= (size_t)plan->first_slice;
  own.grid.first_z += plan->first_slice * own.grid.voxel;
  own.grid.slices = plan->slices;
  sino_job_add(stage->job, SINO_COUNTED_PROGRESS,
               (int64_t)(SINO_WINDOW_PROGRESS * tag->slices / (size_t)plan->slices));
  sino_job_add(stage->job, SINO_COUNTED_WINDOWS,
               own.first_slice + own.slices == (size_t)plan->slices);
  return sino_stage_push(stage, g_steal_pointer(&output), &own);
}

/* What sinoslabsrc needs to know of it. */
static void report_volume(SinoJob *job, const SinoTag *volume) {
  sino_job_measure(job, "volume_first_view", (double)volume->first);
  sino_job_measure(job, "volume_views", (double)volume->count);
  sino_job_measure(job, "volume_center", volume->center);
  sino_job_measure(job, "volume_first_z", volume->grid.first_z);
  sino_job_measure(job, "volume_seen_radius", volume->seen_radius);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *window, SinoError *error) {
  State *state = stage->state;
  const SinoCtPlan *plan = &stage->plan->ct;
  const SinoCtPass *pass = sino_ct_pass(plan, window->pass);
  SinoViews views;
  /* A pass that was cut short would not match the others. */
  if (!window->is_complete || !pass->slices || (plan->is_banded && sino_job_has_failed(stage->job)))
    return true;
  if (!sino_viewer_look(&state->viewer, stage, window, NULL, &views, error) ||
      !sino_viewer_level(&state->viewer, stage, &views, error))
    return false;
  sino_stage_hold(stage, gst_buffer_ref(buffer), (GDestroyNotify)gst_mini_object_unref);

  SinoTag slab = {.first = window->first,
                  .count = plan->is_banded ? stage->plan->window : window->count,
                  .center = window->center,
                  .grid = sino_ct_grid(plan, &views),
                  .first_slice = (size_t)pass->first_slice};
  slab.seen_radius = seen_radius(stage, &views);
  if (stage->plan->shard.count)
    report_volume(stage->job, &slab);
  for (size_t end = slab.first_slice + (size_t)pass->slices; slab.first_slice < end;
       slab.first_slice += slab.slices) {
    slab.slices = MIN((size_t)plan->slab_slices, end - slab.first_slice);
    if (!give_slab(stage, &views, &slab, error))
      return false;
  }
  return true;
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_fbp_destroy(state->fbp);
  sino_sart_destroy(state->sart);
  sino_viewer_clear(&state->viewer, stage);
}

const SinoStageType sino_reconstruct_type = {
    .info = {"sinoreconstruct", "CT reconstruction", "Filter",
             "Makes a volume from each window, by filtered backprojection or by iteration",
             SINO_CAPS_PROJECTIONS, SINO_CAPS_VOLUME, SINO_OF_RECONSTRUCT, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
