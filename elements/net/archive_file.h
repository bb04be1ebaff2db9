/* The archive's stored format, and the two ways to open it. docs/archive.md describes its tables.
 */
#pragma once

#include "net/database.h"

/* Opens it to write, and makes it if it is new. `wait` is SQLite's busy handler. The caller frees
 * `name`, which is the archive's own for life. */
SinoDb sino_archive_file_open(const char *path, int (*wait)(void *, int), void *data, char **name);

/* A reader, which sees the file as it is now whatever is added later. */
SinoDb sino_archive_snapshot(const char *path);
