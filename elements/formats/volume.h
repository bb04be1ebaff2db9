/* A volume of float32 as a file, written slice by slice, with its voxel's size and its place. */
#pragma once

#include "ct/geometry.h"
#include "job/settings.h"

#include <glib.h>

/* In the order of the format option's choices. */
typedef enum { SINO_VOLUME_TIFF, SINO_VOLUME_HDF5, SINO_VOLUME_NRRD } SinoVolumeFormat;

/* The format option's. A shard always writes TIFF, and leaves that option to the merge. */
SinoVolumeFormat sino_volume_format(const SinoOptions *settings, bool is_shard);

/* With its dot. */
const char *sino_volume_suffix(SinoVolumeFormat format);

typedef struct SinoVolumeFile SinoVolumeFile;

/* The grid's lengths are in mm or else in pixels, and values are per that unit. The file appears at
 * `path` when its last slice is written. */
SinoVolumeFile *sino_volume_begin(const char *path, SinoVolumeFormat format, const SinoGrid *grid,
                                  bool is_mm, SinoError *error);
/* The same for a TIFF whose middle is the origin. `voxel_mm` is NaN if unknown. */
SinoVolumeFile *sino_volume_create(const char *path, size_t size, size_t slices, double voxel_mm,
                                   SinoError *error);
/* Discards a volume that is not whole. */
void sino_volume_free(SinoVolumeFile *volume);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoVolumeFile, sino_volume_free)

bool sino_volume_append(SinoVolumeFile *volume, const float *slice, SinoError *error);

/* Reads one slice of such a TIFF. */
bool sino_volume_read(const char *path, size_t index, size_t size, float *slice, SinoError *error);
