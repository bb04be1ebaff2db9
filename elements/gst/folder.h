/* The results folder, as all the sinks of one job that name it share it. Any thread may call.
 *
 * A first scan's files are in the folder itself. When a second begins, they move to a subfolder,
 * each scan gets one, and the folder has links to the newest volume and preview. */
#pragma once

#include "job/tracker.h"

#include <cairo.h>
#include <gst/gst.h>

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

/* Writes or removes the files beside one detection. */
bool sino_folder_write_report(SinoFolder *folder, const SinoReport *report, SinoError *error);
/* Takes the observation's standing detections, and its near misses or NULL, as JSON lines. */
bool sino_folder_write_detections(SinoFolder *folder, GstBuffer *lines, GBytes *near_misses,
                                  SinoError *error);

/* Where the current scan's file of this name goes. The caller frees the path. */
char *sino_folder_scan_path(SinoFolder *folder, const char *name);
/* Points the folder's link to that file, once it is written. */
bool sino_folder_link(SinoFolder *folder, const char *name, SinoError *error);

/* Replaces the scan's preview.png, unless that has a higher rank. */
bool sino_folder_write_preview(SinoFolder *folder, cairo_surface_t *picture, uint64_t rank,
                               SinoError *error);
