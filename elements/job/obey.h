/* Carries out the orders of `sinoflow control`, and the changes that the monitor asks for. */
#pragma once

#include "job/order_line.h"
#include "job/status.h"

typedef struct {
  SinoJobKind kind;
  SinoJob *job;
  SinoStatusMark mark; /* of the last status */
} SinoSubject;

/* With the platform, the orders and the live settings. The caller owns it. */
JsonObject *sino_subject_status(SinoSubject *subject);

/* Carries out one line, which it may change. If that asks for the status, the caller owns it. */
bool sino_obey(SinoSubject *subject, char *line, JsonObject **status, SinoError *error);
