/* A volume as a TIFF of float32, a page to a slice. */
#pragma once

#include "device/error.h"

#include <glib.h>

typedef struct SinoVolumeFile SinoVolumeFile;

/* `voxel_mm` is NaN if unknown. The file appears at `path` when its last slice is written. */
SinoVolumeFile *sino_volume_create(const char *path, size_t size, size_t slices, double voxel_mm,
                                   SinoError *error);
/* Discards a volume that is not whole. */
void sino_volume_free(SinoVolumeFile *volume);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoVolumeFile, sino_volume_free)

bool sino_volume_append(SinoVolumeFile *volume, const float *slice, SinoError *error);

/* Reads one slice of such a file. */
bool sino_volume_read(const char *path, size_t index, size_t size, float *slice, SinoError *error);
