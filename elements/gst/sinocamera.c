/* Takes grey video, and is the job's source of it: gives the darks and flats that options name, and
 * then each frame as a view. Counts views read and lost. */
#include "gst/elements.h"
#include "gst/inlet.h"
#include "gst/scan_source.h"

#include <gst/video/video.h>

typedef struct {
  SinoStack stack; /* of the one frame in `sample` */
  SinoInlet *inlet;
  GstSample *sample;
  bool was_given;
  size_t number;
} Camera;

static bool read_frame(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  const Camera *camera = (Camera *)stack;
  GstBuffer *buffer = gst_sample_get_buffer(camera->sample);
  GstVideoInfo info;
  GstVideoFrame frame;
  if (!gst_video_info_from_caps(&info, gst_sample_get_caps(camera->sample)) ||
      (size_t)info.width != stack->columns || (size_t)info.height != stack->rows)
    return SINO_REFUSE(error, "the camera's frame %zu is not of the first one's size.",
                       camera->number);
  size_t bytes = (size_t)GST_VIDEO_INFO_COMP_PSTRIDE(&info, 0), line_bytes = stack->columns * bytes;
  /* Some cameras leave out the padding that GStreamer's rows should have. */
  if (gst_buffer_get_size(buffer) == line_bytes * stack->rows)
    info.stride[0] = (gint)line_bytes, info.size = line_bytes * stack->rows;
  if ((!gst_buffer_get_video_meta(buffer) && gst_buffer_get_size(buffer) < info.size) ||
      !gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ))
    return SINO_REFUSE(error, "the camera's frame %zu is cut off.", camera->number);
  bool is_big = GST_VIDEO_INFO_FORMAT(&info) == GST_VIDEO_FORMAT_GRAY16_BE;
  SinoStoredType stored = {bytes,
                           .is_swapped = bytes > 1 && is_big != (G_BYTE_ORDER == G_BIG_ENDIAN)};
  for (size_t row = 0; row < part.rows; row++)
    sino_pixels_convert((const guint8 *)frame.data[0] +
                            (ptrdiff_t)(part.top + row) * GST_VIDEO_FRAME_PLANE_STRIDE(&frame, 0),
                        stored, stack->columns, part.type,
                        (guint8 *)pixels + row * stack->columns * sino_pixel_bytes(part.type));
  gst_video_frame_unmap(&frame);
  return true;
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

static SinoFeedResult next_frame(void *self, bool wait, SinoStoredFrame *frame,
                                 GPtrArray *warnings) {
  (void)warnings;
  Camera *camera = self;
  if (camera->was_given) {
    bool has_ended = false;
    GstSample *sample = sino_inlet_take(camera->inlet, wait, &has_ended);
    if (!sample)
      return has_ended ? SINO_FEED_END : SINO_FEED_NOT_YET;
    camera->number +=
        frames_between(gst_sample_get_buffer(camera->sample), gst_sample_get_buffer(sample));
    gst_sample_unref(camera->sample);
    camera->sample = sample;
  }
  camera->was_given = true;
  *frame = (SinoStoredFrame){&camera->stack, 0, SINO_FRAME_VIEW, camera->number};
  return SINO_FEED_FRAME;
}

static void release(SinoStack *stack) {
  gst_sample_unref(((Camera *)stack)->sample);
}

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  SinoInlet *inlet = sino_inlet_of(link->element);
  bool has_ended = false;
  g_autoptr(GstSample) sample = sino_inlet_take(inlet, true, &has_ended);
  GstVideoInfo info;
  if (!sample || !gst_video_info_from_caps(&info, gst_sample_get_caps(sample))) {
    sino_error_set(error, SINO_ERROR_INPUT, "the camera ended before its first frame.");
    return NULL;
  }
  Camera *camera = g_new(Camera, 1);
  *camera = (Camera){
      {g_strdup("camera"), 1, (size_t)info.height, (size_t)info.width, true, read_frame, release},
      inlet,
      g_steal_pointer(&sample)};
  SinoContents *contents = sino_contents_new(camera->stack.name);
  contents->stream.format = "video";
  contents->feed = (SinoFeed){next_frame, NULL, camera};
  g_ptr_array_add(contents->stacks, camera);
  sino_contents_set_shape(contents, &camera->stack);
  SinoCtReader *reader =
      sino_ct_open_contents(contents, sino_job_settings(link->job), warnings, error);
  return sino_scan_source_start(link->state, reader, cancel, error);
}

const SinoSourceType sino_camera_type = {
    .info = {"sinocamera", "CT camera", "Filter/Converter/Video",
             "Makes grey video the views of a live scan",
             "video/x-raw, format = { GRAY16_LE, GRAY16_BE, GRAY8 }, width = [ 1, 32768 ], "
             "height = [ 1, 32768 ]",
             SINO_CAPS_FRAMES, SINO_OF_CAMERA, sizeof(SinoScanSource)},
    .counts_itself = true,
    .open = open_input,
    .read = sino_scan_source_read,
    .close = sino_scan_source_close};
