/* Carries out the orders of `sinoflow control`. */
#pragma once

#include "job/order_line.h"
#include "job/status.h"

typedef struct {
  SinoJobKind kind;
  SinoJob *job;
  SinoStatusMark mark; /* of the last status */
} SinoSubject;

/* Carries out one line, which it may change. If that asks for the status, the caller owns it. */
bool sino_obey(SinoSubject *subject, char *line, JsonObject **status, SinoError *error);
