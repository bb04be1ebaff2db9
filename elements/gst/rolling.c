#include "gst/rolling.h"

#include <math.h>

/* A plan counts spectra, and a downsampled series has fewer samples. */
static size_t stride_of(const SinoStage *stage) {
  return MAX(stage->plan->pulsar.series.downsample, 1);
}

static size_t window_of(const SinoStage *stage) {
  return stage->plan->window / stride_of(stage);
}

static uint64_t end_of(GstBuffer *block) {
  return sino_buffer_tag(block)->first + sino_buffer_tag(block)->count;
}

static bool give_window(SinoRolling *rolling, SinoStage *stage, uint64_t end, bool at_end,
                        SinoWindowFunc give, SinoError *error) {
  size_t count = MIN(end, window_of(stage));
  g_autoptr(GstBufferList) blocks = gst_buffer_list_new();
  for (GList *link = rolling->blocks.head; link; link = link->next)
    if (end_of(link->data) > end - count && sino_buffer_tag(link->data)->first < end)
      gst_buffer_list_add(blocks, gst_buffer_ref(link->data));
  rolling->last_end = end;
  return give(stage,
              &(SinoTag){.first = end - count,
                         .count = count,
                         .window = blocks,
                         .is_complete = at_end || count == window_of(stage)},
              error);
}

bool sino_rolling_add(SinoRolling *rolling, SinoStage *stage, GstBuffer *block, SinoWindowFunc give,
                      SinoError *error) {
  size_t window = window_of(stage), hop = stage->plan->hop / stride_of(stage);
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
  uint64_t waiting = sino_job_counted(stage->job, SINO_COUNTED_READ) -
                     sino_job_counted(stage->job, SINO_COUNTED_OUT);
  sino_job_add(stage->job, SINO_COUNTED_OUT, (int64_t)MIN(tag->count * stride_of(stage), waiting));

  for (; rolling->next_end <= rolling->received; rolling->next_end += hop)
    if (!give_window(rolling, stage, rolling->next_end, false, give, error))
      return false;
  while (end_of(rolling->blocks.head->data) + window <= rolling->received)
    gst_buffer_unref(g_queue_pop_head(&rolling->blocks));
  return true;
}

bool sino_rolling_drain(SinoRolling *rolling, SinoStage *stage, bool repeat_partial,
                        SinoWindowFunc give, SinoError *error) {
  bool partial = rolling->received && rolling->received < window_of(stage);
  if (rolling->received == rolling->last_end && !(repeat_partial && partial))
    return true;
  return give_window(rolling, stage, rolling->received, true, give, error);
}

void sino_rolling_clear(SinoRolling *rolling) {
  g_queue_clear_full(&rolling->blocks, (GDestroyNotify)gst_mini_object_unref);
}

/* The device's table of a window's blocks. */
typedef struct {
  SinoDevice *device;
  GstBufferList *window;
  SinoSeriesPart *parts;
} Parts;

static void free_parts(gpointer data) {
  Parts *parts = data;
  sino_device_free(parts->device, parts->parts);
  gst_buffer_list_unref(parts->window);
  g_free(parts);
}

static Parts *list_parts(SinoStage *stage, const SinoTag *window, SinoError *error) {
  guint count = gst_buffer_list_length(window->window);
  g_autofree SinoSeriesPart *list = g_new(SinoSeriesPart, count);
  for (guint i = 0; i < count; i++) {
    SinoSpan span = sino_window_span(window, i);
    list[i] = (SinoSeriesPart){sino_stage_read(stage, span.block, error), span.tag->count,
                               span.skip, span.count, span.place};
    if (!list[i].block)
      return NULL;
  }
  Parts *parts = g_new(Parts, 1);
  *parts = (Parts){sino_queue_device(stage->queue), gst_buffer_list_ref(window->window),
                   sino_queue_alloc_copy(stage->queue, list, count * sizeof *list, error)};
  sino_stage_hold(stage, parts, free_parts);
  return parts->parts ? parts : NULL;
}

/* A window may have thousands of blocks and hundreds of DMs, so its blocks are listed only once. */
bool sino_window_gather(SinoStage *stage, const SinoTag *window, size_t dm_index, float *series,
                        SinoError *error) {
  Parts *parts = stage->held;
  if (!parts || parts->window != window->window)
    parts = list_parts(stage, window, error);
  return parts &&
         sino_series_gather(stage->queue, stage->plan->pulsar.series, parts->parts,
                            gst_buffer_list_length(window->window), dm_index, series, error);
}
