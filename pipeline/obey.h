/* The orders of `sinoflow control`. */
#pragma once

#include "job/job.h"

#define SINO_ORDERS "start [NAME], stop, flats N, darks N, set KEY=VALUE and status"

/* Carries out one line, which it may change. If that asks for the status, the caller owns it. */
bool sino_obey(SinoJob *job, SinoJobKind kind, char *line, JsonObject **status, SinoError *error);
