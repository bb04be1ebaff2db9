/* The product's journal and sockets, without a search: publisher OPTION VALUE...
 *
 * Each line of standard input is a topic and then JSON objects, with tabs between. They are sent
 * together, and the last detection's seq is printed. A detection's .par is its JSON, and its
 * picture is that and a NUL. It serves until it is killed. */
#include "net/outlet.h"

#include <stdio.h>

enum { STATUS_US = 100000 };

static JsonObject *status_of(SinoOutlet *outlet) {
  JsonObject *status = json_object_new();
  sino_outlet_describe(outlet, status);
  return status;
}

static void send_line(SinoOutlet *outlet, char *line) {
  g_auto(GStrv) fields = g_strsplit(g_strchomp(line), "\t", 0);
  bool is_detection = g_str_equal(fields[0], sino_topic_name(SINO_TOPIC_DETECTION));
  g_autoptr(GArray) records = sino_records_new();
  for (char **json = fields + 1; *json; json++) {
    g_autoptr(GBytes) par = is_detection ? g_bytes_new(*json, strlen(*json)) : NULL,
                      picture = is_detection ? g_bytes_new(*json, strlen(*json) + 1) : NULL;
    sino_records_add(records, *json, picture, par);
  }
  sino_outlet_send(outlet, is_detection ? SINO_TOPIC_DETECTION : SINO_TOPIC_OBSERVATION, records,
                   NULL);
  g_autoptr(JsonObject) status = status_of(outlet);
  g_print("%.0f\n",
          sino_json_get_number(json_object_get_object_member(status, "last_seq"), "detection"));
}

static gpointer send_lines(gpointer outlet) {
  g_autofree char *line = NULL;
  for (size_t capacity = 0; getline(&line, &capacity, stdin) > 0;)
    send_line(outlet, line);
  return NULL;
}

static SinoOutlet *open_outlet(char **words, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_settings_new();
  for (; words[0] && words[1]; words += 2) {
    int index = sino_options_find(options, SINO_OF_ZMQ_SINK, words[0]);
    g_assert(index >= 0);
    if (!sino_options_set(options, (size_t)index, words[1], error))
      return NULL;
  }
  return sino_outlet_open(options, error);
}

int main(int argc, char **argv) {
  SinoError error;
  SinoOutlet *outlet = open_outlet(argv + (argc > 0), &error);
  if (!outlet) {
    g_printerr("publisher: %s\n", error.message);
    return EXIT_FAILURE;
  }
  g_thread_unref(g_thread_new("lines", send_lines, outlet));
  for (;; g_usleep(STATUS_US)) {
    g_autoptr(JsonObject) status = status_of(outlet);
    sino_outlet_send_one(outlet, SINO_TOPIC_STATUS, status, NULL, NULL);
  }
}
