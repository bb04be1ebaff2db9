#include "net/replay.h"

#include <math.h>
#include <stdatomic.h>
#include <zmq.h>

enum {
  QUEUED_REPLIES = 8,
  POLL_MS = 50,
  MAX_REQUEST_BYTES = 1024,
  MAX_REQUEST_FRAMES = 8,
  MAX_NAME_BYTES = 128,
  MAX_ARCHIVERS = 256,
  RECORD_FRAMES = 3,
};

#define MAX_COUNT 0x1p53

struct SinoReplayServer {
  SinoSocket *socket;
  char *path, *source;
  GThread *thread;
  bool has_seen_journal; /* so that a deleted one is not served as empty */
  atomic_bool stopping;
  GMutex lock;
  GHashTable *archivers; /* how far each has come, as a SinoJournalState, by name */
};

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

static void note_archiver(SinoReplayServer *server, const char *name, const SinoCursor *cursor) {
  g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&server->lock);
  SinoJournalState *held = g_hash_table_lookup(server->archivers, name);
  if (!held && g_hash_table_size(server->archivers) == MAX_ARCHIVERS)
    return;
  if (!held) {
    held = g_new0(SinoJournalState, 1);
    g_hash_table_insert(server->archivers, g_strdup(name), held);
  }
  if (cursor->source && !g_str_equal(cursor->source, held->source)) {
    *held = (SinoJournalState){0};
    g_strlcpy(held->source, cursor->source, sizeof held->source);
  }
  held->last_seq[cursor->topic] = cursor->after;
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

static void add_batch(GPtrArray *reply, JsonObject *header, const SinoCursor *cursor,
                      const SinoBatch *batch) {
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

/* The request is the last frame. Those before it lead back to the client, and head the reply. */
static void answer(SinoReplayServer *server, GPtrArray *frames) {
  g_autoptr(GBytes) text = g_ptr_array_steal_index(frames, frames->len - 1);
  g_autoptr(JsonObject) request =
      g_bytes_get_size(text) <= MAX_REQUEST_BYTES ? sino_frame_parse(text) : NULL;
  g_autoptr(JsonObject) header = json_object_new();
  sino_json_count(header, "schema", SINO_WIRE_SCHEMA);
  SinoCursor cursor = {0};
  const char *archiver = NULL, *fault = read_request(request, &cursor, &archiver);
  if (fault) {
    add_header(frames, header, "bad_request", fault);
    return;
  }
  SinoError error;
  server->has_seen_journal |= g_file_test(server->path, G_FILE_TEST_EXISTS);
  g_autoptr(SinoBatch) batch = server->has_seen_journal
                                   ? sino_journal_read(server->path, &cursor, &error)
                                   : sino_batch_new(server->source);
  if (archiver)
    note_archiver(server, archiver, &cursor);
  if (batch)
    add_batch(frames, header, &cursor, batch);
  else
    add_header(frames, header, "unavailable", error.message);
}

static gpointer serve(gpointer data) {
  SinoReplayServer *server = data;
  while (!server->stopping) {
    g_autoptr(GPtrArray) frames = sino_socket_receive(server->socket, POLL_MS, MAX_REQUEST_FRAMES);
    if (!frames)
      continue;
    answer(server, frames);
    sino_socket_send(server->socket, frames);
  }
  return NULL;
}

SinoReplayServer *sino_replay_server_new(const char *endpoint, const SinoKeys *keys,
                                         const char *path, const char *source, SinoError *error) {
  SinoSocket *socket =
      sino_socket_bind(ZMQ_ROUTER, endpoint, keys, QUEUED_REPLIES, "replay on", error);
  if (!socket)
    return NULL;
  SinoReplayServer *server = g_new(SinoReplayServer, 1);
  *server = (SinoReplayServer){.socket = socket,
                               .path = g_strdup(path),
                               .source = g_strdup(source),
                               .has_seen_journal = g_file_test(path, G_FILE_TEST_EXISTS),
                               .archivers =
                                   g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free)};
  g_mutex_init(&server->lock);
  server->thread = g_thread_new("sino-replay", serve, server);
  return server;
}

void sino_replay_server_free(SinoReplayServer *server) {
  server->stopping = true;
  g_thread_join(server->thread);
  sino_socket_free(server->socket);
  g_hash_table_unref(server->archivers);
  g_mutex_clear(&server->lock);
  g_free(server->path);
  g_free(server->source);
  g_free(server);
}

const char *sino_replay_server_endpoint(const SinoReplayServer *server) {
  return sino_socket_endpoint(server->socket);
}

static bool is_behind(const SinoJournalState *held, const SinoJournalState *state) {
  bool is_same = g_str_equal(held->source, state->source);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    if ((is_same ? held->last_seq[topic] : 0) < state->last_seq[topic])
      return true;
  return false;
}

