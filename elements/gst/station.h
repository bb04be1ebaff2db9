/* An outlet, as the sinozmqsinks of one pipeline that name it share it. It announces each job's
 * observations, and sends each job's `status` every second. Any thread may call. */
#pragma once

#include "gst/link.h"
#include "net/outlet.h"

/* One sink's place at a station. */
typedef struct SinoSeat SinoSeat;

/* The first sink opens the outlet, and posts SINO_MESSAGE_PUBLISHING. The last closes it. */
SinoSeat *sino_station_join(SinoLink *link, SinoError *error);
void sino_station_leave(SinoSeat *seat);
SinoOutlet *sino_station_outlet(const SinoSeat *seat);

/* Once the link has its job. */
void sino_station_set_job(SinoSeat *seat);

/* An observation is announced when the first of its job's sinks begins it, and when the last has
 * finished. */
void sino_station_begin(SinoSeat *seat);
void sino_station_finish(SinoSeat *seat);

/* Notes that this sink's stream has ended. True if all have, and any had an observation. */
bool sino_station_end(SinoSeat *seat);
