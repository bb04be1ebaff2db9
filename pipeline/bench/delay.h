/* Times a detection's way from the sink to a subscriber on the loopback interface. */
#pragma once

#include "device/error.h"

/* The journal goes in a temporary folder within `folder`, whose disk is thus the one measured. */
bool sino_print_delays(const char *folder, bool json, SinoError *error);
