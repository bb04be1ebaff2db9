/* Takes darks, flats and views, and gives the views as attenuation. Counts clamped pixels. */
#include "gst/elements.h"

#include <math.h>

typedef struct {
  SinoCorrect *correct;
  float scale;
} State;

/* Frames that are already attenuation may be in any unit. The first ones set a power of two that
 * brings them to about 16, which leaves a half float room on both sides. */
static float scale_for(GstBuffer *buffer, SinoPixelType type) {
  GstMapInfo map;
  float largest = 0;
  if (type == SINO_PIXEL_U16)
    return 0x1p-8f;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return 1;
  const float *values = (const float *)map.data;
  for (size_t i = 0; i < map.size / sizeof *values; i++)
    largest = isfinite(values[i]) ? fmaxf(largest, fabsf(values[i])) : largest;
  gst_buffer_unmap(buffer, &map);
  return largest > 1e-30f ? ldexpf(16, -ilogbf(largest)) : 1;
}

/* Looks at the first views, so that a scan that cannot work stops at once. */
static bool check_usable(SinoStage *stage, size_t pixels, SinoError *error) {
  uint64_t clamped = 0;
  return sino_correct_clamped(((State *)stage->state)->correct, &clamped, error) &&
         (clamped <= pixels - pixels / 20 ||
          SINO_REFUSE(error,
                      "%s: nearly every view's or flat's pixel is no brighter than the dark. Check "
                      "those frames, or give --values attenuation.",
                      stage->observation->stream.name));
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  const SinoCtStream *ct = &stage->observation->stream.ct;
  size_t pixels = sino_sampling_pixels(sino_ct_pass(&stage->plan->ct, tag->pass)->sampling);
  if (!state->correct) {
    state->scale = ct->is_attenuation ? scale_for(buffer, ct->pixel_type) : 1;
    SinoCorrectSettings settings = {pixels, ct->pixel_type, ct->is_attenuation, state->scale,
                                    (float)ct->flat_counts};
    state->correct = sino_correct_create(stage->queue, &settings, error);
  }
  const void *frames = state->correct ? sino_stage_read(stage, buffer, error) : NULL;
  if (!frames)
    return false;
  if (tag->frame_kind != SINO_FRAME_VIEW)
    return sino_correct_add(state->correct, tag->frame_kind, frames, tag->count, error);

  SinoTag scaled = *tag;
  scaled.scale = state->scale;
  g_autoptr(GstBuffer) output = NULL;
  SinoHalf *attenuation =
      sino_stage_write(stage, tag->count * pixels * sizeof(SinoHalf),
                       stage->plan->block * pixels * sizeof(SinoHalf), &output, error);
  return attenuation && sino_correct_run(state->correct, frames, tag->count, attenuation, error) &&
         (tag->first || check_usable(stage, tag->count * pixels, error)) &&
         sino_stage_push(stage, g_steal_pointer(&output), &scaled);
}

static bool drain(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  uint64_t clamped = 0;
  if (state->correct && !sino_correct_clamped(state->correct, &clamped, error))
    return false;
  sino_job_add(stage->job, SINO_COUNTED_CLAMPED, (int64_t)clamped);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (clamped)
    sino_warn(
        warnings,
        "%" G_GUINT64_FORMAT
        " pixels were clamped: no brighter than the dark, not finite, or with no usable flat.",
        clamped);
  sino_link_warn(stage->link, warnings);
  return true;
}

static void end(SinoStage *stage) {
  sino_correct_destroy(((State *)stage->state)->correct);
}

const SinoStageType sino_correct_type = {
    .info = {"sinocorrect", "Flat and dark correction", "Filter",
             "Turns detector frames into half-float attenuation", SINO_CAPS_FRAMES,
             SINO_CAPS_ATTENUATION, SINO_OF_CORRECT, sizeof(State)},
    .is_urgent = true,
    .process = process,
    .drain = drain,
    .end = end};
