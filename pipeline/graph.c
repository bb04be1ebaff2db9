#include "graph.h"
#include "formats/scan.h"

#include <dlfcn.h>
#include <math.h>

/* Queues are bounded by buffers alone: a window's buffer is tiny, and holds a great deal. */
#define QUEUE "queue max-size-bytes=0 max-size-time=0 max-size-buffers="
/* For pictures and live volumes, of which only the newest matters. */
#define NEWEST QUEUE "1 leaky=downstream"
#define RESULT_SINKS "tee name=found ! sinozmqsink found. ! sinofilesink"

GstPlugin *sino_load_plugin(SinoError *error) {
  g_autoptr(GError) why = NULL;
  Dl_info library = {0};
  if (!gst_init_check(NULL, NULL, &why)) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "cannot start GStreamer: %s.", why->message);
    return NULL;
  }
  dladdr(sino_job_name(SINO_JOB_CT), &library); /* any address in the element library */
  g_autofree char *folder = g_path_get_dirname(library.dli_fname);
  g_autofree char *relative = g_build_filename(folder, "gstreamer-1.0", "libgstsinoflow.so", NULL);
  g_autofree char *path = g_canonicalize_filename(relative, NULL);
  GstPlugin *plugin = gst_plugin_load_file(path, &why);
  if (!plugin)
    sino_error_set(error, SINO_ERROR_SYSTEM, "cannot load the plugin %s: %s", path, why->message);
  return plugin;
}

/* The second queue lets a stream flow on while a window is searched. */
static char *describe_search(const SinoOptions *settings, const char *source, const char *sinks) {
  double window_s = sino_option_or(settings, SINO_SET_WINDOW_S, 0);
  double ahead_s =
      fmin(sino_option_or(settings, SINO_SET_HOP_S, window_s), window_s / SINO_AHEAD_PARTS);
  g_autofree char *ahead =
      ahead_s > 0
          ? g_strdup_printf("queue max-size-bytes=0 max-size-buffers=0 max-size-time=%.0f !",
                            ahead_s * GST_SECOND)
          : g_strdup("");
  return g_strdup_printf(
      "%s name=source ! " QUEUE
      "%d ! sinoclean ! sinodedisperse ! %s sinodps ! sinohough ! sinorefine ! %s",
      source, SINO_QUEUED_BLOCKS, ahead, sinks);
}

/* A tee serves in order: subscribers wait for no file, and a program finds its files. */
static char *result_sinks(const SinoOptions *settings) {
  return g_strconcat(RESULT_SINKS,
                     settings->at[SINO_SET_ON_DETECTION].given ? " found. ! sinoexecsink" : "",
                     settings->at[SINO_SET_MONITOR].given ? " found. ! sinomonitorsink" : "", NULL);
}

static char *describe_pulsar(const SinoOptions *settings) {
  g_autofree char *sinks = result_sinks(settings);
  return describe_search(
      settings, sino_input_is_network(settings) ? "sinoradionetsrc" : "sinoradiosrc", sinks);
}

/* The camera's part of the graph, or NULL for any other input. */
static char *describe_camera(const SinoOptions *settings) {
  const char *input = settings->at[SINO_SET_INPUT].text;
  if (!input || !g_str_has_prefix(input, SINO_CAMERA_PREFIX))
    return NULL;
  return g_strdup_printf("%s ! sinocamera name=source", input + strlen(SINO_CAMERA_PREFIX));
}

/* That part is tried alone, so that its faults are known for the user's. */
static bool check_camera(const SinoOptions *settings, SinoError *error) {
  g_autofree char *text = describe_camera(settings);
  g_autoptr(GError) why = NULL;
  GstElement *part =
      text ? gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &why) : NULL;
  if (part)
    gst_object_unref(gst_object_ref_sink(part));
  return !why ||
         SINO_REFUSE(error, "%.200s: %.300s. %s", settings->at[SINO_SET_INPUT].text, why->message,
                     why->code == GST_PARSE_ERROR_LINK
                         ? SINO_CAMERA_ADVICE
                         : "Write the pipeline as for gst-launch-1.0, without a sink.");
}

