/* Reads known pulsars: one or more .par files joined, or rows of NAME F0_HZ [DM]. */
#pragma once

#include "device/error.h"
#include "job/known.h"

/* Returns at least one SinoKnownPulsar, in an array that the caller owns. */
GArray *sino_catalogue_read(const char *path, SinoError *error);
