/* The picture of each job. */
#pragma once

#include "formats/picture_ct.h"
#include "pulsar/refine.h"

/* A detection at a glance, as a PNG. `record` is its JSON, and `dms` are the trials. */
GBytes *sino_draw_pulsar(const SinoPulsar *pulsar, JsonObject *record, const GArray *dms);
