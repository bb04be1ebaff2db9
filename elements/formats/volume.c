#include "formats/volume_formats.h"

#include <math.h>

static const struct {
  const char *suffix;
  bool (*begin)(SinoVolumeFile *volume, SinoError *error);
} FORMATS[] = {[SINO_VOLUME_TIFF] = {".tif", sino_volume_begin_tiff},
               [SINO_VOLUME_HDF5] = {".h5", sino_volume_begin_hdf5},
               [SINO_VOLUME_NRRD] = {".nrrd", sino_volume_begin_nrrd}};

SinoVolumeFormat sino_volume_format(const SinoOptions *settings, bool is_shard) {
  return is_shard ? SINO_VOLUME_TIFF : (SinoVolumeFormat)settings->at[SINO_SET_FORMAT].value;
}

const char *sino_volume_suffix(SinoVolumeFormat format) {
  return FORMATS[format].suffix;
}

SinoVolumeFile *sino_volume_begin(const char *path, SinoVolumeFormat format, const SinoGrid *grid,
                                  bool is_mm, SinoError *error) {
  SinoVolumeFile *volume = g_new(SinoVolumeFile, 1);
  *volume = (SinoVolumeFile){.draft = sino_draft_new(path, error), .grid = *grid, .is_mm = is_mm};
  if (!volume->draft || !FORMATS[format].begin(volume, error))
    g_clear_pointer(&volume, sino_volume_free);
  return volume;
}

SinoVolumeFile *sino_volume_create(const char *path, size_t size, size_t slices, double voxel_mm,
                                   SinoError *error) {
  double voxel = isnan(voxel_mm) ? 1 : voxel_mm;
  SinoGrid grid = {(int)size, (int)slices, voxel, -0.5 * (double)(slices - 1) * voxel};
  return sino_volume_begin(path, SINO_VOLUME_TIFF, &grid, !isnan(voxel_mm), error);
}

void sino_volume_free(SinoVolumeFile *volume) {
  g_clear_pointer(&volume->draft, sino_draft_free);
  g_free(volume);
}

bool sino_volume_append(SinoVolumeFile *volume, const float *slice, SinoError *error) {
  SinoDraft *draft = volume->draft;
  return sino_write_all(draft->fd, draft->path, slice, sino_volume_slice_bytes(volume), error) &&
         (++volume->written < volume->grid.slices || sino_draft_commit(draft, error));
}
