/* The picture of each job. */
#pragma once

#include "formats/picture_ct.h"
#include "pulsar/refine.h"

/* The detector row whose slice is previewed. */
static inline size_t sino_preview_row(const SinoObservation *observation) {
  return (size_t)observation->stream.ct.scanner.rows / 2;
}

/* A detection at a glance, as a PNG. `record` is its JSON, and `dms` are the trials. */
GBytes *sino_draw_pulsar(const SinoPulsar *pulsar, JsonObject *record, const GArray *dms);
