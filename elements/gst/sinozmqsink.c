/* Journals and then publishes each report as `detection`, and an `observation` at the start and the
 * end. Publishes video frames and pictures of the DPS as `preview`, and `status` each second. It
 * never waits for a subscriber. Without `out` it keeps no journal. */
#include "formats/canvas.h"
#include "formats/pictures.h"
#include "gst/elements.h"
#include "gst/previews.h"
#include "gst/station.h"
#include "job/report.h"

#include <gst/video/video.h>

/* A stalled subscriber's queue counts messages, so this is what bounds its bytes. */
enum { MAX_PREVIEW_BYTES = 1 << 20 };

typedef struct {
  SinoSeat *seat;
  SinoOutlet *outlet;
  gint64 linger_until_us;
} State;

static bool start(SinoLink *link, SinoError *error) {
  State *state = link->state;
  state->seat = sino_station_join(link, error);
  state->outlet = state->seat ? sino_station_outlet(state->seat) : NULL;
  return state->seat != NULL;
}

static void join(SinoLink *link) {
  sino_station_set_job(((State *)link->state)->seat);
}

static bool begin(SinoLink *link, SinoError *error) {
  (void)error;
  sino_station_begin(((State *)link->state)->seat);
  return true;
}

static bool finish(SinoLink *link, SinoError *error) {
  (void)error;
  sino_station_finish(((State *)link->state)->seat);
  return true;
}

static cairo_surface_t *halved(cairo_surface_t *picture) {
  cairo_surface_t *half = cairo_image_surface_create(
      CAIRO_FORMAT_RGB24, (cairo_image_surface_get_width(picture) + 1) / 2,
      (cairo_image_surface_get_height(picture) + 1) / 2);
  cairo_t *pen = cairo_create(half);
  cairo_scale(pen, 0.5, 0.5);
  cairo_set_source_surface(pen, picture, 0, 0);
  cairo_paint(pen);
  cairo_destroy(pen);
  return half;
}

/* Takes `picture`. */
static GBytes *small_png(cairo_surface_t *picture) {
  GBytes *png = sino_surface_png(picture);
  while (g_bytes_get_size(png) > MAX_PREVIEW_BYTES) {
    cairo_surface_t *whole = picture;
    picture = halved(whole);
    cairo_surface_destroy(whole);
    g_bytes_unref(png);
    png = sino_surface_png(picture);
  }
  cairo_surface_destroy(picture);
  return png;
}

static bool send_slices(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                        SinoError *error) {
  GstVideoInfo info;
  GstVideoFrame frame;
  if (!gst_video_info_from_caps(&info, caps) ||
      !gst_video_frame_map(&frame, &info, buffer, GST_MAP_READ))
    return SINO_FAIL(error, "cannot read a preview frame.");
  g_autoptr(GBytes) png = small_png(cairo_image_surface_create_for_data(
      frame.data[0], CAIRO_FORMAT_RGB24, info.width, info.height, frame.info.stride[0]));
  gst_video_frame_unmap(&frame);

  g_autoptr(JsonObject) body = sino_describe_preview(link->observation, tag);
  return sino_outlet_send_one(((State *)link->state)->outlet, SINO_TOPIC_PREVIEW, body, png, error);
}

static bool send_excerpt(SinoLink *link, const SinoTag *tag, SinoError *error) {
  g_autoptr(JsonObject) body = sino_describe_preview(link->observation, tag);
  g_autoptr(GBytes) png =
      sino_draw_excerpt(g_bytes_get_data(tag->excerpt, NULL), tag->tracks, body);
  return sino_outlet_send_one(((State *)link->state)->outlet, SINO_TOPIC_PREVIEW, body, png, error);
}

static void send_reports(SinoLink *link, const GPtrArray *reports) {
  g_autoptr(GArray) records = sino_records_new();
  SinoError warning;
  for (guint i = 0; i < reports->len; i++) {
    const SinoReport *report = reports->pdata[i];
    sino_records_add(records, report->json, report->picture, report->par);
  }
  if (!sino_outlet_send(((State *)link->state)->outlet, SINO_TOPIC_DETECTION, records, &warning))
    sino_link_warnf(link, "%s", warning.message);
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  if (!tag->reports)
    return gst_structure_has_name(gst_caps_get_structure(caps, 0), SINO_CAPS_VOLUME) ||
           send_slices(link, buffer, tag, caps, error);
  send_reports(link, tag->reports);
  return !tag->excerpt || send_excerpt(link, tag, error);
}

static bool lingers(SinoLink *link) {
  State *state = link->state;
  const SinoOptionValue *linger = &link->options->at[SINO_SET_LINGER];
  if (!state->linger_until_us) {
    if (!sino_station_end(state->seat) || linger->value == 0 || !link->job)
      return false;
    state->linger_until_us = g_get_monotonic_time() + (gint64)(1e6 * linger->value);
  }
  SinoArchivers archivers = sino_outlet_archivers(state->outlet);
  if ((archivers.known && !archivers.behind) || sino_job_is_interrupted(link->job))
    return false;
  if (g_get_monotonic_time() < state->linger_until_us)
    return true;
  sino_link_warnf(link, "--linger %s is over, and %s. The journal keeps the records.", linger->text,
                  archivers.known ? "an archiver is still behind" : "no archiver came");
  return false;
}

static void stop(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->seat, sino_station_leave);
}

const SinoSinkType sino_zmqsink_type = {
    .info = {"sinozmqsink", "ZeroMQ publisher", "Sink/Network",
             "Journals detections, and publishes them with previews and status",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME "; video/x-raw, format = (string) BGRx",
             NULL, SINO_OF_ZMQ_SINK, sizeof(State)},
    .begins_last = true,
    .start = start,
    .join = join,
    .begin = begin,
    .render = render,
    .finish = finish,
    .lingers = lingers,
    .stop = stop};