/* What a CT graph starts with. */
static char *describe_ct_source(const SinoOptions *settings) {
  g_autofree char *camera = describe_camera(settings);
  return camera ? g_strdup_printf("bin.( name=" SINO_CAMERA_BIN " %s ) source.", camera)
                : g_strconcat(sino_input_is_network(settings) ? "sinoctnetsrc" : "sinoctsrc",
                              " name=source", NULL);
}

static char *describe_ct(const SinoOptions *settings) {
  g_autofree char *sinks = result_sinks(settings);
  if (settings->at[SINO_SET_SHARDS].given)
    return g_strconcat("sinoslabsrc name=source ! sinodetect ! ", sinks, NULL);
  bool publish = settings->at[SINO_SET_PUBLISH].given,
       display = settings->at[SINO_SET_DISPLAY].value != 0;
  g_autofree char *source = describe_ct_source(settings), *camera = describe_camera(settings);
  bool is_live =
      camera || sino_input_is_network(settings) || settings->at[SINO_SET_FOLLOW].value != 0;
  bool skips_volumes = is_live && !settings->at[SINO_SET_SAVE_EVERY].given;
  GString *text = g_string_new(NULL);
  g_string_printf(text,
                  "%s ! " QUEUE "%d ! sinocorrect ! sinowindow ! tee name=views "
                  "views. ! %s ! sinoreconstruct ! sinodetect ! %s",
                  source, SINO_QUEUED_BLOCKS, skips_volumes ? NEWEST : QUEUE "1", sinks);
  if (is_live || sino_ct_previews(settings))
    g_string_append_printf(
        text, " views. ! %s ! sinopreview ! tee name=video video. ! " NEWEST " ! sinofilesink",
        is_live ? NEWEST : QUEUE "1");
  if (publish)
    g_string_append_printf(text, " video. ! %s ! sinozmqsink", is_live ? NEWEST : QUEUE "1");
  if (settings->at[SINO_SET_MONITOR].given)
    g_string_append(text, " video. ! sinomonitorsink");
  if (display)
    g_string_append(text, " video. ! " NEWEST " ! videoconvert ! autovideosink sync=false");
  return g_string_free(text, FALSE);
}

static void set_properties(const GValue *item, gpointer data) {
  GObject *element = g_value_get_object(item);
  const SinoOptions *settings = data;
  for (size_t i = 0; i < settings->count && g_str_has_prefix(G_OBJECT_TYPE_NAME(element), "Sino");
       i++) {
    const SinoOptionSpec *spec = &settings->specs[i];
    bool is_set = settings->at[i].given || i == SINO_SET_OUT; /* which asks for the journal */
    if (!is_set || !g_object_class_find_property(G_OBJECT_GET_CLASS(element), spec->name))
      continue;
    if (spec->type == SINO_OPTION_FLAG)
      g_object_set(element, spec->name, settings->at[i].value != 0, NULL);
    else
      g_object_set(element, spec->name, settings->at[i].text, NULL);
  }
}

static GstElement *build(const char *text, const SinoOptions *settings, SinoError *error) {
  g_autoptr(GstPlugin) plugin = sino_load_plugin(error);
  if (!plugin || !check_camera(settings, error))
    return NULL;
  g_autoptr(GError) why = NULL;
  GstElement *graph = gst_parse_launch_full(text, NULL, GST_PARSE_FLAG_FATAL_ERRORS, &why);
  if (!graph) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "cannot build the graph: %s.%s", why->message,
                   settings->at[SINO_SET_DISPLAY].given
                       ? " --display needs GStreamer's base and good plugins."
                       : "");
    return NULL;
  }
  g_autoptr(GstIterator) elements = gst_bin_iterate_recurse(GST_BIN(graph));
  gst_iterator_foreach(elements, set_properties, (gpointer)settings);
  return gst_object_ref_sink(graph);
}

GstElement *sino_graph_new(SinoJobKind kind, const SinoOptions *settings, SinoError *error) {
  g_autofree char *text = (kind == SINO_JOB_PULSAR ? describe_pulsar : describe_ct)(settings);
  return build(text, settings, error);
}

GstElement *sino_graph_new_draws(const SinoOptions *settings, SinoError *error) {
  g_autofree char *text = describe_search(settings, "sinodrawsrc",
                                          "fakesink name=results signal-handoffs=true async=false");
  return build(text, settings, error);
}
