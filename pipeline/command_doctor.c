#include "arguments.h"
#include "bench/bench.h"
#include "commands.h"
#include "graph.h"
#include "job/platform.h"
#include "net/wire.h"

#include <cairo.h>
#include <hdf5.h>
#include <zmq.h>

/* Prints a line, and returns `ok`. */
static bool report(bool ok, const char *subject, const char *format, ...) G_GNUC_PRINTF(3, 4);
static bool report(bool ok, const char *subject, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_print("%-8s%-11s%s\n", ok ? "ok" : "FAILED", subject, text);
  return ok;
}

static bool check_libraries(void) {
  int zmq[3] = {0};
  unsigned hdf5[3] = {0};
  zmq_version(&zmq[0], &zmq[1], &zmq[2]);
  H5get_libversion(&hdf5[0], &hdf5[1], &hdf5[2]);
  g_autofree char *gstreamer = gst_version_string();
  return report(true, "sinoflow", "%s, with %s, HDF5 %u.%u.%u, ZeroMQ %d.%d.%d and Cairo %s",
                SINO_VERSION, gstreamer, hdf5[0], hdf5[1], hdf5[2], zmq[0], zmq[1], zmq[2],
                cairo_version_string());
}

static bool check_graphs(void) {
  SinoError error;
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autoptr(GstPlugin) plugin = sino_load_plugin(&error);
  g_autoptr(GstElement) pulsar = plugin ? sino_graph_new(SINO_JOB_PULSAR, settings, &error) : NULL;
  g_autoptr(GstElement) ct = pulsar ? sino_graph_new(SINO_JOB_CT, settings, &error) : NULL;
  if (!ct)
    return report(false, "plugin", "%s", error.message);
  g_autofree char *folder = g_path_get_dirname(gst_plugin_get_filename(plugin));
  if (g_str_has_prefix(folder, "/usr/lib/")) /* where GStreamer finds it */
    return report(true, "plugin", "both graphs link");
  return report(true, "plugin", "both graphs link. For gst-launch-1.0, set GST_PLUGIN_PATH=%s",
                folder);
}

static bool check_sockets(void) {
  SinoError error = {.message = "a message on the loopback interface did not arrive."};
  g_autoptr(SinoSocket) publisher = sino_publisher_new("tcp://127.0.0.1:*", NULL, &error);
  g_autoptr(SinoSocket) subscriber =
      publisher ? sino_subscriber_new(sino_socket_endpoint(publisher), "", NULL, &error) : NULL;
  g_autoptr(JsonObject) received = NULL;
  for (int attempt = 0; subscriber && !received && attempt < 100; attempt++) {
    sino_publisher_send(publisher, SINO_TOPIC_STATUS, &(SinoRecord){.json = "{}"});
    received = sino_subscriber_receive(subscriber, 20);
  }

  return report(received != NULL, "sockets", "%s",
                received ? "a message was published and received" : error.message);
}

static bool check_kernels(SinoDevice *device) {
  const SinoDeviceInfo *info = sino_device_info(device);
  SinoError error;
  SinoBenchSettings settings = {SINO_BENCH_TINY, "hough,backproject-parallel"};
  bool ok = sino_bench_run(device, &settings, &error);
  g_autofree char *memory = g_format_size_full(info->memory_bytes, G_FORMAT_SIZE_IEC_UNITS);
  return report(ok, sino_backend_name(info->backend), "%s, %s: %s", info->name, memory,
                ok ? "the kernels match their references" : error.message);
}

/* Having no GPU is no fault. */
static bool check_backends(void) {
  SinoDevice *chosen = sino_device_open(SINO_BACKEND_AUTO, NULL);
  SinoDevice *cpu = sino_device_open(SINO_BACKEND_CPU, NULL);
  bool ok = chosen && cpu && check_kernels(cpu);
  if (chosen && sino_device_info(chosen)->backend == SINO_BACKEND_CUDA)
    ok = check_kernels(chosen) && ok;
  else if (chosen)
    g_print("%-8s%-11s%s\n", "absent", "cuda", sino_device_info(chosen)->reason);
  sino_device_close(chosen);
  sino_device_close(cpu);
  return ok;
}

static void report_sensors(JsonObject *platform, const char *member, const char *subject,
                           const char *unit) {
  JsonObject *sensors = sino_json_get_object(platform, member);
  g_autoptr(GList) names = json_object_get_members(sensors);
  g_autoptr(GString) text = g_string_new(NULL);
  for (const GList *name = names; name; name = name->next)
    g_string_append_printf(text, "%s%s %.4g %s", text->len ? ", " : "", (const char *)name->data,
                           sino_json_get_number(sensors, name->data), unit);
  if (names)
    report(true, subject, "%s", text->str);
}

/* It tells what sysfs has, and cannot fail. */
static bool check_platform(void) {
  g_autoptr(JsonObject) platform = json_object_new();
  sino_platform_describe(platform);
  if (*sino_json_get_text(platform, "module"))
    report(true, "module", "%s", sino_json_get_text(platform, "module"));
  report_sensors(platform, "temperatures_c", "heat", "C");
  report_sensors(platform, "clocks_mhz", "clocks", "MHz");
  report_sensors(platform, "power_w", "power", "W");
  return true;
}

bool sino_command_doctor(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) none = sino_options_new(NULL, 0);
  SinoUsage usage = {
      "doctor", NULL,
      "Checks the libraries, the plugin, sockets and each backend. Shows the module's sensors."};
  if (!sino_parse_arguments(argv, &usage, none, NULL, error))
    return false;
  bool (*const checks[])(void) = {check_libraries, check_graphs, check_sockets, check_backends,
                                  check_platform};
  int failures = 0;
  for (size_t i = 0; i < G_N_ELEMENTS(checks); i++)
    failures += !checks[i]();
  return !failures || SINO_FAIL(error, "%d of the checks failed.", failures);
}
