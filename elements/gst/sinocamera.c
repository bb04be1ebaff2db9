/* Takes grey video, and is the job's source of it: each frame is a view, unless an operator has
 * marked it. Counts views read and lost. */
#include "gst/elements.h"
#include "gst/inlet.h"
#include "gst/live_scan.h"

#include <gst/video/video.h>

enum { MOMENT_MS = 50 };

typedef struct {
  SinoLiveScan live;
  GstSample *sample; /* the last */
  uint64_t number;
  GCancellable *cancel;
} State;

static void unmap_frame(gpointer frame) {
  gst_video_frame_unmap(frame);
  g_free(frame);
}

/* A frame that is cut off has no bytes. One whose rows are padded is copied. */
static GBytes *pixels_of(GstBuffer *buffer, GstVideoInfo info, size_t line_bytes) {
  size_t rows = (size_t)info.height;
  /* Some cameras leave out the padding that GStreamer's rows should have. */
  if (gst_buffer_get_size(buffer) == line_bytes * rows)
    info.stride[0] = (gint)line_bytes, info.size = line_bytes * rows;
  g_autofree GstVideoFrame *frame = g_new(GstVideoFrame, 1);
  if ((!gst_buffer_get_video_meta(buffer) && gst_buffer_get_size(buffer) < info.size) ||
      !gst_video_frame_map(frame, &info, buffer, GST_MAP_READ))
    return g_bytes_new(NULL, 0);
  const guint8 *first = frame->data[0];
  ptrdiff_t stride = GST_VIDEO_FRAME_PLANE_STRIDE(frame, 0);
  if (stride == (ptrdiff_t)line_bytes)
    return g_bytes_new_with_free_func(first, rows * line_bytes, unmap_frame,
                                      g_steal_pointer(&frame));
  guint8 *packed = g_malloc(rows * line_bytes);
  for (size_t row = 0; row < rows; row++)
    memcpy(packed + row * line_bytes, first + (ptrdiff_t)row * stride, line_bytes);
  gst_video_frame_unmap(frame);
  return g_bytes_new_take(packed, rows * line_bytes);
}

/* A camera's offsets count frames, and a file's count bytes. A counter may also start again. */
static size_t frames_between(GstBuffer *before, GstBuffer *after) {
  if (!GST_BUFFER_OFFSET_IS_VALID(before) || !GST_BUFFER_OFFSET_IS_VALID(after) ||
      after->offset <= before->offset)
    return 1;
  guint64 step = after->offset - before->offset, bytes = gst_buffer_get_size(before);
  if (before->offset_end == before->offset + 1)
    return MIN(step, SINO_MAX_FRAMES);
  if (bytes && step % bytes == 0)
    return MIN(step / bytes, SINO_MAX_FRAMES);
  return GST_BUFFER_OFFSET_END_IS_VALID(before) || step > bytes ? 1 : step;
}

static SinoFeedResult hear(SinoLink *link, bool is_between, bool wait, SinoNews *news) {
  State *state = link->state;
  bool has_ended = false;
  GstSample *sample = NULL;
  do /* an order must be obeyed though the camera is silent */
    sample = sino_inlet_take(sino_inlet_of(link->element), wait ? MOMENT_MS : 0, &has_ended);
  while (is_between && !sample && !has_ended);
  GstVideoInfo info;
  sino_orders_reach(link->job, g_get_monotonic_time());
  if (!sample)
    return has_ended ? SINO_FEED_END : SINO_FEED_NOT_YET;
  GstBuffer *buffer = gst_sample_get_buffer(sample);
  state->number += state->sample ? frames_between(gst_sample_get_buffer(state->sample), buffer) : 0;
  g_clear_pointer(&state->sample, gst_sample_unref);
  state->sample = sample;
  if (!gst_video_info_from_caps(&info, gst_sample_get_caps(sample)))
    return SINO_FEED_FRAME;
  size_t bytes = (size_t)GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0);
  bool is_big = GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GRAY16_BE;
  news->kind = SINO_NEWS_FRAME;
  news->number = state->number;
  news->image =
      (SinoImage){(size_t)info.height,
                  (size_t)info.width,
                  {bytes, .is_swapped = bytes > 1 && is_big != (G_BYTE_ORDER == G_BIG_ENDIAN)},
                  SINO_PACKING_PLAIN,
                  pixels_of(buffer, info, bytes * (size_t)info.width)};
  return SINO_FEED_FRAME;
}

static void complain(SinoLink *link, const SinoError *why) {
  sino_job_add(link->job, SINO_COUNTED_MALFORMED, 1);
  if (sino_job_counted(link->job, SINO_COUNTED_MALFORMED) == 1)
    sino_link_warnf(link, "a frame of the camera is left out: %s", why->message);
}

static bool start_listening(SinoLink *link, GCancellable *cancel, SinoError *error) {
  ((State *)link->state)->cancel = cancel;
  return sino_live_scan_listen(
      link, (SinoDetectorType){"camera", "video", .hear = hear, .complain = complain}, error);
}

/* Unless more observations were asked for, a scan's last angle ends the run. */
static const SinoStream *await_scan(SinoLink *link, GPtrArray *warnings, SinoError *error) {
  State *state = link->state;
  if (link->observation && !state->live.was_ended && !state->live.has_view &&
      !sino_job_settings(link->job)->at[SINO_SET_OBSERVATIONS].given)
    return NULL;
  const SinoStream *stream = sino_live_scan_await(link, warnings, error);
  if (!stream && !state->sample && !g_cancellable_is_cancelled(state->cancel))
    sino_error_set(error, SINO_ERROR_INPUT, "the camera ended before its first frame.");
  return stream;
}

static void close_input(SinoLink *link) {
  sino_live_scan_close(link);
  g_clear_pointer(&((State *)link->state)->sample, gst_sample_unref);
}

const SinoSourceType sino_camera_type = {
    .info = {"sinocamera", "CT camera", "Filter/Converter/Video",
             "Makes grey video the views of a live scan",
             "video/x-raw, format = { GRAY16_LE, GRAY16_BE, GRAY8 }, width = [ 1, 32768 ], "
             "height = [ 1, 32768 ]",
             SINO_CAPS_FRAMES, SINO_OF_CAMERA, sizeof(State)},
    .counts_itself = true,
    .listen = start_listening,
    .await = await_scan,
    .read = sino_scan_source_read,
    .close = close_input};
