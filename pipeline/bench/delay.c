#include "bench/delay.h"
#include "formats/file.h"
#include "net/outlet.h"

#include <glib/gstdio.h>

enum {
  WARM_UP = 1500, /* enough to fill every queue on the way to a stalled subscriber */
  TIMED = 2000,
  PICTURE_BYTES = 100 << 10,
  PAUSE_US = 1000,
  PATIENCE_MS = 5000,
};

typedef struct {
  SinoOutlet *outlet;
  SinoSocket *subscriber;
  GAsyncQueue *arrivals; /* of times in microseconds; negative if nothing came */
  double total_s[TIMED], sync_s[TIMED], rest_s[TIMED];
} Trial;

static gpointer subscribe(gpointer data) {
  Trial *trial = data;
  for (gint64 i = 0, at_us = 0; i < WARM_UP + TIMED && at_us >= 0; i++) {
    g_autoptr(GPtrArray) frames = sino_socket_receive(trial->subscriber, PATIENCE_MS, G_MAXUINT);
    at_us = frames ? g_get_monotonic_time() : -1;
    g_async_queue_push(trial->arrivals, g_memdup2(&at_us, sizeof at_us));
  }
  return NULL;
}

static double last_sync_s(SinoOutlet *outlet) {
  g_autoptr(JsonObject) status = json_object_new();
  sino_outlet_describe(outlet, status);
  return sino_json_get_number(json_object_get_object_member(status, "journal"), "sync_s");
}

static bool send_all(Trial *trial, SinoError *error) {
  g_autoptr(GBytes) picture = g_bytes_new_take(g_malloc0(PICTURE_BYTES), PICTURE_BYTES);
  g_autofree char *json = g_strdup_printf("{\"type\":\"%1500s\"}", "pulsar");
  for (int i = -WARM_UP; i < TIMED; i++) {
    gint64 found_us = g_get_monotonic_time();
    g_autoptr(GArray) records = sino_records_new();
    sino_records_add(records, json, picture, NULL);
    if (!sino_outlet_send(trial->outlet, SINO_TOPIC_DETECTION, records, error))
      return false;
    g_autofree gint64 *arrived_us = g_async_queue_pop(trial->arrivals);
    if (*arrived_us < 0)
      return SINO_FAIL(error, "a message on the loopback interface did not arrive.");
    if (i < 0)
      continue;
    trial->total_s[i] = 1e-6 * (double)(*arrived_us - found_us);
    trial->sync_s[i] = last_sync_s(trial->outlet);
    trial->rest_s[i] = trial->total_s[i] - trial->sync_s[i];
    g_usleep(PAUSE_US); /* a detection finds the other threads asleep */
  }
  return true;
}

static int compare(const void *a, const void *b) {
  return (*(const double *)a > *(const double *)b) - (*(const double *)a < *(const double *)b);
}

static void print_row(const char *name, bool has_stalled, double *seconds, bool json) {
  qsort(seconds, TIMED, sizeof *seconds, compare);
  double median_s = seconds[TIMED / 2], p99_s = seconds[TIMED * 99 / 100];
  g_autoptr(JsonObject) row = json_object_new();
  sino_json_text(row, "name", name);
  json_object_set_boolean_member(row, "stalled", has_stalled);
  sino_json_number(row, "median_s", median_s);
  sino_json_number(row, "p99_s", p99_s);
  g_autofree char *line =
      json ? sino_json_print(row, FALSE)
           : g_strdup_printf("%-14s%-28smedian %7.3f ms   99%% %7.3f ms", name,
                             has_stalled ? "beside a stalled subscriber" : "alone", 1e3 * median_s,
                             1e3 * p99_s);
  g_print("%s\n", line);
}

static bool run_trial(const SinoOptions *options, bool has_stalled, bool json, SinoError *error) {
  g_autoptr(SinoOutlet) outlet = sino_outlet_open(options, error);
  const char *endpoint = outlet ? sino_outlet_endpoint(outlet) : NULL;
  g_autoptr(SinoSocket) subscriber = outlet ? sino_subscriber_new(endpoint, "", NULL, error) : NULL;
  g_autoptr(SinoSocket) stalled =
      subscriber && has_stalled ? sino_subscriber_new(endpoint, "", NULL, error) : NULL;
  if (!subscriber || (has_stalled && !stalled))
    return false;
  g_autoptr(GAsyncQueue) arrivals = g_async_queue_new_full(g_free);
  Trial trial = {outlet, subscriber, arrivals};
  GThread *thread = g_thread_new("sino-subscriber", subscribe, &trial);
  bool ok = send_all(&trial, error);
  g_thread_join(thread);
  if (!ok)
    return false;
  print_row("delay", has_stalled, trial.total_s, json);
  print_row("journal sync", has_stalled, trial.sync_s, json);
  print_row("without sync", has_stalled, trial.rest_s, json);
  return true;
}

bool sino_print_delays(const char *folder, bool json, SinoError *error) {
  g_autofree char *out = g_build_filename(folder, ".sinoflow-bench-XXXXXX", NULL);
  if (!g_mkdtemp(out))
    return sino_cannot_write(folder, error);
  g_autoptr(SinoOptions) options = sino_settings_new();
  sino_options_set(options, SINO_SET_OUT, out, NULL);
  sino_options_set(options, SINO_SET_PUBLISH, "tcp://127.0.0.1:*", NULL);
  sino_options_set(options, SINO_SET_JOURNAL_SIZE, "32M", NULL);
  bool ok = run_trial(options, false, json, error) && run_trial(options, true, json, error);
  g_autofree char *journal = g_build_filename(out, SINO_JOURNAL_NAME, NULL);
  g_unlink(journal);
  g_rmdir(out);
  return ok;
}
