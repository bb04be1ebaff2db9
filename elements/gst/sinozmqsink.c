/* Publishes on a ZeroMQ PUB socket: each report as `detection`, or each video frame as `preview`,
 * and an `observation` at the start and the end. It never waits for a subscriber.
 *
 * The sinks of one pipeline that name one endpoint share its socket. Those of one job announce an
 * observation when the first begins it, and when the last has finished. */
#include "formats/canvas.h"
#include "gst/elements.h"
#include "job/tracker.h"
#include "net/wire.h"

#include <gst/video/video.h>

typedef enum { IDLE, BEGUN, FINISHED } Phase;

typedef struct {
  const void *pipeline;
  char *endpoint; /* as it was given */
  SinoPublisher *publisher;
  GSList *sinks; /* of State */
} Outlet;

typedef struct {
  Outlet *outlet;
  SinoLink *link;
  Phase phase; /* in its job's observation */
} State;

/* The lock guards the outlets, their sockets, and the phases of their sinks. */
static GMutex lock;
static GSList *outlets;

static const void *pipeline_of(GstElement *element) {
  GstObject *top = GST_OBJECT(element);
  while (GST_OBJECT_PARENT(top))
    top = GST_OBJECT_PARENT(top);
  return top;
}

static Outlet *find_outlet(const void *pipeline, const char *endpoint) {
  for (GSList *item = outlets; item; item = item->next) {
    Outlet *outlet = item->data;
    if (outlet->pipeline == pipeline && g_str_equal(outlet->endpoint, endpoint))
      return outlet;
  }
  return NULL;
}

static bool join(State *state, const char *endpoint, bool *has_bound, SinoError *error) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  const void *pipeline = pipeline_of(state->link->element);
  Outlet *outlet = find_outlet(pipeline, endpoint);
  *has_bound = !outlet;
  if (!outlet) {
    SinoPublisher *publisher = sino_publisher_new(endpoint, error);
    if (!publisher)
      return false;
    outlet = g_new(Outlet, 1);
    *outlet = (Outlet){pipeline, g_strdup(endpoint), publisher, NULL};
    outlets = g_slist_prepend(outlets, outlet);
  }
  outlet->sinks = g_slist_prepend(outlet->sinks, state);
  state->outlet = outlet;
  return true;
}

static bool start(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const char *endpoint = link->options->at[SINO_SET_PUBLISH].text;
  if (!endpoint)
    return SINO_REFUSE(error,
                       "sinozmqsink needs an address, such as publish=tcp://127.0.0.1:5556.");
  bool has_bound = false;
  state->link = link;
  if (!join(state, endpoint, &has_bound, error))
    return false;
  if (!has_bound)
    return true;
  GstStructure *bound = gst_structure_new(SINO_MESSAGE_PUBLISHING, "endpoint", G_TYPE_STRING,
                                          sino_publisher_endpoint(state->outlet->publisher), NULL);
  gst_element_post_message(link->element,
                           gst_message_new_element(GST_OBJECT(link->element), bound));
  return true;
}

/* How many sinks of this one's outlet and job are in `phase`. */
static int count_in(const State *state, Phase phase) {
  int count = 0;
  for (const GSList *item = state->outlet->sinks; item; item = item->next) {
    const State *other = item->data;
    count += other->link->job == state->link->job && other->phase == phase;
  }
  return count;
}

static bool send_observation(const State *state, const char *event, SinoError *error) {
  g_autoptr(JsonObject) summary = sino_job_summary(state->link->job);
  sino_json_text(summary, "event", event);
  return sino_publisher_send(state->outlet->publisher, "observation", summary, NULL, error);
}

static bool end_observation(const State *state, SinoError *error) {
  for (const GSList *item = state->outlet->sinks; item; item = item->next) {
    State *other = item->data;
    if (other->link->job == state->link->job)
      other->phase = IDLE;
  }
  return send_observation(state, "end", error);
}

static bool begin(SinoLink *link, SinoError *error) {
  State *state = link->state;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  bool is_first = !count_in(state, BEGUN) && !count_in(state, FINISHED);
  if (is_first && !send_observation(state, "start", error))
    return false;
  state->phase = BEGUN;
  return true;
}

static bool finish(SinoLink *link, SinoError *error) {
  State *state = link->state;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  state->phase = FINISHED;
  return count_in(state, IDLE) || count_in(state, BEGUN) || end_observation(state, error);
}

static bool publish(SinoLink *link, const char *topic, JsonObject *body, GBytes *const *attachments,
                    SinoError *error) {
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  return sino_publisher_send(((State *)link->state)->outlet->publisher, topic, body, attachments,
                             error);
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
  JsonArray *slices = sino_json_array(body, "slices");
  for (size_t axis = 0; axis < G_N_ELEMENTS(tag->at); axis++)
    json_array_add_int_element(slices, tag->at[axis]);
  sino_json_number(body, "center", tag->center);
  return publish(link, "preview", body, (GBytes *[]){png, NULL}, error);
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  if (!tag->reports)
    return gst_structure_has_name(gst_caps_get_structure(caps, 0), SINO_CAPS_VOLUME) ||
           send_preview(link, buffer, tag, caps, error);
  for (guint i = 0; i < tag->reports->len; i++) {
    const SinoReport *report = tag->reports->pdata[i];
    g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
    if (!publish(link, "detection", record, (GBytes *[]){report->picture, report->par, NULL},
                 error))
      return false;
  }
  return true;
}

static void stop(SinoLink *link) {
  State *state = link->state;
  Outlet *outlet = state->outlet;
  if (!outlet)
    return;
  G_GNUC_UNUSED g_autoptr(GMutexLocker) locker = g_mutex_locker_new(&lock);
  if (state->phase == FINISHED && !count_in(state, BEGUN)) /* another never began */
    end_observation(state, NULL);
  outlet->sinks = g_slist_remove(outlet->sinks, state);
  if (outlet->sinks)
    return;
  outlets = g_slist_remove(outlets, outlet);
  sino_publisher_free(outlet->publisher);
  g_free(outlet->endpoint);
  g_free(outlet);
}

const SinoSinkType sino_zmqsink_type = {
    .info = {"sinozmqsink", "ZeroMQ publisher", "Sink/Network",
             "Publishes detections or previews on a PUB socket",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME "; video/x-raw, format = (string) BGRx",
             NULL, SINO_OF_ZMQ_SINK, sizeof(State)},
    .start = start,
    .begin = begin,
    .render = render,
    .finish = finish,
    .stop = stop};
