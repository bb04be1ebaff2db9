/* The orders of `sinoflow control`. */
#pragma once

#include "job/status.h"

#define SINO_ORDERS "start [NAME], stop, flats N, darks N, set KEY=VALUE and status"

typedef struct {
  SinoJobKind kind;
  SinoJob *job;
  SinoStatusMark mark; /* of the last status */
} SinoSubject;

/* Carries out one line, which it may change. If that asks for the status, the caller owns it. */
bool sino_obey(SinoSubject *subject, char *line, JsonObject **status, SinoError *error);
