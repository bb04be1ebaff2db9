/* A job's control socket, served by the main loop. A client sends an order in a line, and gets a
 * line of JSON. Nothing here waits for a client. docs/service.md has the protocol. */
#pragma once

#include "job/job.h"

enum { SINO_MAX_ORDER_BYTES = 1024 }; /* with the line's end */

/* `given`, or if that is NULL the default within `out`. The caller frees it. */
char *sino_control_path(const char *given, const char *out);

typedef struct SinoControl SinoControl;

/* Makes the results folder if the socket is to be there. Closing removes it again, if it is empty.
 */
SinoControl *sino_control_open(SinoJobKind kind, const SinoOptions *settings, SinoError *error);
void sino_control_close(SinoControl *control);

/* Clients wait until this is called. `job` must outlive the control. */
void sino_control_serve(SinoControl *control, SinoJob *job);
