/* Takes darks, flats and views, and gives the views as attenuation, cropped and binned as their
 * pass says. Counts pixels clamped, pixels repaired and zingers. */
#include "gst/elements.h"

typedef struct {
  SinoCorrect *correct; /* of the pass */
  size_t pass;
  float scale;          /* 0 while every view has been blank */
  GQueue blanks;        /* of empty buffers with the tags of those views */
  bool is_judged;       /* since the last darks or flats */
  bool has_been_judged; /* at all */
  unsigned warned;      /* a bit for each SinoFramesVerdict */
} State;

static const char *const FAULTS[] = {
    [SINO_FRAMES_SWAPPED] = "the darks are brighter than the flats. Are they swapped? Name the "
                            "right ones with --flat and --dark.",
    [SINO_FRAMES_UNLIT] = "the darks are about as bright as the flats. Give darks taken without "
                          "the beam with --dark, or flats taken with it with --flat.",
    [SINO_FRAMES_CORRECTED] = "the views hold small fractions, and the flats hold counts. Give "
                              "--values attenuation, or --flat 1 and no darks for transmission.",
    [SINO_FRAMES_BLACK] = "nearly every pixel of the views is no brighter than the dark. Check "
                          "those frames, or give --values attenuation.",
    [SINO_FRAMES_BRIGHT_DARKS] = "the darks have over half of the flats' counts. If the beam was "
                                 "on for them, the values will be wrong: give others with --dark."};

static size_t view_bytes(const SinoStage *stage, size_t pass) {
  return sino_sampling_pixels(sino_ct_pass(&stage->plan->ct, pass)->sampling) * sizeof(SinoHalf);
}

/* All passes take blocks of one size, so that they share a pool. */
static SinoHalf *new_views(SinoStage *stage, const SinoTag *tag, GstBuffer **buffer,
                           SinoError *error) {
  SinoSampling tallest = sino_ct_pass(&stage->plan->ct, tag->pass)->sampling;
  tallest.rows = MAX(tallest.rows, stage->plan->ct.most_rows);
  return sino_stage_write(stage, tag->count * view_bytes(stage, tag->pass),
                          stage->plan->block * sino_sampling_pixels(tallest) * sizeof(SinoHalf),
                          buffer, error);
}

static bool push_views(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag) {
  SinoTag scaled = *tag;
  scaled.scale = ((State *)stage->state)->scale;
  return sino_stage_push(stage, buffer, &scaled);
}

/* Fixes the scale for good, and sends on the blank views that waited for it. */
static bool settle_scale(SinoStage *stage, float scale, SinoError *error) {
  State *state = stage->state;
  state->scale = scale;
  while (state->blanks.length) {
    g_autoptr(GstBuffer) blank = g_queue_pop_head(&state->blanks);
    g_autoptr(GstBuffer) output = NULL;
    const SinoTag *tag = sino_buffer_tag(blank);
    SinoHalf *views = new_views(stage, tag, &output, error);
    if (!views)
      return false;
    sino_queue_clear(stage->queue, views, tag->count * view_bytes(stage, tag->pass));
    if (!push_views(stage, g_steal_pointer(&output), tag))
      return false;
  }
  return true;
}

/* Attenuation may be in any unit, which the first views that are not blank show. A live stream
 * waits for them no longer than a hop. */
static bool seek_scale(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  GstMapInfo map;
  if (!gst_buffer_map(buffer, &map, GST_MAP_READ))
    return SINO_FAIL(error, "a block of views could not be read.");
  float scale = sino_attenuation_scale((const float *)map.data, map.size / sizeof(float));
  gst_buffer_unmap(buffer, &map);
  if (scale > 0 || (stage->observation->stream.ct.is_live && tag->first >= stage->plan->hop))
    return settle_scale(stage, scale > 0 ? scale : SINO_USUAL_SCALE, error);
  GstBuffer *blank = gst_buffer_new();
  sino_buffer_set_tag(blank, tag);
  g_queue_push_tail(&((State *)stage->state)->blanks, blank);
  return true;
}

static bool begin(SinoStage *stage, SinoError *error) {
  (void)error;
  const SinoCtStream *ct = &stage->observation->stream.ct;
  State *state = stage->state;
  if (!ct->is_attenuation)
    state->scale = 1;
  else if (ct->pixel_type == SINO_PIXEL_U16)
    state->scale = 0x1p-8f;
  return true;
}

