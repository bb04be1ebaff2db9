/* Keeps the rolling window of unfiltered attenuation, and gives it at each hop. Weights depend on
 * the whole arc, so each consumer weights and filters for itself. Counts the views that reach it.
 */
#include "gst/elements.h"
#include "gst/rolling.h"

static bool give_window(SinoStage *stage, SinoTag *tag, SinoError *error) {
  (void)error;
  return sino_stage_push(stage, gst_buffer_new(), tag);
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  (void)tag;
  return sino_rolling_add(stage->state, stage, buffer, give_window, error);
}

static bool drain(SinoStage *stage, SinoError *error) {
  return sino_rolling_drain(stage->state, stage, true, give_window, error);
}

static void end(SinoStage *stage) {
  sino_rolling_clear(stage->state);
}

const SinoStageType sino_window_type = {
    .info = {"sinowindow", "Rolling projection set", "Filter",
             "Keeps the newest views, and gives them at each hop", SINO_CAPS_ATTENUATION,
             SINO_CAPS_PROJECTIONS, SINO_OF_WINDOW, sizeof(SinoRolling)},
    .holds_window = true,
    .process = process,
    .drain = drain,
    .end = end};
