/* Keeps each defect's identity from window to window, by its place in the part.
 *
 * Only a significant defect starts a detection, but a somewhat weaker one keeps it standing. A void
 * or an inclusion is retracted when a window that shares no views with the last to find it shows
 * its place without it. A change is an event: its record is of the window that showed it best, and
 * it is retracted only if it turns out to be a piece of another. */
#pragma once

#include "ct/detect.h"
#include "job/job.h"
#include "job/report.h"

/* Beyond this many, those that were seen longest ago are forgotten. */
enum { SINO_MAX_STANDING_DEFECTS = 2 * SINO_MAX_DEFECTS };

typedef struct {
  SinoGrid grid;
  SinoViewSpan views;
  SinoFindings findings;
} SinoInspection;

/* Gives a new PNG of a defect, or NULL if it failed. */
typedef GBytes *(*SinoDefectPainter)(void *user, const SinoDefect *defect, SinoError *error);

typedef struct SinoDefectTracker SinoDefectTracker;

/* `observation` must outlive the tracker. */
SinoDefectTracker *sino_defect_tracker_new(const SinoObservation *observation,
                                           SinoDefectPainter paint, void *user);
void sino_defect_tracker_free(SinoDefectTracker *tracker);

/* Returns an array of SinoReport pointers that the caller owns, or NULL if painting failed. */
GPtrArray *sino_defect_tracker_update(SinoDefectTracker *tracker, const SinoInspection *inspection,
                                      SinoError *error);

/* The standing detections as JSON lines, the most significant first. */
GBytes *sino_defect_tracker_lines(const SinoDefectTracker *tracker);
size_t sino_defect_tracker_count(const SinoDefectTracker *tracker);
