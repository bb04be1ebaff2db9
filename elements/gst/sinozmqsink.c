/* Publishes on a ZeroMQ PUB socket: each report as `detection`, or each video frame as `preview`,
 * and an `observation` at the start and the end. It never waits for a subscriber. */
#include "formats/pictures.h"
#include "gst/elements.h"
#include "job/tracker.h"
#include "net/wire.h"

#include <gst/video/video.h>

typedef struct {
  SinoPublisher *publisher;
} State;

static bool start(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const char *endpoint = link->options->at[SINO_SET_PUBLISH].text;
  if (!endpoint)
    return SINO_REFUSE(error,
                       "sinozmqsink needs an address, such as publish=tcp://127.0.0.1:5556.");
  state->publisher = sino_publisher_new(endpoint, error);
  if (!state->publisher)
    return false;
  GstStructure *bound = gst_structure_new(SINO_MESSAGE_PUBLISHING, "endpoint", G_TYPE_STRING,
                                          sino_publisher_endpoint(state->publisher), NULL);
  gst_element_post_message(link->element,
                           gst_message_new_element(GST_OBJECT(link->element), bound));
  return true;
}

static bool send_observation(SinoLink *link, const char *event, SinoError *error) {
  g_autoptr(JsonObject) summary = sino_job_summary(link->job);
  sino_json_text(summary, "event", event);
  return sino_publisher_send(((State *)link->state)->publisher, "observation", summary, NULL,
                             error);
}

static bool begin(SinoLink *link, SinoError *error) {
  return send_observation(link, "start", error);
}

static bool finish(SinoLink *link, SinoError *error) {
  return send_observation(link, "end", error);
}

static bool send_preview(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                         SinoError *error) {
  GstVideoInfo info;
  GstVideoFrame frame;
  if (!gst_video_info_from_caps(&info, caps) ||
      !gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ))
    return SINO_FAIL(error, "cannot read a preview frame.");
  cairo_surface_t *picture = cairo_image_surface_create_for_data(
      frame.data[0], CAIRO_FORMAT_RGB24, info.width, info.height, frame.info.stride[0]);
  g_autoptr(GBytes) png = sino_surface_png(picture);
  cairo_surface_destroy(picture);
  gst_video_frame_unmap(&frame);

  g_autoptr(JsonObject) body = json_object_new();
  sino_json_text(body, "observation", link->observation->id);
  sino_json_utc(body, "utc");
  sino_json_count(body, "first_view", tag->first);
  sino_json_count(body, "views", tag->count);
  sino_json_count(body, "slice", sino_preview_row(link->observation));
  return sino_publisher_send(((State *)link->state)->publisher, "preview", body,
                             (GBytes *[]){png, NULL}, error);
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  if (!tag->reports)
    return send_preview(link, buffer, tag, caps, error);
  for (guint i = 0; i < tag->reports->len; i++) {
    const SinoReport *report = tag->reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    if (!sino_publisher_send(((State *)link->state)->publisher, "detection", record,
                             (GBytes *[]){report->picture, report->par, NULL}, error))
      return false;
  }
  return true;
}

static void stop(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->publisher, sino_publisher_free);
}

const SinoSinkType sino_zmqsink_type = {.info = {"sinozmqsink", "ZeroMQ publisher", "Sink/Network",
                                                 "Publishes detections or previews on a PUB socket",
                                                 SINO_CAPS_DETECTIONS
                                                 "; video/x-raw, format = (string) BGRx",
                                                 NULL, SINO_OF_ZMQ_SINK, sizeof(State)},
                                        .start = start,
                                        .begin = begin,
                                        .render = render,
                                        .finish = finish,
                                        .stop = stop};
