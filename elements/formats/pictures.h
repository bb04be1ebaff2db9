/* The picture of each job. */
#pragma once

#include "formats/canvas.h"
#include "job/job.h"
#include "pulsar/refine.h"

enum { SINO_PREVIEW_WIDTH = 720, SINO_PREVIEW_HEIGHT = 768 };

/* The detector row whose slice is previewed. */
static inline size_t sino_preview_row(const SinoObservation *observation) {
  return (size_t)observation->stream.ct.scanner.rows / 2;
}

/* That slice, in a grey window of its own, made from `views` views from `first_view`. */
cairo_t *sino_draw_preview(const SinoObservation *observation, const float *slice,
                           uint64_t first_view, size_t views);

/* A detection at a glance, as a PNG. `record` is its JSON, and `dms` are the trials. */
GBytes *sino_draw_pulsar(const SinoPulsar *pulsar, JsonObject *record, const GArray *dms);
