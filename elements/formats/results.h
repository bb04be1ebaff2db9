/* The folder that one run writes its results to. */
#pragma once

#include "device/error.h"

#include <glib.h>
#include <stdint.h>

typedef struct SinoResults SinoResults;

/* Whether the folder could be used. It changes nothing, so that a run which is then refused leaves
 * no trace. */
bool sino_results_check(const char *folder, SinoError *error);

/* Whether opening the folder would take this file for an earlier result. */
bool sino_results_include(const char *folder, const char *path);

/* Makes the folder and locks it against other runs. Earlier results move to a new folder under
 * `earlier`, or are deleted if `overwrite` is set. Other files are left alone. */
SinoResults *sino_results_open(const char *folder, bool overwrite, SinoError *error);
void sino_results_close(SinoResults *results);

/* The caller frees the path. */
char *sino_results_path(const SinoResults *results, const char *name);

bool sino_results_write(const SinoResults *results, const char *name, const void *bytes,
                        size_t length, SinoError *error);

/* The name of a window's volume in the time series, for the caller to free. Names sort by view. */
char *sino_results_series_name(uint64_t first_view, size_t views, const char *suffix);

/* Likewise, of the subfolder of one scan among several, and of that of a page of the ledger. */
char *sino_results_scan_name(unsigned number, const char *id);
char *sino_results_page_name(unsigned number);
bool sino_results_make_folder(const SinoResults *results, const char *name, SinoError *error);

/* Moves the files of the folder's own scan to a subfolder. Its volume and preview leave links
 * behind. After a failure it may be tried again. */
bool sino_results_move_scan(const SinoResults *results, const char *subfolder, SinoError *error);
/* Makes `name` a link to the file of that name in the subfolder. */
bool sino_results_link(const SinoResults *results, const char *subfolder, const char *name,
                       SinoError *error);
