#include "net/native.h"
#include "job/values.h"

#include <errno.h>
#include <math.h>
#include <zmq.h>

static JsonNode *value_of(JsonObject *object, const char *name) {
  JsonNode *node = json_object_get_member(object, name);
  return node && JSON_NODE_HOLDS_VALUE(node) ? node : NULL;
}

bool sino_native_read(const GPtrArray *parts, SinoNativeMessage *message, SinoError *error) {
  gsize bytes = 0;
  const char *text = g_bytes_get_data(parts->pdata[0], &bytes);
  *message = (SinoNativeMessage){
      text && bytes <= SINO_MAX_HEADER_BYTES ? sino_json_parse(text, bytes) : NULL};
  JsonObject *header = message->header;
  if (!header)
    return SINO_REFUSE(error, "its first part is not a JSON object of up to %d bytes.",
                       SINO_MAX_HEADER_BYTES);
  if (sino_json_get_number(header, "sino") != SINO_NATIVE_VERSION)
    return SINO_REFUSE(error, "its header lacks \"sino\": %d.", SINO_NATIVE_VERSION);
  message->type = sino_json_get_text(header, "type");
  message->series = sino_json_get_text(header, "series");
  if (g_str_equal(message->type, "end"))
    return true;
  double first = sino_json_get_number(header, "first"),
         count = sino_json_get_number(header, "count");
  if (!(first >= 0 && first < 0x1p53 && count >= 1 && count < 0x1p31) || first != floor(first) ||
      count != floor(count))
    return SINO_REFUSE(error, "its header needs whole numbers for \"first\" and \"count\".");
  message->first = (uint64_t)first, message->count = (uint64_t)count;
  message->payload = parts->len == 2 ? parts->pdata[1] : NULL;
  return message->payload ||
         SINO_REFUSE(error, "it has %u parts, and not a header and samples.", parts->len);
}

void sino_native_clear(SinoNativeMessage *message) {
  g_clear_pointer(&message->header, json_object_unref);
}

uint64_t sino_native_weigh(const GPtrArray *parts, void *unused) {
  (void)unused;
  g_auto(SinoNativeMessage) message = {0};
  return sino_native_read(parts, &message, &(SinoError){0}) ? message.count : 0;
}

static JsonObject *description_of(const SinoNativeMessage *message) {
  JsonNode *node = json_object_get_member(message->header, "description");
  return node && JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
}

/* NULL for a null, a list or an object. */
static char *member_text(JsonObject *object, const char *name) {
  JsonNode *node = value_of(object, name);
  if (!node)
    return NULL;
  return json_node_get_string(node) ? json_node_dup_string(node) : json_to_string(node, FALSE);
}

char *sino_native_identity(const SinoNativeMessage *message) {
  JsonObject *description = description_of(message);
  g_autofree char *series = member_text(message->header, "series");
  GString *identity = g_string_new(series);
  g_autoptr(GList) names =
      description ? g_list_sort(json_object_get_members(description), (GCompareFunc)g_strcmp0)
                  : NULL;
  for (const GList *name = names; name; name = name->next) {
    g_autofree char *value = member_text(description, name->data);
    g_string_append_printf(identity, "\n%s=%s", (const char *)name->data, value ? value : "");
  }
  return g_string_free(identity, FALSE);
}

bool sino_native_describe(const SinoNativeMessage *message, unsigned owners, SinoOptions *settings,
                          SinoError *error) {
  JsonObject *description = description_of(message);
  g_autoptr(GList) names = description ? json_object_get_members(description) : NULL;
  for (const GList *name = names; name; name = name->next) {
    int index = sino_options_find(settings, owners, name->data);
    g_autofree char *value = member_text(description, name->data);
    if (index < 0 || !value || settings->at[index].given)
      continue;
    const SinoOptionSpec *spec = &settings->specs[index];
    double number = 0;
    if (spec->hint && strstr(spec->hint, "FILE") &&
        !(strchr(spec->hint, '|') && sino_parse_number(value, &number)))
      return SINO_REFUSE(error, "a sender may not name a file, as for \"%s\".", spec->name);
    if (!sino_options_set(settings, (size_t)index, value, error))
      return false;
  }
  return true;
}

struct SinoNativeSender {
  void *context, *socket;
};

SinoNativeSender *sino_native_sender_new(const char *address, SinoError *error) {
  const char *place = address + strlen("sino://"), *local = "localhost:";
  g_autofree char *endpoint = g_str_has_prefix(place, local)
                                  ? g_strconcat("tcp://127.0.0.1:", place + strlen(local), NULL)
                                  : g_strconcat("tcp://", place, NULL);
  SinoNativeSender *sender = g_new(SinoNativeSender, 1);
  sender->context = zmq_ctx_new();
  sender->socket = zmq_socket(sender->context, ZMQ_PUSH);
  zmq_setsockopt(sender->socket, ZMQ_SNDHWM, &(int){16}, sizeof(int));
  if (zmq_bind(sender->socket, endpoint) == 0)
    return sender;
  sino_error_set(error, errno == EADDRINUSE ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT,
                 "cannot send on %s: %s.", address, zmq_strerror(errno));
  sino_native_sender_free(sender);
  return NULL;
}

void sino_native_sender_free(SinoNativeSender *sender) {
  zmq_close(sender->socket);
  zmq_ctx_term(sender->context);
  g_free(sender);
}

bool sino_native_send(SinoNativeSender *sender, JsonObject *header, const void *payload,
                      size_t bytes, SinoError *error) {
  sino_json_count(header, "sino", SINO_NATIVE_VERSION);
  g_autofree char *text = sino_json_print(header, FALSE);
  return (zmq_send(sender->socket, text, strlen(text), payload ? ZMQ_SNDMORE : 0) >= 0 &&
          (!payload || zmq_send(sender->socket, payload, bytes, 0) >= 0)) ||
         SINO_FAIL(error, "cannot send: %s.", zmq_strerror(errno));
}
