/* Takes windows of views. For each that is full, or the last, it gives the volume as slabs of
 * slices, one slice for each detector row. Counts those windows. */
#include "gst/elements.h"
#include "gst/rolling.h"

typedef struct {
  SinoFbp *fbp;
} State;

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  state->fbp = sino_fbp_create(stage->queue, &stage->plan->ct.fbp, error);
  if (state->fbp)
    sino_job_note(stage->job, "backprojector", sino_fbp_method(state->fbp));
  return state->fbp != NULL;
}

static bool give_slab(SinoStage *stage, const SinoTag *window, const SinoTag *slab,
                      SinoError *error) {
  State *state = stage->state;
  const SinoFbpShape *shape = &stage->plan->ct.fbp;
  size_t slice_bytes = (size_t)shape->grid.size * (size_t)shape->grid.size * sizeof(float);
  float scale = 1;
  g_autoptr(GstBuffer) output = NULL;
  float *volume = sino_stage_write(stage, slab->slices * slice_bytes,
                                   shape->max_slices * slice_bytes, &output, error);
  return volume && sino_window_views(stage, window, state->fbp, &scale, error) &&
         sino_fbp_run(state->fbp, slab->first_slice, slab->slices, scale, volume, error) &&
         sino_stage_push(stage, g_steal_pointer(&output), slab);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  (void)buffer;
  if (!tag->is_complete)
    return true;
  size_t rows = (size_t)stage->observation->stream.ct.scanner.rows;
  SinoTag slab = {.first = tag->first,
                  .count = tag->count,
                  .grid = stage->plan->ct.grid,
                  .center = stage->plan->ct.scanner.center};
  double wide = 0;
  sino_reach(&stage->plan->ct.scanner, sino_ct_pass(&stage->plan->ct, 0)->sampling,
             &slab.seen_radius, &wide);
  for (; slab.first_slice < rows; slab.first_slice += slab.slices) {
    slab.slices = MIN(stage->plan->ct.fbp.max_slices, rows - slab.first_slice);
    if (!give_slab(stage, tag, &slab, error))
      return false;
    sino_job_add(stage->job, SINO_COUNTED_PROGRESS,
                 (int64_t)(SINO_WINDOW_PROGRESS * slab.slices / rows));
  }
  sino_job_add(stage->job, SINO_COUNTED_WINDOWS, 1);
  return true;
}

static void end(SinoStage *stage) {
  sino_fbp_destroy(((State *)stage->state)->fbp);
}

const SinoStageType sino_reconstruct_type = {
    .info = {"sinoreconstruct", "CT reconstruction", "Filter",
             "Makes a volume from each window, by filtered backprojection of a parallel beam",
             SINO_CAPS_PROJECTIONS, SINO_CAPS_VOLUME, SINO_OF_RECONSTRUCT, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
