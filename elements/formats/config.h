/* A job's options in a key file: one group, [pulsar] or [ct], of `name = value` lines. */
#pragma once

#include "job/settings.h"

/* Sets what the file gives. An error names the line. */
bool sino_config_read(const char *path, SinoJobKind *kind, SinoOptions *settings, SinoError *error);
