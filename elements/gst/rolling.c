#include "gst/rolling.h"

#include <math.h>

static uint64_t end_of(GstBuffer *block) {
  return sino_buffer_tag(block)->first + sino_buffer_tag(block)->count;
}

static bool give_window(SinoRolling *rolling, SinoStage *stage, uint64_t end, bool at_end,
                        SinoWindowFunc give, SinoError *error) {
  size_t count = MIN(end, stage->plan->window);
  g_autoptr(GstBufferList) blocks = gst_buffer_list_new();
  for (GList *link = rolling->blocks.head; link; link = link->next)
    if (end_of(link->data) > end - count && sino_buffer_tag(link->data)->first < end)
      gst_buffer_list_add(blocks, gst_buffer_ref(link->data));
  rolling->last_end = end;
  return give(stage,
              &(SinoTag){.first = end - count,
                         .count = count,
                         .window = blocks,
                         .is_complete = at_end || count == stage->plan->window},
              error);
}

bool sino_rolling_add(SinoRolling *rolling, SinoStage *stage, GstBuffer *block, SinoWindowFunc give,
                      SinoError *error) {
  size_t window = stage->plan->window, hop = stage->plan->hop;
  const SinoTag *tag = sino_buffer_tag(block);
  if (tag->first != rolling->received)
    return SINO_FAIL(error,
                     "%s expected position %" G_GUINT64_FORMAT
                     " of the stream, and got %" G_GUINT64_FORMAT
                     ". No element before it may drop buffers.",
                     GST_OBJECT_NAME(stage), rolling->received, tag->first);
  if (!rolling->next_end)
    rolling->next_end = window % hop > hop / 2 ? window % hop : window % hop + hop;
  g_queue_push_tail(&rolling->blocks, gst_buffer_ref(block));
  rolling->received += tag->count;
  sino_job_add(stage->job, SINO_COUNTED_OUT, (int64_t)tag->count);

  for (; rolling->next_end <= rolling->received; rolling->next_end += hop)
    if (!give_window(rolling, stage, rolling->next_end, false, give, error))
      return false;
  while (end_of(rolling->blocks.head->data) + window <= rolling->received)
    gst_buffer_unref(g_queue_pop_head(&rolling->blocks));
  return true;
}

bool sino_rolling_drain(SinoRolling *rolling, SinoStage *stage, bool repeat_partial,
                        SinoWindowFunc give, SinoError *error) {
  bool partial = rolling->received && rolling->received < stage->plan->window;
  if (rolling->received == rolling->last_end && !(repeat_partial && partial))
    return true;
  return give_window(rolling, stage, rolling->received, true, give, error);
}

void sino_rolling_clear(SinoRolling *rolling) {
  g_queue_clear_full(&rolling->blocks, (GDestroyNotify)gst_mini_object_unref);
}

bool sino_window_gather(SinoStage *stage, const SinoTag *window, size_t dm_index, float *series,
                        SinoError *error) {
  for (guint i = 0; i < gst_buffer_list_length(window->window); i++) {
    SinoSpan span = sino_window_span(window, i);
    const float *block = sino_stage_read(stage, span.block, error);
    if (!block)
      return false;
    sino_queue_copy(stage->queue, series + span.place, 0,
                    block + dm_index * span.tag->count + span.skip, 0, span.count * sizeof *series,
                    1);
  }
  return sino_queue_check(stage->queue, error);
}

bool sino_window_views(SinoStage *stage, const SinoTag *window, SinoFbp *fbp, float *scale,
                       SinoError *error) {
  const SinoCtStream *ct = &stage->observation->stream.ct;
  double pixel_mm = stage->plan->ct.pixel_mm;
  g_autofree const SinoHalf **frames = g_new(const SinoHalf *, window->count);
  g_autofree double *angles_rad = g_new(double, window->count);
  for (guint i = 0; i < gst_buffer_list_length(window->window); i++) {
    SinoSpan span = sino_window_span(window, i);
    const SinoHalf *block = sino_stage_read(stage, span.block, error);
    if (!block)
      return false;
    for (size_t view = 0; view < span.count; view++) {
      frames[span.place + view] =
          block + (span.skip + view) * (size_t)ct->rows * (size_t)ct->columns;
      angles_rad[span.place + view] = g_array_index(span.tag->angles_rad, double, span.skip + view);
    }
    *scale = (float)(1 / (span.tag->scale * (isnan(pixel_mm) ? 1 : pixel_mm)));
  }
  return sino_fbp_set_views(fbp, frames, angles_rad, window->count, error);
}
