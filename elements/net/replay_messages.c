#include "net/replay_messages.h"

#include <math.h>

enum { MAX_REQUEST_BYTES = 1024, MAX_NAME_BYTES = 128 };

#define MAX_COUNT 0x1p53

/* NULL unless the member is text. */
static const char *get_text(JsonObject *object, const char *name) {
  JsonNode *node = json_object_get_member(object, name);
  return node && json_node_get_value_type(node) == G_TYPE_STRING ? json_node_get_string(node)
                                                                 : NULL;
}

static bool is_given(JsonObject *object, const char *name) {
  return json_object_has_member(object, name) && !json_object_get_null_member(object, name);
}

static bool get_count(JsonObject *object, const char *name, uint64_t *count) {
  double value = sino_json_get_number(object, name);
  bool ok = value >= 0 && value <= MAX_COUNT && value == floor(value);
  *count = ok ? (uint64_t)value : 0;
  return ok;
}

/* Returns what is wrong with the request, or NULL. */
static const char *read_request(JsonObject *request, SinoCursor *cursor, const char **archiver) {
  uint64_t limit = 0;
  if (!request)
    return "a request is one JSON object, of at most 1024 bytes.";
  if (sino_json_get_number(request, "schema") != SINO_WIRE_SCHEMA)
    return "schema must be 1.";
  while (g_strcmp0(get_text(request, "topic"), sino_topic_name(cursor->topic)) != 0)
    if (++cursor->topic == SINO_JOURNALLED_TOPICS)
      return "topic must be detection or observation.";
  if (!get_count(request, "after", &cursor->after))
    return "after must be a seq, or 0.";
  if (is_given(request, "limit") && (!get_count(request, "limit", &limit) || !limit))
    return "limit must be a count, from 1.";
  cursor->limit = (guint)MIN(limit, SINO_BATCH_RECORDS);
  cursor->source = get_text(request, "source");
  if (!cursor->source && (is_given(request, "source") || cursor->after))
    return "source must be text. It may be left out only if after is 0.";
  *archiver = get_text(request, "archiver");
  if (is_given(request, "archiver") && (!*archiver || strlen(*archiver) > MAX_NAME_BYTES))
    return "archiver must be text, of at most 128 bytes.";
  return NULL;
}

const char *sino_replay_read_request(GBytes *frame, SinoReplayRequest *request) {
  *request = (SinoReplayRequest){
      .json = g_bytes_get_size(frame) <= MAX_REQUEST_BYTES ? sino_frame_parse(frame) : NULL};
  return read_request(request->json, &request->cursor, &request->archiver);
}

void sino_replay_request_clear(SinoReplayRequest *request) {
  g_clear_pointer(&request->json, json_object_unref);
}

static JsonObject *new_header(void) {
  JsonObject *header = json_object_new();
  sino_json_count(header, "schema", SINO_WIRE_SCHEMA);
  return header;
}

static void add_header(GPtrArray *reply, JsonObject *header, const char *code,
                       const char *message) {
  sino_json_text(header, "error", code);
  if (code)
    sino_json_text(header, "message", message);
  g_autofree char *text = sino_json_print(header, FALSE);
  sino_frames_add_text(reply, text);
}

static void add_bytes(GPtrArray *reply, GBytes *bytes) {
  g_ptr_array_add(reply, bytes ? g_bytes_ref(bytes) : g_bytes_new(NULL, 0));
}

void sino_replay_add_reply(GPtrArray *reply, const SinoCursor *cursor, const SinoBatch *batch) {
  g_autoptr(JsonObject) header = new_header();
  bool is_other = cursor->source && !g_str_equal(cursor->source, batch->source);
  sino_json_text(header, "source", batch->source);
  sino_json_text(header, "topic", sino_topic_name(cursor->topic));
  sino_json_count(header, "oldest", batch->oldest);
  sino_json_count(header, "newest", batch->newest);
  sino_json_count(header, "expired",
                  is_other ? 0 : MAX(batch->oldest - 1, cursor->after) - cursor->after);
  sino_json_count(header, "count", batch->records->len);
  add_header(reply, header, is_other ? "other_source" : NULL, "this is another journal.");
  for (guint i = 0; i < batch->records->len; i++) {
    const SinoRecord *record = &g_array_index(batch->records, SinoRecord, i);
    sino_frames_add_text(reply, record->json);
    add_bytes(reply, record->picture);
    add_bytes(reply, record->par);
  }
}

void sino_replay_add_refusal(GPtrArray *reply, const char *code, const char *message) {
  g_autoptr(JsonObject) header = new_header();
  add_header(reply, header, code, message);
}

void sino_replay_add_request(GPtrArray *frames, const SinoCursor *cursor, const char *archiver) {
  g_autoptr(JsonObject) request = new_header();
  sino_json_text(request, "topic", sino_topic_name(cursor->topic));
  sino_json_text(request, "source", cursor->source);
  sino_json_count(request, "after", cursor->after);
  sino_json_count(request, "limit", cursor->limit ? cursor->limit : SINO_BATCH_RECORDS);
  sino_json_text(request, "archiver", archiver);
  g_autofree char *text = sino_json_print(request, FALSE);
  sino_frames_add_text(frames, text);
}

static GBytes *unless_empty(GBytes *frame) {
  return g_bytes_get_size(frame) ? g_bytes_ref(frame) : NULL;
}

/* NULL unless the reply is of this protocol. */
static SinoBatch *read_reply(JsonObject *header, const GPtrArray *frames,
                             const SinoCursor *cursor) {
  const char *source = get_text(header, "source");
  if (sino_json_get_number(header, "schema") != SINO_WIRE_SCHEMA || !source ||
      !g_uuid_string_is_valid(source))
    return NULL;
  g_autoptr(SinoBatch) batch = sino_batch_new(source);
  uint64_t count = 0;
  if (!get_count(header, "oldest", &batch->oldest) || !batch->oldest ||
      !get_count(header, "newest", &batch->newest) || !get_count(header, "count", &count) ||
      frames->len != 1 + SINO_RECORD_FRAMES * count)
    return NULL;
  uint64_t seq = MAX(cursor->after + 1, batch->oldest);
  for (guint i = 1; i < frames->len; i += SINO_RECORD_FRAMES) {
    SinoRecord record = {seq++, sino_frame_text(frames->pdata[i]),
                         unless_empty(frames->pdata[i + 1]), unless_empty(frames->pdata[i + 2])};
    g_array_append_val(batch->records, record);
  }
  return g_steal_pointer(&batch);
}

SinoBatch *sino_replay_read_reply(const GPtrArray *frames, const SinoCursor *cursor,
                                  const char *from, SinoError *error) {
  g_autoptr(JsonObject) header = sino_frame_parse(frames->pdata[0]);
  SinoBatch *batch = header ? read_reply(header, frames, cursor) : NULL;
  const char *message = header ? get_text(header, "message") : NULL;
  bool may_pass = header && !g_strcmp0(get_text(header, "error"), "unavailable");
  if (!batch)
    sino_error_set(error, may_pass ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT, "%s: %s", from,
                   message ? message : "its answer is not a replay's.");
  return batch;
}
