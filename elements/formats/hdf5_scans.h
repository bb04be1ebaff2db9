/* The two layouts of a scan in HDF5. The caller holds the lock. */
#pragma once

#include "formats/contents.h"
#include "formats/h5.h"

/* A file with flats or darks alone is read too, and has no shape. */
bool sino_dxchange_read(SinoContents *contents, hid_t file, const SinoOptions *settings,
                        SinoError *error);

/* NXtomo, and what strays from it: datasets that the settings do not name are searched for. */
bool sino_nexus_read(SinoContents *contents, hid_t file, const SinoOptions *settings,
                     GPtrArray *warnings, SinoError *error);
