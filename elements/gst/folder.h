/* The results folder, as all the sinks of one job that name it share it. Any thread may call.
 *
 * A first scan's files are in the folder itself. When a second begins, they move to a subfolder,
 * each scan gets one, and the folder has links to the newest volume and preview.
 *
 * A live stream outlasts its disk: a write that fails is counted, and is not an error. Each later
 * one tries again, and the job fails only as the last sink leaves. Its ledger is bounded too, by
 * moving each full page to `history`. */
#pragma once

#include "gst/link.h"
#include "job/report.h"

#include <cairo.h>

typedef struct SinoFolder SinoFolder;

/* Every sink joins before the job's first observation, and leaves when it stops.
 * Earlier results are deleted only if all of them ask for it. */
SinoFolder *sino_folder_join(SinoJob *job, const char *path, bool overwrite);
void sino_folder_leave(SinoFolder *folder);
bool sino_folder_is_shared(SinoFolder *folder);

/* The first sink to begin an observation makes its place, and the last to finish it writes its
 * summary. */
bool sino_folder_begin(SinoFolder *folder, const SinoObservation *observation, SinoError *error);
bool sino_folder_finish(SinoFolder *folder, SinoError *error);

/* Says so, if writes have begun to fail or to work again. */
void sino_folder_tell(SinoFolder *folder, SinoLink *link);

/* The files beside these detections are written or removed with the next lines. */
void sino_folder_take_reports(SinoFolder *folder, const GPtrArray *reports);
/* Takes the observation's standing detections, and its near misses or NULL, as JSON lines. */
bool sino_folder_write_detections(SinoFolder *folder, GstBuffer *lines, GBytes *near_misses,
                                  SinoError *error);

bool sino_folder_write_peaks(SinoFolder *folder, const char *name, GBytes *peaks, SinoError *error);

/* Where the current scan's file of this name goes, for the caller to free; or NULL. */
char *sino_folder_scan_path(SinoFolder *folder, const char *name, SinoError *error);
/* Points the folder's link to that file, once it is written. */
bool sino_folder_link(SinoFolder *folder, const char *name, SinoError *error);
/* Records what came of writing a volume with those two, and returns whether the job may go on. */
bool sino_folder_settle_volume(SinoFolder *folder, bool is_written, const SinoError *error);

/* Replaces the scan's preview.png, unless that has a higher rank. */
bool sino_folder_write_preview(SinoFolder *folder, cairo_surface_t *picture, uint64_t rank,
                               SinoError *error);
