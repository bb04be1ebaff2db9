/* Takes windows of views, and gives three slices of each as a video frame, in the format and size
 * that the next element prefers. A click in a video sink moves the slices. */
#include "gst/elements.h"
#include "gst/slices.h"

#include <gst/video/video.h>

#define VIDEO_CAPS                                                                                 \
  "video/x-raw, format = (string) { BGRx, RGBx, xRGB, xBGR, BGRA, RGBA, ARGB, ABGR, RGB, BGR, "    \
  "RGB16, RGB15, I420, YV12, NV12, NV21, YUY2, UYVY, Y42B, Y444, AYUV, GRAY8 }, "                  \
  "width = [ 16, 8192 ], height = [ 16, 8192 ], framerate = [ 0/1, 1000/1 ]"

typedef struct {
  SinoSlices slices;
  GstVideoInfo drawn, wanted;
  GstVideoConverter *converter;
} State;

static GstCaps *fixate(GstCaps *allowed) {
  GstCaps *caps = gst_caps_make_writable(gst_caps_truncate(allowed));
  GstStructure *video = gst_caps_get_structure(caps, 0);
  gst_structure_fixate_field_string(video, "format", "BGRx");
  gst_structure_fixate_field_nearest_int(video, "width", SINO_PREVIEW_WIDTH);
  gst_structure_fixate_field_nearest_int(video, "height", SINO_PREVIEW_HEIGHT);
  gst_structure_fixate_field_nearest_fraction(video, "framerate", 0, 1);
  if (gst_structure_has_field(video, "pixel-aspect-ratio"))
    gst_structure_fixate_field_nearest_fraction(video, "pixel-aspect-ratio", 1, 1);
  return gst_caps_fixate(caps);
}

/* A scan that is read in several passes never has all its views at hand. */
static bool has_preview(const SinoStage *stage) {
  return !stage->plan->ct.is_banded;
}

static bool begin(SinoStage *stage, SinoError *error) {
  return !has_preview(stage) || sino_slices_begin(&((State *)stage->state)->slices, stage, error);
}

static bool make_converter(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(stage->src_pad);
  gst_video_info_set_format(&state->drawn, GST_VIDEO_FORMAT_BGRx, SINO_PREVIEW_WIDTH,
                            SINO_PREVIEW_HEIGHT);
  if (caps && gst_video_info_from_caps(&state->wanted, caps)) {
    state->drawn.fps_n = state->wanted.fps_n;
    state->drawn.fps_d = state->wanted.fps_d;
    state->converter = gst_video_converter_new(&state->drawn, &state->wanted, NULL);
  }
  return state->converter ||
         SINO_REFUSE(error, "sinopreview found no video format that the next element takes.");
}

static GstBuffer *video_frame(State *state, cairo_surface_t *picture) {
  g_autoptr(GstBuffer) drawn =
      gst_buffer_new_wrapped_full(GST_MEMORY_FLAG_READONLY, cairo_image_surface_get_data(picture),
                                  state->drawn.size, 0, state->drawn.size, NULL, NULL);
  GstBuffer *output = gst_buffer_new_allocate(NULL, state->wanted.size, NULL);
  GstVideoFrame from, to;
  if (gst_video_frame_map(&from, &state->drawn, drawn, GST_MAP_READ)) {
    if (gst_video_frame_map(&to, &state->wanted, output, GST_MAP_WRITE)) {
      gst_video_converter_frame(state->converter, &from, &to);
      gst_video_frame_unmap(&to);
    }
    gst_video_frame_unmap(&from);
  }
  return output;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  (void)buffer;
  State *state = stage->state;
  SinoPreview preview;
  if (!has_preview(stage))
    return true;
  if ((!state->converter && !make_converter(stage, error)) ||
      !sino_slices_make(&state->slices, stage, tag, &preview, error))
    return false;
  g_autoptr(cairo_t) canvas = sino_draw_preview(stage->observation, &preview);
  GstBuffer *frame = video_frame(state, cairo_get_target(canvas));
  /* Stamped with the time it was made, so a sink neither drops it as late nor slows the scan. */
  GstClockTime now = gst_element_get_current_running_time(GST_ELEMENT(stage));
  GST_BUFFER_PTS(frame) = GST_CLOCK_TIME_IS_VALID(now) ? now : 0;
  return sino_stage_push(stage, frame,
                         &(SinoTag){.first = tag->first,
                                    .count = tag->count,
                                    .is_complete = tag->is_complete,
                                    .center = tag->center,
                                    .at = {preview.at[0], preview.at[1], preview.at[2]}});
}

static void navigate(SinoStage *stage, SinoJob *job, GstEvent *event) {
  g_autoptr(GstCaps) caps = gst_pad_get_current_caps(stage->src_pad);
  GstVideoInfo video;
  double x = 0, y = 0;
  if (gst_navigation_event_get_type(event) == GST_NAVIGATION_EVENT_MOUSE_BUTTON_PRESS &&
      gst_navigation_event_parse_mouse_button_event(event, NULL, &x, &y) && caps &&
      gst_video_info_from_caps(&video, caps))
    sino_preview_click(job, x * SINO_PREVIEW_WIDTH / video.width,
                       y * SINO_PREVIEW_HEIGHT / video.height);
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  g_clear_pointer(&state->converter, gst_video_converter_free);
  sino_slices_clear(&state->slices, stage);
}

const SinoStageType sino_preview_type = {
    .info = {"sinopreview", "CT preview", "Filter/Converter/Video",
             "Shows three slices of each window as video", SINO_CAPS_PROJECTIONS, VIDEO_CAPS,
             SINO_OF_PREVIEW, sizeof(State)},
    .is_urgent = true,
    .begin = begin,
    .process = process,
    .end = end,
    .fixate = fixate,
    .navigate = navigate};
