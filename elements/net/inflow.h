/* The sockets of an intake. Private to intake.c, and used by its thread alone. */
#pragma once

#include "net/intake.h"

#include <gio/gio.h>

typedef struct SinoInflow SinoInflow;

SinoInflow *sino_inflow_open(const SinoIntakeSettings *settings, SinoError *error);
void sino_inflow_close(SinoInflow *inflow);

/* Waits a moment for a message, and forwards it if that was asked. NULL if none came. */
GPtrArray *sino_inflow_receive(SinoInflow *inflow, GCancellable *cancel);

/* Whether a message has waited some seconds to be forwarded. Any thread may ask. */
bool sino_inflow_is_held_up(SinoInflow *inflow);
