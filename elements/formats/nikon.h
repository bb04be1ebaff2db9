/* A Nikon (X-Tek) scan: an .xtekct header beside a folder's TIFF files. */
#pragma once

#include "formats/folder.h"

bool sino_nikon_is_header(const char *path);

/* The header that `path` is, or that lies in that folder, for the caller to free; or NULL. */
char *sino_nikon_find(const char *path);

/* The header gives the request's folder and prefix. One with no frames beside it is read too. */
bool sino_nikon_read(SinoContents *contents, const char *path, SinoFolderRequest request,
                     const SinoOptions *settings, GPtrArray *warnings, SinoError *error);
