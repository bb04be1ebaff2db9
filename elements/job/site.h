/* Where a telescope is, and what it looks at. */
#pragma once

#include "job/stream.h"
#include "pulsar/barycentre.h"

/* `text` is a telescope's name, or LAT,LON,M in degrees north, degrees east and metres. */
bool sino_parse_site(const char *text, SinoSite *site, SinoError *error);

/* Whether the stream is topocentric, with a usable position and start time. */
bool sino_has_sightline(const SinoRadioStream *radio);

/* For such a stream's highest channel, with t = 0 at `start_s`. `dm` may be NaN. */
SinoSightline sino_sightline(const SinoRadioStream *radio, SinoSite site, double dm,
                             double start_s);
