#include "net/wire.h"

#include <zmq.h>

enum { QUEUED_MESSAGES = 256, MAX_FRAMES = 16 };

const char *sino_topic_name(SinoTopic topic) {
  static const char *const names[SINO_TOPIC_COUNT] = {"detection", "observation", "preview",
                                                      "status"};
  return names[topic];
}

static void clear_record(gpointer data) {
  SinoRecord *record = data;
  g_free(record->json);
  g_bytes_unref(record->picture);
  g_bytes_unref(record->par);
}

GArray *sino_records_new(void) {
  GArray *records = g_array_new(FALSE, FALSE, sizeof(SinoRecord));
  g_array_set_clear_func(records, clear_record);
  return records;
}

void sino_records_add(GArray *records, const char *json, GBytes *picture, GBytes *par) {
  SinoRecord record = {0, g_strdup(json), picture ? g_bytes_ref(picture) : NULL,
                       par ? g_bytes_ref(par) : NULL};
  g_array_append_val(records, record);
}

char *sino_wire_stamp(const char *json, const char *source, uint64_t seq) {
  char number[24] = "null";
  if (seq)
    g_snprintf(number, sizeof number, "%" G_GUINT64_FORMAT, seq);
  return g_strdup_printf("{\"schema\":%d,\"source\":\"%s\",\"seq\":%s%s%s", SINO_WIRE_SCHEMA,
                         source, number, json[1] == '}' ? "" : ",", json + 1);
}

void sino_records_stamp(GArray *records, const char *source, uint64_t first_seq) {
  for (guint i = 0; i < records->len; i++) {
    SinoRecord *record = &g_array_index(records, SinoRecord, i);
    g_autofree char *plain = record->json;
    record->seq = first_seq ? first_seq + i : 0;
    record->json = sino_wire_stamp(plain, source, record->seq);
  }
}

SinoSocket *sino_publisher_new(const char *endpoint, const SinoKeys *keys, SinoError *error) {
  return sino_socket_bind(ZMQ_PUB, endpoint, keys, QUEUED_MESSAGES, "publish on", error);
}

void sino_publisher_send(SinoSocket *publisher, SinoTopic topic, const SinoRecord *stamped) {
  g_autoptr(GPtrArray) frames = sino_frames_new();
  sino_frames_add_text(frames, sino_topic_name(topic));
  sino_frames_add_text(frames, stamped->json);
  if (stamped->picture)
    g_ptr_array_add(frames, g_bytes_ref(stamped->picture));
  if (stamped->picture && stamped->par)
    g_ptr_array_add(frames, g_bytes_ref(stamped->par));
  sino_socket_send(publisher, frames);
}

SinoSocket *sino_subscriber_new(const char *endpoint, const char *topic, const SinoKeys *keys,
                                SinoError *error) {
  SinoSocket *subscriber = sino_socket_connect(ZMQ_SUB, endpoint, keys, "subscribe to", error);
  if (subscriber)
    sino_socket_subscribe(subscriber, topic);
  return subscriber;
}

JsonObject *sino_frame_parse(GBytes *frame) {
  return sino_json_parse(g_bytes_get_data(frame, NULL), g_bytes_get_size(frame));
}

char *sino_frame_text(GBytes *frame) {
  size_t length = g_bytes_get_size(frame);
  return g_strndup(length ? g_bytes_get_data(frame, NULL) : "", length);
}

JsonObject *sino_subscriber_receive(SinoSocket *subscriber, int timeout_ms) {
  g_autoptr(GPtrArray) frames = sino_socket_receive(subscriber, timeout_ms, MAX_FRAMES);
  g_autoptr(JsonObject) body =
      frames && frames->len > 1 ? sino_frame_parse(frames->pdata[1]) : NULL;
  if (!body)
    return NULL;
  JsonObject *message = json_object_new();
  g_autofree char *topic = sino_frame_text(frames->pdata[0]);
  sino_json_text(message, "topic", topic);
  sino_json_copy_members(message, body);
  JsonArray *sizes = sino_json_array(message, "attachment_bytes");
  for (guint i = 2; i < frames->len; i++)
    json_array_add_int_element(sizes, (gint64)g_bytes_get_size(frames->pdata[i]));
  return message;
}
