/* The replay socket, from which archivers pull a journal by cursor. docs/messages.md has the
 * protocol. */
#pragma once

#include "net/journal.h"

/* It answers from a thread of its own, and never waits for a client. Any thread may call. */
typedef struct SinoReplayServer SinoReplayServer;

/* Until there is a journal at `path`, it answers as an empty one of `source`. */
SinoReplayServer *sino_replay_server_new(const char *endpoint, const SinoKeys *keys,
                                         const char *path, const char *source, SinoError *error);
void sino_replay_server_free(SinoReplayServer *server);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoReplayServer, sino_replay_server_free)

const char *sino_replay_server_endpoint(const SinoReplayServer *server);

typedef struct {
  guint known, behind;
} SinoArchivers;

/* The archivers that have named themselves, and those of them whose last cursors are short of
 * `state` in either topic. */
SinoArchivers sino_replay_server_archivers(SinoReplayServer *server, const SinoJournalState *state);

/* The default replay address of a PUB address, for the caller to free. */
char *sino_replay_beside(const char *publish);

/* Use it from one thread at a time. */
typedef struct SinoReplayClient SinoReplayClient;

/* `archiver` is a name of up to 128 bytes that lasts across restarts, or NULL. A run that lingers
 * waits until each named archiver has asked, in both topics, for what follows the newest record. */
SinoReplayClient *sino_replay_client_new(const char *endpoint, const SinoKeys *keys,
                                         const char *archiver, SinoError *error);
void sino_replay_client_free(SinoReplayClient *client);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoReplayClient, sino_replay_client_free)

/* As sino_journal_read(). No answer in time is a SINO_ERROR_SYSTEM, after which the client can ask
 * again. */
SinoBatch *sino_replay_pull(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                            SinoError *error);

/* The two halves of a pull, for a caller that has other work. While it is waiting, the answer may
 * be sought again. Asking abandons any earlier request. */
bool sino_replay_ask(SinoReplayClient *client, const SinoCursor *cursor, SinoError *error);
SinoBatch *sino_replay_answer(SinoReplayClient *client, const SinoCursor *cursor, int timeout_ms,
                              SinoError *error);
bool sino_replay_is_waiting(const SinoReplayClient *client);
