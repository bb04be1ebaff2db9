/* Reads known pulsars: joined .par files, psrcat's database, or a table. */
#pragma once

#include "device/error.h"
#include "job/known.h"

/* Returns at least one SinoKnownPulsar, in an array that the caller owns. Entries that cannot be
 * used, as for want of a period, are skipped with one line in `warnings`, which may be NULL. */
GArray *sino_catalogue_load(const char *path, GPtrArray *warnings, SinoError *error);