/* The rows of a pass that only finds the centre come again, and are counted then. */
static bool end_pass(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const SinoCtPlan *plan = &stage->plan->ct;
  SinoCorrectCounts counts = {0};
  bool counted =
      state->correct && (sino_ct_pass(plan, state->pass)->slices || plan->passes->len == 1);
  bool ok = !counted || sino_correct_counts(state->correct, &counts, error);
  sino_job_add(stage->job, SINO_COUNTED_CLAMPED, (int64_t)counts.clamped);
  sino_job_add(stage->job, SINO_COUNTED_REPAIRED, (int64_t)counts.repaired);
  sino_job_add(stage->job, SINO_COUNTED_ZINGERS, (int64_t)counts.zingers);
  g_clear_pointer(&state->correct, sino_correct_destroy);
  return ok;
}

static bool begin_pass(SinoStage *stage, size_t pass, SinoError *error) {
  State *state = stage->state;
  const SinoCtStream *ct = &stage->observation->stream.ct;
  const SinoOptions *options = sino_job_settings(stage->job);
  SinoCorrectSettings settings = {.columns = ct->scanner.columns,
                                  .sampling = sino_ct_pass(&stage->plan->ct, pass)->sampling,
                                  .type = ct->pixel_type,
                                  .is_attenuation = ct->is_attenuation,
                                  .scale = state->scale,
                                  .flat = (float)ct->flat_counts,
                                  .fills_dead = options->at[SINO_SET_DEAD_PIXELS].value != 0,
                                  .removes_zingers = options->at[SINO_SET_ZINGERS].value != 0,
                                  .paganin_pixels = stage->plan->ct.paganin_pixels,
                                  .block = stage->plan->block};
  state->pass = pass;
  state->correct = sino_correct_create(stage->queue, &settings, error);
  return state->correct;
}

/* The outer bands of a scan may lie outside the beam, so one near the middle speaks for all. */
static size_t judged_pass(const SinoCtPlan *plan) {
  return sino_ct_pass(plan, 0)->slices ? plan->passes->len / 2 : 0;
}

/* Looks at the first views after each set of darks or flats. A scan that cannot work stops at once,
 * but one that is live or under way goes on, since its next flats may be sound. */
static bool judge(SinoStage *stage, const void *frames, size_t count, SinoError *error) {
  State *state = stage->state;
  const SinoStream *stream = &stage->observation->stream;
  SinoFramesVerdict verdict = SINO_FRAMES_SOUND;
  if (state->is_judged || state->pass != judged_pass(&stage->plan->ct))
    return true;
  if (!sino_correct_judge(state->correct, frames, count, &verdict, error))
    return false;
  bool goes_on =
      state->has_been_judged || stream->ct.is_live || verdict == SINO_FRAMES_BRIGHT_DARKS;
  state->is_judged = state->has_been_judged = true;
  if (verdict == SINO_FRAMES_SOUND || state->warned >> verdict & 1)
    return true;
  if (!goes_on)
    return SINO_REFUSE(error, "%s: %s", stream->name, FAULTS[verdict]);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  sino_warn(warnings, "%s: %s", stream->name, FAULTS[verdict]);
  sino_link_warn(stage->link, warnings);
  state->warned |= 1u << verdict;
  return true;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  bool is_view = tag->frame_kind == SINO_FRAME_VIEW;
  if (state->scale == 0 && is_view && !seek_scale(stage, buffer, tag, error))
    return false;
  if (state->scale == 0)
    return true;
  if ((!state->correct || tag->pass != state->pass) &&
      !(end_pass(stage, error) && begin_pass(stage, tag->pass, error)))
    return false;
  const void *frames = sino_stage_read(stage, buffer, error);
  if (!frames)
    return false;
  if (!is_view) {
    state->is_judged = false;
    return sino_correct_add(state->correct, tag->frame_kind, frames, tag->count, error);
  }
  g_autoptr(GstBuffer) output = NULL;
  SinoHalf *views = new_views(stage, tag, &output, error);
  return views && judge(stage, frames, tag->count, error) &&
         sino_correct_run(state->correct, frames, tag->count, views, error) &&
         push_views(stage, g_steal_pointer(&output), tag);
}

static bool drain(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  if ((state->scale == 0 && !settle_scale(stage, SINO_USUAL_SCALE, error)) ||
      !end_pass(stage, error))
    return false;
  uint64_t clamped = sino_job_counted(stage->job, SINO_COUNTED_CLAMPED);
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (clamped)
    sino_warn(warnings,
              "%" G_GUINT64_FORMAT " pixels were clamped: no brighter than the dark, not finite, "
              "out of range, or with no usable flat.",
              clamped);
  sino_link_warn(stage->link, warnings);
  return true;
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_correct_destroy(state->correct);
  g_queue_clear_full(&state->blanks, (GDestroyNotify)gst_mini_object_unref);
}

const SinoStageType sino_correct_type = {
    .info = {"sinocorrect", "Flat and dark correction", "Filter",
             "Turns detector frames into half-float attenuation", SINO_CAPS_FRAMES,
             SINO_CAPS_ATTENUATION, SINO_OF_CORRECT, sizeof(State)},
    .is_urgent = true,
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
