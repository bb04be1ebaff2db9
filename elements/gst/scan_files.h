/* What one sinofilesink writes of one scan: its volumes, previews and detections.
 *
 * Unless the stream is live or paced, a file is rewritten at most once a second, and the newest
 * buffer waits meanwhile. A volume of several slabs, or of the series, is always written. */
#pragma once

#include "gst/folder.h"
#include "gst/link.h"

typedef struct SinoScanFiles SinoScanFiles;

/* For the link's current observation. */
SinoScanFiles *sino_scan_files_new(const SinoLink *link, SinoFolder *folder);
/* Discards a volume that is not whole. */
void sino_scan_files_free(SinoScanFiles *files);

/* Takes a slab, a window's detections, or a frame of the preview. */
bool sino_scan_files_take(SinoScanFiles *files, GstBuffer *buffer, GstCaps *caps, SinoError *error);
/* Writes all that waits. */
bool sino_scan_files_flush(SinoScanFiles *files, SinoError *error);
