/* A ZeroMQ socket with a context of its own, so that none waits behind another's traffic. Use it
 * from one thread at a time. With `keys`, which may be NULL, it speaks CURVE. */
#pragma once

#include "net/keys.h"

typedef struct SinoSocket SinoSocket;

/* Whether only this machine can reach the address: ipc, or TCP on loopback. It binds nothing. */
bool sino_endpoint_is_local(const char *endpoint);
bool sino_endpoint_check(const char *endpoint, SinoError *error);

/* `purpose` completes "cannot ... ENDPOINT" in errors. Each peer has a queue of `queued` messages,
 * and loses what does not fit. */
SinoSocket *sino_socket_bind(int type, const char *endpoint, const SinoKeys *keys, int queued,
                             const char *purpose, SinoError *error);
SinoSocket *sino_socket_connect(int type, const char *endpoint, const SinoKeys *keys,
                                const char *purpose, SinoError *error);
/* One that was bound gives its queued messages a moment to leave. */
void sino_socket_free(SinoSocket *socket);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoSocket, sino_socket_free)

/* With its port filled in, if that was a wildcard. */
const char *sino_socket_endpoint(const SinoSocket *socket);
void sino_socket_subscribe(SinoSocket *socket, const char *prefix);

/* A message is an array of GBytes, a frame each. */
GPtrArray *sino_frames_new(void);
void sino_frames_add_text(GPtrArray *frames, const char *text);

/* Never waits, and does not copy the frames. */
void sino_socket_send(SinoSocket *socket, const GPtrArray *frames);
/* NULL if nothing came in time, or a signal did. Frames beyond `most_frames` are dropped. */
GPtrArray *sino_socket_receive(SinoSocket *socket, int timeout_ms, guint most_frames);
