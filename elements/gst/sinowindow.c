/* Keeps the rolling window of unfiltered attenuation, and gives it at each hop with its centre.
 * Weights depend on the whole arc, so each consumer weights and filters for itself. A window that
 * does not fit is kept binned, but for the rows of the previewed slice. Counts the views that reach
 * it. */
#include "ct/center.h"
#include "ct/shrink.h"
#include "formats/picture_ct.h"
#include "gst/elements.h"
#include "gst/ration.h"
#include "gst/rolling.h"
#include "gst/viewer.h"

#include <math.h>

typedef struct {
  SinoRolling rolling;
  SinoRation *ration;
  SinoViewer viewer;
  size_t pass;
  SinoCenter found;
  uint64_t next_search; /* the view at which to look for the centre again */
  bool is_settled, has_warned, has_warned_of_asked;
} State;

/* The band shows the centre more finely than the binned frames, if the object is in it. */
static bool search(SinoStage *stage, const SinoTag *window, SinoCenter *found, SinoError *error) {
  SinoViewer *viewer = &((State *)stage->state)->viewer;
  SinoRows band = sino_window_band(window);
  SinoViews views;
  *found = (SinoCenter){0};
  if (band.first < band.end && !(sino_viewer_look(viewer, stage, window, &band, &views, error) &&
                                 sino_center_find(stage->queue, &views, found, error)))
    return false;
  return found->is_found || (sino_viewer_look(viewer, stage, window, NULL, &views, error) &&
                             sino_center_find(stage->queue, &views, found, error));
}

/* Looks while the first window fills, and keeps what a full one gives, so that the volume then
 * stays where it is. */
static bool find_center(SinoStage *stage, const SinoTag *window, SinoError *error) {
  State *state = stage->state;
  uint64_t end = window->first + window->count;
  bool is_first_full = window->is_complete && !state->has_warned;
  SinoCenter found;
  if (state->is_settled || (end < state->next_search && !is_first_full))
    return true;
  if (!search(stage, window, &found, error))
    return false;
  state->next_search = end + stage->plan->window / (window->is_complete ? 1 : 8);
  if (found.is_found) {
    state->found = found;
    sino_job_measure(stage->job, "center_err", found.error);
  }
  state->is_settled = window->is_complete && (state->found.is_found || stage->plan->ct.is_banded);
  if (is_first_full && !state->found.is_found)
    sino_link_warnf(
        stage->link,
        "the views do not show where the axis is, so it is taken to be the middle column, "
        "%g. Give --center if it is not.",
        window->center);
  else if (state->has_warned && found.is_found)
    sino_link_warnf(
        stage->link,
        "later views do show the axis. It is at column %.2f from view %" G_GUINT64_FORMAT " on.",
        found.column, window->first);
  state->has_warned |= window->is_complete;
  return true;
}

/* What was set last, or else the header's, or else what has been found. */
static double best_center(SinoStage *stage, bool *is_known) {
  const State *state = stage->state;
  const SinoCtPlan *plan = &stage->plan->ct;
  double asked = sino_job_live(stage->job, SINO_SET_CENTER);
  bool has_header =
      !sino_job_settings(stage->job)->at[SINO_SET_CENTER].given && !isnan(plan->scanner.center);
  *is_known = true;
  if (plan->scanner.has_poses || (isnan(asked) && has_header))
    return plan->scanner.center;
  if (!isnan(asked))
    return CLAMP(asked, 0, plan->scanner.columns - 1);
  *is_known = false;
  return state->found.is_found ? state->found.column
                               : sino_sampling_middle(sino_ct_pass(plan, 0)->sampling);
}

/* An order that came before this scan could not be checked against it. */
static void warn_of_asked_center(SinoStage *stage) {
  State *state = stage->state;
  double asked = sino_job_live(stage->job, SINO_SET_CENTER);
  int first = 0, last = 0;
  sino_ct_kept_columns(&stage->plan->ct, &first, &last);
  bool is_off = !stage->plan->ct.scanner.has_poses && (asked < first || asked > last);
  if (is_off && !state->has_warned_of_asked)
    sino_link_warnf(stage->link,
                    "the centre is set to %g, but this scan's columns are %d to %d. Set it again.",
                    asked, first, last);
  state->has_warned_of_asked = is_off;
}

