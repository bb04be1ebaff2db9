#include "runner.h"
#include "control.h"
#include "graph.h"
#include "gst/elements.h"
#include "progress.h"
#include "supervisor.h"

#include <glib-unix.h>
#include <gst/video/gstvideosink.h>

enum {
  TICK_MS = 100,
  ECHO_US = 1000000, /* timeout(1) and others signal a process and then its group */
};

typedef struct {
  SinoRun *run;
  GstElement *graph;
  GMainLoop *loop;
  SinoJob *job;
  SinoControl *control; /* may be NULL */
  gint64 started_us, interrupted_us;
  guint signals[2];
  char *endpoint, *monitor; /* the second until it has been told */
  SinoError failure;        /* the first */
} Runner;

static void stop_catching_signals(Runner *runner) {
  for (size_t i = 0; i < G_N_ELEMENTS(runner->signals); i++)
    g_clear_handle_id(&runner->signals[i], g_source_remove);
}

static gboolean on_signal(gpointer data) {
  Runner *runner = data;
  if (runner->run->interrupted)
    return G_SOURCE_CONTINUE;
  sino_progress_erase();
  g_printerr("sinoflow: finishing with what was read. Interrupt again to abandon it.\n");
  sino_supervisor_stopping();
  runner->run->interrupted = true;
  runner->interrupted_us = g_get_monotonic_time();
  gst_element_send_event(runner->graph, gst_event_new_eos());
  return G_SOURCE_CONTINUE;
}

static gboolean on_tick(gpointer data) {
  Runner *runner = data;
  if (runner->run->interrupted && g_get_monotonic_time() - runner->interrupted_us > ECHO_US)
    stop_catching_signals(runner);
  if (runner->job)
    sino_progress_draw(runner->job, 1e-6 * (double)(g_get_monotonic_time() - runner->started_us));
  return G_SOURCE_CONTINUE;
}

static bool is_from_camera(const Runner *runner, GstMessage *message) {
  g_autoptr(GstElement) camera = gst_bin_get_by_name(GST_BIN(runner->graph), SINO_CAMERA_BIN);
  return camera && gst_object_has_as_ancestor(GST_MESSAGE_SRC(message), GST_OBJECT(camera)) &&
         !g_str_equal(GST_MESSAGE_SRC_NAME(message), "source");
}

/* A camera that never starts is bad input. If it fails later, what it gave is still saved. */
static void on_camera_error(Runner *runner, GstMessage *message, const GError *why) {
  if (runner->failure.status == SINO_OK)
    sino_error_set(&runner->failure, runner->run->began ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT,
                   "the camera's %s failed: %s%s", GST_MESSAGE_SRC_NAME(message), why->message,
                   !runner->run->began && why->domain == GST_STREAM_ERROR ? " " SINO_CAMERA_ADVICE
                                                                          : "");
  if (g_main_loop_is_running(runner->loop))
    gst_element_send_event(runner->graph, gst_event_new_eos());
}

static void on_error(Runner *runner, GstMessage *message) {
  g_autoptr(GError) why = NULL;
  gst_message_parse_error(message, &why, NULL);
  if (is_from_camera(runner, message)) {
    on_camera_error(runner, message, why);
    return;
  }
  bool bad_input = g_error_matches(why, GST_RESOURCE_ERROR, GST_RESOURCE_ERROR_SETTINGS);
  if (runner->failure.status == SINO_OK)
    sino_error_set(
        &runner->failure, bad_input ? SINO_ERROR_INPUT : SINO_ERROR_SYSTEM, "%s%s",
        GST_IS_VIDEO_SINK(GST_MESSAGE_SRC(message)) ? "--display found no screen to use: " : "",
        why->message);
  /* A source that cannot read ends its stream, and the rest of the graph still saves what it has.
   */
  if (why->domain != GST_RESOURCE_ERROR || !g_str_equal(GST_MESSAGE_SRC_NAME(message), "source"))
    g_main_loop_quit(runner->loop);
}

/* A live job is ready when it listens, and any other when it has begun. */
static void get_ready(Runner *runner) {
  g_autofree char *address = g_steal_pointer(&runner->monitor);
  if (address)
    g_printerr("sinoflow: the monitor is at %s\n", address);
  sino_supervisor_ready();
}

static char *text_in(GstMessage *message, const char *field) {
  return g_strdup(gst_structure_get_string(gst_message_get_structure(message), field));
}

