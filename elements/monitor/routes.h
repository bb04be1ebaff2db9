/* What the monitor answers to each request. It knows nothing of sockets. */
#pragma once

#include "job/obey.h"
#include "monitor/board.h"

/* A header that was not sent is NULL. */
typedef struct {
  const char *method, *path, *body;
  const char *host, *origin, *fetch_site;
} SinoRequest;

typedef struct {
  unsigned code;
  const char *type;
  GBytes *body; /* the caller owns it */
} SinoAnswer;

/* It belongs to the one thread that serves. It starts as zeros, but for its board. */
typedef struct {
  SinoBoard *board;
  SinoSubject subject;
  JsonObject *status; /* the last, which serves all readers for a moment */
} SinoRoutes;

SinoAnswer sino_routes_answer(SinoRoutes *routes, const SinoRequest *request);
void sino_routes_clear(SinoRoutes *routes);