SinoArchivers sino_replay_server_archivers(SinoReplayServer *server,
                                           const SinoJournalState *state) {
  g_autoptr(GMutexLocker) G_GNUC_UNUSED locker = g_mutex_locker_new(&server->lock);
  SinoArchivers archivers = {.known = g_hash_table_size(server->archivers)};
  GHashTableIter each;
  g_hash_table_iter_init(&each, server->archivers);
  for (gpointer held = NULL; g_hash_table_iter_next(&each, NULL, &held);)
    archivers.behind += is_behind(held, state);
  return archivers;
}

char *sino_replay_beside(const char *publish) {
  if (g_str_has_prefix(publish, "ipc://"))
    return g_strconcat(publish, g_str_equal(publish, "ipc://*") ? "" : ".replay", NULL);
  const char *port = strrchr(publish, ':') + 1;
  guint64 number = g_ascii_strtoull(port, NULL, 10);
  return number ? g_strdup_printf("%.*s%d", (int)(port - publish), publish, (int)number + 1)
                : g_strdup(publish);
}

struct SinoReplayClient {
  char *endpoint, *archiver;
  SinoKeys *keys;
  SinoSocket *socket;
  bool is_waiting;
};

static bool connect_client(SinoReplayClient *client, SinoError *error) {
  if (!client->socket)
    client->socket =
        sino_socket_connect(ZMQ_DEALER, client->endpoint, client->keys, "pull from", error);
  return client->socket != NULL;
}

SinoReplayClient *sino_replay_client_new(const char *endpoint, const SinoKeys *keys,
                                         const char *archiver, SinoError *error) {
  g_autoptr(SinoReplayClient) client = g_new(SinoReplayClient, 1);
  *client = (SinoReplayClient){.endpoint = g_strdup(endpoint), .archiver = g_strdup(archiver)};
  if (keys) {
    client->keys = g_memdup2(keys, sizeof *keys);
    g_array_ref(keys->peers);
  }
  return connect_client(client, error) ? g_steal_pointer(&client) : NULL;
}

void sino_replay_client_free(SinoReplayClient *client) {
  g_clear_pointer(&client->socket, sino_socket_free);
  g_clear_pointer(&client->keys, sino_keys_free);
  g_free(client->endpoint);
  g_free(client->archiver);
  g_free(client);
}

static void send_request(SinoReplayClient *client, const SinoCursor *cursor) {
  g_autoptr(JsonObject) request = json_object_new();
  sino_json_count(request, "schema", SINO_WIRE_SCHEMA);
  sino_json_text(request, "topic", sino_topic_name(cursor->topic));
  sino_json_text(request, "source", cursor->source);
  sino_json_count(request, "after", cursor->after);
  sino_json_count(request, "limit", cursor->limit ? cursor->limit : SINO_BATCH_RECORDS);
  sino_json_text(request, "archiver", client->archiver);
  g_autofree char *text = sino_json_print(request, FALSE);
  g_autoptr(GPtrArray) frames = sino_frames_new();
  sino_frames_add_text(frames, text);
  sino_socket_send(client->socket, frames);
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
      frames->len != 1 + RECORD_FRAMES * count)
    return NULL;
  uint64_t seq = MAX(cursor->after + 1, batch->oldest);
  for (guint i = 1; i < frames->len; i += RECORD_FRAMES) {
    SinoRecord record = {seq++, sino_frame_text(frames->pdata[i]),
                         unless_empty(frames->pdata[i + 1]), unless_empty(frames->pdata[i + 2])};
    g_array_append_val(batch->records, record);
  }
  return g_steal_pointer(&batch);
}

bool sino_replay_ask(SinoReplayClient *client, const SinoCursor *cursor, SinoError *error) {
  if (client->is_waiting) /* so that no late reply is taken for a later one */
    g_clear_pointer(&client->socket, sino_socket_free);
  client->is_waiting = connect_client(client, error);
  if (client->is_waiting)
    send_request(client, cursor);
  return client->is_waiting;
}

bool sino_replay_is_waiting(const SinoReplayClient *client) {
  return client->is_waiting;
}

SinoBatch *sino_replay_answer(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                              SinoError *error) {
  g_autoptr(GPtrArray) frames =
      sino_socket_receive(client->socket, timeout_ms, 1 + RECORD_FRAMES * SINO_BATCH_RECORDS);
  client->is_waiting = !frames;
  if (!frames) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "%s did not answer.", client->endpoint);
    return NULL;
  }
  g_autoptr(JsonObject) header = sino_frame_parse(frames->pdata[0]);
  SinoBatch *batch = header ? read_reply(header, frames, cursor) : NULL;
  const char *message = header ? get_text(header, "message") : NULL;
  bool may_pass = header && !g_strcmp0(get_text(header, "error"), "unavailable");
  if (!batch)
    sino_error_set(error, may_pass ? SINO_ERROR_SYSTEM : SINO_ERROR_INPUT, "%s: %s",
                   client->endpoint, message ? message : "its answer is not a replay's.");
  return batch;
}

SinoBatch *sino_replay_pull(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                            SinoError *error) {
  return sino_replay_ask(client, cursor, error)
             ? sino_replay_answer(client, cursor, timeout_ms, error)
             : NULL;
}