static void on_note(Runner *runner, GstMessage *message) {
  g_autoptr(GError) note = NULL;
  bool warning = GST_MESSAGE_TYPE(message) == GST_MESSAGE_WARNING;
  (warning ? gst_message_parse_warning : gst_message_parse_info)(message, &note, NULL);
  sino_progress_erase();
  g_printerr("sinoflow: %s%s\n", warning ? "warning: " : "", note->message);
  /* The source's first note says that the job has begun. Until then it may yet be refused. */
  if (!warning && !runner->run->began && runner->endpoint)
    g_printerr("sinoflow: publishing on %s\n", runner->endpoint);
  runner->run->began |= !warning;
  if (runner->run->began)
    get_ready(runner);
}

static void on_context(Runner *runner, GstMessage *message) {
  runner->job = sino_message_job(message);
  if (runner->job && runner->control)
    sino_control_serve(runner->control, runner->job);
}

static gboolean on_message(GstBus *bus, GstMessage *message, gpointer data) {
  (void)bus;
  Runner *runner = data;
  GstMessageType type = GST_MESSAGE_TYPE(message);
  if (type == GST_MESSAGE_ERROR)
    on_error(runner, message);
  else if (type == GST_MESSAGE_WARNING || type == GST_MESSAGE_INFO)
    on_note(runner, message);
  else if (type == GST_MESSAGE_EOS)
    g_main_loop_quit(runner->loop);
  else if (type == GST_MESSAGE_HAVE_CONTEXT && !runner->job)
    on_context(runner, message);
  else if (gst_message_has_name(message, SINO_MESSAGE_LISTENING))
    get_ready(runner);
  else if (gst_message_has_name(message, SINO_MESSAGE_MONITORING))
    runner->monitor = text_in(message, "address");
  else if (gst_message_has_name(message, SINO_MESSAGE_PUBLISHING)) {
    runner->endpoint = text_in(message, "endpoint");
    if (runner->run->publishing)
      runner->run->publishing(runner->endpoint, runner->run->user);
  }
  return G_SOURCE_CONTINUE;
}

static void play(Runner *runner, GstBus *bus) {
  if (gst_element_set_state(runner->graph, GST_STATE_PLAYING) == GST_STATE_CHANGE_FAILURE) {
    g_autoptr(GstMessage) message = gst_bus_pop_filtered(bus, GST_MESSAGE_ERROR);
    if (message)
      on_error(runner, message);
    else
      sino_error_set(&runner->failure, SINO_ERROR_SYSTEM, "the graph would not start.");
    return;
  }
  gst_bus_add_watch(bus, on_message, runner);
  guint tick = g_timeout_add(TICK_MS, on_tick, runner);
  g_main_loop_run(runner->loop);
  g_source_remove(tick);
  gst_bus_remove_watch(bus);
  sino_progress_erase();
}

/* A job can do without a socket that it was not asked for, but not beside another job's. */
static bool open_control(Runner *runner, SinoError *error) {
  const SinoRun *run = runner->run;
  if (run->graph)
    return true;
  bool is_asked = run->settings->at[SINO_SET_CONTROL].given;
  if (!is_asked && !sino_input_is_live(run->settings))
    return true;
  runner->control = sino_control_open(run->kind, run->settings, error);
  if (runner->control || is_asked || error->status == SINO_ERROR_INPUT)
    return runner->control != NULL;
  g_printerr("sinoflow: warning: %s So `sinoflow control` cannot reach this run.\n",
             error->message);
  return true;
}

bool sino_run(SinoRun *run, SinoError *error) {
  g_autoptr(GstElement) graph =
      run->graph ? gst_object_ref(run->graph) : sino_graph_new(run->kind, run->settings, error);
  if (!graph)
    return false;
  g_autoptr(GMainLoop) loop = g_main_loop_new(NULL, FALSE);
  g_autoptr(GstBus) bus = gst_element_get_bus(graph);
  Runner runner = {.run = run, .graph = graph, .loop = loop, .started_us = g_get_monotonic_time()};
  runner.signals[0] = g_unix_signal_add(SIGINT, on_signal, &runner);
  runner.signals[1] = g_unix_signal_add(SIGTERM, on_signal, &runner);
  if (open_control(&runner, &runner.failure)) {
    runner.failure = (SinoError){0};
    play(&runner, bus);
  }
  gst_element_set_state(graph, GST_STATE_NULL);
  g_clear_pointer(&runner.control, sino_control_close);
  stop_catching_signals(&runner);

  if (runner.job && runner.failure.status == SINO_OK) /* a live stream's unsaved results */
    runner.failure = sino_job_failure(runner.job);
  g_clear_pointer(&runner.job, sino_job_unref);
  g_free(runner.endpoint);
  g_free(runner.monitor);
  if (runner.failure.status != SINO_OK)
    *error = runner.failure;
  return runner.failure.status == SINO_OK;
}
