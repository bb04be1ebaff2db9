/* Shows reports, previews and the job's status on a web page, and serves /metrics. The sinks of one
 * pipeline that name one port share its page. It never waits for a browser. */
#include "gst/elements.h"
#include "gst/previews.h"
#include "job/locked.h"
#include "monitor/server.h"

#include <gst/video/video.h>

typedef struct {
  const void *pipeline;
  int port; /* as it was asked for */
  guint sinks;
  SinoBoard *board;
  SinoServer *server;
} Monitor;

typedef struct {
  Monitor *monitor;
} State;

static GMutex lock; /* guards the list, and each one's count of sinks */
static GSList *monitors;

static Monitor *open_monitor(SinoLink *link, int port, SinoError *error) {
  SinoBoard *board = sino_board_new();
  SinoServer *server = sino_server_open(port, board, error);
  if (!server) {
    sino_board_free(board);
    return NULL;
  }
  Monitor *monitor = g_new(Monitor, 1);
  *monitor = (Monitor){sino_link_pipeline(link), port, 0, board, server};
  monitors = g_slist_prepend(monitors, monitor);
  g_autofree char *address = g_strdup_printf("http://127.0.0.1:%d/", sino_server_port(server));
  sino_link_post(link, SINO_MESSAGE_MONITORING, "address", address);
  return monitor;
}

static bool start(SinoLink *link, SinoError *error) {
  State *state = link->state;
  int port = (int)link->options->at[SINO_SET_MONITOR].value;
  if (!link->options->at[SINO_SET_MONITOR].given)
    return SINO_REFUSE(error, "sinomonitorsink needs a port, as in monitor=8080.");
  SINO_LOCKED(&lock);
  for (const GSList *item = monitors; item; item = item->next) {
    Monitor *monitor = item->data;
    if (monitor->pipeline == sino_link_pipeline(link) && monitor->port == port)
      state->monitor = monitor;
  }
  if (!state->monitor)
    state->monitor = open_monitor(link, port, error);
  if (state->monitor)
    state->monitor->sinks++;
  return state->monitor != NULL;
}

static SinoBoard *board_of(const SinoLink *link) {
  return ((const State *)link->state)->monitor->board;
}

static void join(SinoLink *link) {
  sino_board_set_job(board_of(link), link->job);
}

static bool do_nothing(SinoLink *link, SinoError *error) {
  (void)link, (void)error;
  return true;
}

static bool post_frame(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                       SinoError *error) {
  GstVideoInfo video;
  if (!gst_video_info_from_caps(&video, caps) || gst_buffer_get_size(buffer) < video.size)
    return SINO_FAIL(error, "cannot read a preview frame.");
  gpointer pixels = g_malloc(video.size);
  gst_buffer_extract(buffer, 0, pixels, video.size);
  g_autoptr(JsonObject) facts = sino_describe_preview(link->observation, tag);
  sino_board_post_preview(board_of(link), (SinoSketch){sino_json_print(facts, FALSE),
                                                       g_bytes_new_take(pixels, video.size),
                                                       video.width, video.height});
  return true;
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  if (!tag->reports)
    return tag->slices || post_frame(link, buffer, tag, caps, error);
  sino_board_post_reports(board_of(link), tag->reports);
  if (!tag->excerpt)
    return true;
  g_autoptr(JsonObject) facts = sino_describe_preview(link->observation, tag);
  sino_board_post_preview(board_of(link), (SinoSketch){.json = sino_json_print(facts, FALSE),
                                                       .excerpt = g_bytes_ref(tag->excerpt),
                                                       .tracks = g_bytes_ref(tag->tracks)});
  return true;
}

static void stop(SinoLink *link) {
  Monitor *monitor = g_steal_pointer(&((State *)link->state)->monitor);
  SINO_LOCKED(&lock);
  if (!monitor || --monitor->sinks)
    return;
  monitors = g_slist_remove(monitors, monitor);
  sino_server_close(monitor->server);
  sino_board_free(monitor->board);
  g_free(monitor);
}

const SinoSinkType sino_monitorsink_type = {
    .info = {"sinomonitorsink", "Web monitor", "Sink/Network",
             "Shows previews, detections and rates on a web page, and serves Prometheus metrics",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME "; video/x-raw, format = (string) BGRx",
             NULL, SINO_OF_MONITOR_SINK, sizeof(State)},
    .start = start,
    .join = join,
    .begin = do_nothing,
    .render = render,
    .finish = do_nothing,
    .stop = stop};
