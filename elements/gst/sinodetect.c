/* Passes the slabs of each volume on. After the last, it gives the detections that then stand, with
 * a report of each one that is new, updated or retracted. Counts detections. */
#include "formats/picture_defect.h"
#include "gst/elements.h"
#include "job/defect_tracker.h"
#include "job/defects.h"

#include <math.h>

typedef struct {
  SinoDetect *detect; /* NULL if nothing is looked for */
  SinoDefectTracker *tracker;
  SinoDefectCuts cuts;
  bool has_told_limit;
} State;

static GBytes *paint(void *user, const SinoDefect *defect, SinoError *error) {
  SinoStage *stage = user;
  State *state = stage->state;
  double voxel_mm = stage->observation->stream.ct.has_size ? stage->plan->ct.grid.voxel : NAN;
  return sino_detect_cut(state->detect, defect, &state->cuts, error)
             ? sino_draw_defect(defect, &state->cuts, voxel_mm)
             : NULL;
}

/* A change is between windows that share no views. */
static void warn_if_too_short_to_compare(SinoStage *stage) {
  size_t views = stage->observation->stream.ct.views, window = stage->plan->window;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (views && views < 2 * window)
    sino_warn(warnings,
              "--detect change has nothing to compare: %zu views do not fill two windows of %zu. "
              "Give a scan that repeats, and a --window of at most half its views.",
              views, window);
  sino_link_warn(stage->link, warnings);
}

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const SinoCtPlan *plan = &stage->plan->ct;
  unsigned kinds = 0;
  if (!sino_parse_defect_kinds(sino_job_settings(stage->job)->at[SINO_SET_DETECT].text, &kinds,
                               error))
    return false;
  if (!plan->detect_bin)
    return true;
  if (kinds >> SINO_DEFECT_CHANGE & 1)
    warn_if_too_short_to_compare(stage);
  SinoDetectShape shape = sino_detect_shape(&plan->grid, plan->detect_bin, kinds);
  state->tracker = sino_defect_tracker_new(stage->observation, paint, stage);
  state->detect = sino_detect_create(stage->queue, &shape, error);
  return state->detect != NULL;
}

static void warn_of_limits(SinoStage *stage, const SinoFindings *findings) {
  State *state = stage->state;
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (findings->is_cut_short && !state->has_told_limit) {
    sino_warn(warnings,
              "a volume has too many defects, and only the strongest %zu are reported. Use --crop "
              "to inspect the part piece by piece.",
              findings->count);
    state->has_told_limit = true;
  }
  sino_link_warn(stage->link, warnings);
}

static bool inspect(SinoStage *stage, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  SinoInspection inspection = {.grid = tag->grid, .views = {tag->first, tag->count}};
  if (!sino_detect_find(state->detect, &inspection.findings, error))
    return false;
  size_t before = sino_defect_tracker_count(state->tracker);
  g_autoptr(GPtrArray) reports = sino_defect_tracker_update(state->tracker, &inspection, error);
  if (!reports)
    return false;
  warn_of_limits(stage, &inspection.findings);
  size_t standing = sino_defect_tracker_count(state->tracker);
  sino_job_add(stage->job, SINO_COUNTED_DETECTIONS, (int64_t)standing - (int64_t)before);
  g_autoptr(GBytes) lines = sino_defect_tracker_lines(state->tracker);
  return sino_stage_push(stage, standing ? gst_buffer_new_wrapped_bytes(lines) : gst_buffer_new(),
                         &(SinoTag){.first = tag->first, .count = tag->count, .reports = reports});
}

static bool gather(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  const float *slab = sino_stage_read(stage, buffer, error);
  if (!slab)
    return false;
  if (tag->first_slice == 0)
    sino_detect_begin(state->detect, &tag->grid, tag->seen_radius,
                      (SinoViewSpan){tag->first, tag->count});
  sino_detect_add(state->detect, slab, (int)tag->first_slice, (int)tag->slices);
  return true;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  bool looks = ((State *)stage->state)->detect && !tag->reports;
  if (looks && !gather(stage, buffer, tag, error))
    return false;
  GstBuffer *same = gst_buffer_copy_region(
      buffer, GST_BUFFER_COPY_MEMORY | GST_BUFFER_COPY_TIMESTAMPS, 0, gst_buffer_get_size(buffer));
  return sino_stage_push(stage, same, tag) &&
         (!looks || tag->first_slice + tag->slices < (size_t)tag->grid.slices ||
          inspect(stage, tag, error));
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_detect_destroy(state->detect);
  g_clear_pointer(&state->tracker, sino_defect_tracker_free);
}

const SinoStageType sino_detect_type = {
    .info = {"sinodetect", "CT defect finder", "Filter/Analyzer",
             "Finds voids, inclusions and changes, and follows each from window to window",
             SINO_CAPS_VOLUME, SINO_CAPS_VOLUME, SINO_OF_DETECT, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
