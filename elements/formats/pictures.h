/* The picture of each job. */
#pragma once

#include "formats/picture_ct.h"
#include "job/excerpt.h"
#include "pulsar/refine.h"

/* A detection at a glance, as a PNG. `record` is its JSON, and `dms` are the trials. */
GBytes *sino_draw_pulsar(const SinoPulsar *pulsar, JsonObject *record, const GArray *dms);

/* A window's preview, as a PNG. `tracks` holds the SinoOrbit of each pulsar to mark, and
 * `record` is the JSON of its message. */
GBytes *sino_draw_excerpt(const SinoExcerpt *excerpt, GBytes *tracks, JsonObject *record);
