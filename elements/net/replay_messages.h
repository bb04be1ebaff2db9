/* The requests and replies of the replay socket, as frames. docs/messages.md has the protocol. */
#pragma once

#include "net/journal.h"

enum {
  SINO_RECORD_FRAMES = 3,
  SINO_MAX_REPLY_FRAMES = 1 + SINO_RECORD_FRAMES * SINO_BATCH_RECORDS
};

typedef struct {
  SinoCursor cursor;
  const char *archiver; /* may be NULL */
  JsonObject *json;     /* which owns the texts */
} SinoReplayRequest;

void sino_replay_request_clear(SinoReplayRequest *request);
G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(SinoReplayRequest, sino_replay_request_clear)

/* Each appends one message's frames. */
void sino_replay_add_request(GPtrArray *frames, const SinoCursor *cursor, const char *archiver);
void sino_replay_add_reply(GPtrArray *reply, const SinoCursor *cursor, const SinoBatch *batch);
void sino_replay_add_refusal(GPtrArray *reply, const char *code, const char *message);

/* Returns what is wrong with the request, or NULL. The caller clears it either way. */
const char *sino_replay_read_request(GBytes *frame, SinoReplayRequest *request);

/* `frames` are at least one, and answer `cursor`. An error names `from`, and is SINO_ERROR_SYSTEM
 * if asking again may help. */
SinoBatch *sino_replay_read_reply(const GPtrArray *frames, const SinoCursor *cursor,
                                  const char *from, SinoError *error);
