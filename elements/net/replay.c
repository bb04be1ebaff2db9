#include "net/replay.h"
#include "job/locked.h"
#include "net/replay_messages.h"

#include <stdatomic.h>
#include <zmq.h>

enum { QUEUED_REPLIES = 8, POLL_MS = 50, MAX_REQUEST_FRAMES = 8, MAX_ARCHIVERS = 256 };

struct SinoReplayServer {
  SinoSocket *socket;
  char *path, *source;
  GThread *thread;
  bool has_seen_journal; /* so that a deleted one is not served as empty */
  atomic_bool stopping;
  GMutex lock;
  GHashTable *archivers; /* how far each has come, as a SinoJournalState, by name */
};

static void note_archiver(SinoReplayServer *server, const char *name, const SinoCursor *cursor) {
  SINO_LOCKED(&server->lock);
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

/* The request is the last frame. Those before it lead back to the client, and head the reply. */
static void answer(SinoReplayServer *server, GPtrArray *frames) {
  g_autoptr(GBytes) text = g_ptr_array_steal_index(frames, frames->len - 1);
  g_auto(SinoReplayRequest) request = {0};
  const char *fault = sino_replay_read_request(text, &request);
  if (fault) {
    sino_replay_add_refusal(frames, "bad_request", fault);
    return;
  }
  SinoError error;
  server->has_seen_journal |= g_file_test(server->path, G_FILE_TEST_EXISTS);
  g_autoptr(SinoBatch) batch = server->has_seen_journal
                                   ? sino_journal_read(server->path, &request.cursor, &error)
                                   : sino_batch_new(server->source);
  if (request.archiver)
    note_archiver(server, request.archiver, &request.cursor);
  if (batch)
    sino_replay_add_reply(frames, &request.cursor, batch);
  else
    sino_replay_add_refusal(frames, "unavailable", error.message);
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
  SINO_LOCKED(&server->lock);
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

bool sino_replay_ask(SinoReplayClient *client, const SinoCursor *cursor, SinoError *error) {
  if (client->is_waiting) /* so that no late reply is taken for a later one */
    g_clear_pointer(&client->socket, sino_socket_free);
  client->is_waiting = connect_client(client, error);
  if (!client->is_waiting)
    return false;
  g_autoptr(GPtrArray) frames = sino_frames_new();
  sino_replay_add_request(frames, cursor, client->archiver);
  sino_socket_send(client->socket, frames);
  return true;
}

bool sino_replay_is_waiting(const SinoReplayClient *client) {
  return client->is_waiting;
}

SinoBatch *sino_replay_answer(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                              SinoError *error) {
  g_autoptr(GPtrArray) frames =
      sino_socket_receive(client->socket, timeout_ms, SINO_MAX_REPLY_FRAMES);
  client->is_waiting = !frames;
  if (!frames) {
    sino_error_set(error, SINO_ERROR_SYSTEM, "%s did not answer.", client->endpoint);
    return NULL;
  }
  return sino_replay_read_reply(frames, cursor, client->endpoint, error);
}

SinoBatch *sino_replay_pull(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                            SinoError *error) {
  return sino_replay_ask(client, cursor, error)
             ? sino_replay_answer(client, cursor, timeout_ms, error)
             : NULL;
}
