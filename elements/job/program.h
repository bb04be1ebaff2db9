/* One run of a user's program, in a process group of its own and with no shell. */
#pragma once

#include "device/error.h"

#include <glib.h>

/* The words of a command, for the caller to free, with the program as an absolute path. `text` is
 * a program's name, or that and arguments, quoted as for a shell but with nothing expanded. */
GStrv sino_program_find(const char *text, SinoError *error);

/* Its standard input is `input`, its standard output goes to standard error, and it has no other
 * descriptors. Returns 0 if it cannot be started. */
GPid sino_program_start(GStrv words, GStrv environment, const char *input, SinoError *error);

/* Waits for it to end, until a monotonic time. */
bool sino_program_await(GPid pid, gint64 until_us);

/* One of these must follow each start. The first is for a program that has ended, and fails unless
 * it succeeded. The second gives its whole group SIGTERM, and then SIGKILL. */
bool sino_program_collect(GPid pid, SinoError *error);
void sino_program_kill(GPid pid);