static bool give_window(SinoStage *stage, SinoTag *window, SinoError *error) {
  bool is_known = false;
  warn_of_asked_center(stage);
  window->pass = ((State *)stage->state)->pass;
  window->center = best_center(stage, &is_known);
  if (!is_known && !find_center(stage, window, error))
    return false;
  window->center = best_center(stage, &is_known);
  sino_job_measure(stage->job, "center", window->center);
  return sino_stage_push(stage, gst_buffer_new(), window);
}

/* The first of the band's rows, which are centred on those that the previewed slice takes. */
static int place_band(SinoStage *stage, const SinoTag *tag) {
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoViews views = {plan->scanner, sino_ct_pass(plan, 0)->sampling, .count = tag->count,
                     .shots = (const SinoShot *)tag->shots->data};
  bool is_known = false;
  int at[3];
  views.scanner.center = best_center(stage, &is_known);
  sino_preview_places(stage->job, &plan->fine_grid, at);
  SinoGrid slice = sino_ct_fine_slice(plan, &plan->grid, at[0]);
  SinoRows rows = sino_frame_rows(&views, &slice, 0, 1);
  return CLAMP((rows.first + rows.end - plan->band_rows) / 2, 0,
               views.sampling.rows - plan->band_rows);
}

static GstBuffer *bin_block(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag,
                            SinoError *error) {
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoSampling fine = sino_ct_pass(plan, 0)->sampling,
               frame = {0, 0, fine.rows, fine.columns, 1, 1};
  SinoTag kept = *tag;
  kept.band_rows = plan->band_rows;
  kept.band_top = plan->band_rows ? place_band(stage, tag) : 0;
  SinoShrink binned = {.from = sino_stage_read(stage, buffer, error),
                       .are_halves = true,
                       .count = tag->count,
                       .rows = fine.rows,
                       .columns = fine.columns,
                       .sampling = sino_sampling_binned(frame, plan->window_bin),
                       .scale = 1};
  SinoShrink band = binned;
  band.sampling = sino_sampling_rows(frame, kept.band_top, kept.band_top + kept.band_rows);
  size_t view_bytes =
      (sino_sampling_pixels(binned.sampling) + sino_sampling_pixels(band.sampling)) *
      sizeof(SinoHalf);
  g_autoptr(GstBuffer) output = NULL;
  binned.to = sino_stage_write(stage, tag->count * view_bytes, stage->plan->block * view_bytes,
                               &output, error);
  if (!binned.from || !binned.to)
    return NULL;
  band.to = (SinoHalf *)binned.to + tag->count * sino_sampling_pixels(binned.sampling);
  sino_buffer_set_tag(output, &kept);
  return sino_shrink(stage->queue, &binned, error) && sino_shrink(stage->queue, &band, error)
             ? g_steal_pointer(&output)
             : NULL;
}

static bool drain(SinoStage *stage, SinoError *error) {
  return sino_rolling_drain(&((State *)stage->state)->rolling, stage, true, give_window, error);
}

/* Two passes would not fit together, so this waits until the consumers are done with the last. */
static bool begin_pass(SinoStage *stage, size_t pass, SinoError *error) {
  State *state = stage->state;
  g_autoptr(GstQuery) done = gst_query_new_drain();
  if (!drain(stage, error))
    return false;
  gst_pad_peer_query(stage->src_pad, done);
  sino_rolling_clear(&state->rolling);
  state->rolling = (SinoRolling){0};
  state->pass = pass;
  return true;
}

static bool begin(SinoStage *stage, SinoError *error) {
  (void)error;
  ((State *)stage->state)->ration = sino_ration_new(stage->plan->ct.held_views);
  return true;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  if (tag->pass != state->pass && !begin_pass(stage, tag->pass, error))
    return false;
  g_autoptr(GstBuffer) block = stage->plan->ct.window_bin > 1 ? bin_block(stage, buffer, tag, error)
                                                              : gst_buffer_ref(buffer);
  if (block && stage->plan->ct.rolls)
    sino_ration_take(state->ration, block, tag->count);
  return block && sino_rolling_add(&state->rolling, stage, block, give_window, error);
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_rolling_clear(&state->rolling);
  sino_viewer_clear(&state->viewer, stage);
  sino_ration_unref(state->ration);
}

const SinoStageType sino_window_type = {
    .info = {"sinowindow", "Rolling projection set", "Filter",
             "Keeps the newest views, finds their centre, and gives them at each hop",
             SINO_CAPS_ATTENUATION, SINO_CAPS_PROJECTIONS, SINO_OF_WINDOW, sizeof(State)},
    .holds_window = true,
    .is_urgent = true,
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
