/* Keeps each pulsar's identity from window to window.
 *
 * A detection is retracted when a later window holds all the data that gave it, and does not find
 * it. A pulsar that fades, or is eclipsed, therefore still stands. */
#pragma once

#include "job/job.h"
#include "job/report.h"
#include "job/site.h"
#include "pulsar/sift.h"

/* Beyond this many, those that were seen longest ago are forgotten. */
enum { SINO_MAX_STANDING_PULSARS = 1000 };

typedef struct SinoTracker SinoTracker;

/* `site` is the option's text, and `known` a file for formats/catalogue.h. Either may be NULL.
 * `observation` must outlive the tracker. */
SinoTracker *sino_tracker_new(const SinoObservation *observation, const char *site,
                              const char *known, GPtrArray *warnings, SinoError *error);
void sino_tracker_free(SinoTracker *tracker);

/* Takes the pulsars of the window of `samples` from `first`, and returns an array of SinoReport
 * pointers that the caller owns. The reports have no pictures yet: the first `count` belong to
 * `pulsars`, in order. */
GPtrArray *sino_tracker_update(SinoTracker *tracker, uint64_t first, size_t samples,
                               const SinoPulsar *pulsars, size_t count);

/* The standing detections as JSON lines, the most significant first. The caller frees the text. */
char *sino_tracker_lines(const SinoTracker *tracker);
size_t sino_tracker_count(const SinoTracker *tracker);

/* A window's interference, and its best candidates that were not significant, as JSON lines. */
GBytes *sino_tracker_near_misses(const SinoTracker *tracker, uint64_t first, size_t samples,
                                 const SinoMiss *misses, size_t count);
