/* The folder that one run writes its results to. */
#pragma once

#include "device/error.h"

#include <glib.h>

typedef struct SinoResults SinoResults;

/* Whether the folder could be used. It changes nothing, so that a run which is then refused leaves
 * no trace. */
bool sino_results_check(const char *folder, SinoError *error);

/* Makes the folder and locks it against other runs. Earlier results move to a new folder under
 * `earlier`, or are deleted if `overwrite` is set. Other files are left alone. */
SinoResults *sino_results_open(const char *folder, bool overwrite, SinoError *error);
void sino_results_close(SinoResults *results);

/* The caller frees the path. */
char *sino_results_path(const SinoResults *results, const char *name);

bool sino_results_write(const SinoResults *results, const char *name, const void *bytes,
                        size_t length, SinoError *error);
