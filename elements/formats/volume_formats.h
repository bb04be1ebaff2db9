/* What volume.c shares with the file of each format. */
#pragma once

#include "formats/file.h"
#include "formats/volume.h"

struct SinoVolumeFile {
  SinoDraft *draft;
  SinoGrid grid;
  bool is_mm;
  int written; /* slices */
};

static inline size_t sino_volume_slice_bytes(const SinoVolumeFile *volume) {
  return (size_t)volume->grid.size * (size_t)volume->grid.size * sizeof(float);
}

static inline const char *sino_volume_length_unit(const SinoVolumeFile *volume) {
  return volume->is_mm ? "mm" : "pixel";
}

static inline const char *sino_volume_value_unit(const SinoVolumeFile *volume) {
  return volume->is_mm ? "1/mm" : "1/pixel";
}

/* A number with a decimal point in any locale. The text lasts until the block's end. */
#define SINO_DECIMAL(number)                                                                       \
  g_ascii_formatd((char[G_ASCII_DTOSTR_BUF_SIZE]){0}, G_ASCII_DTOSTR_BUF_SIZE, "%.12g", number)

/* Each writes all that comes before the voxels, which then follow from the draft's position. */
bool sino_volume_begin_tiff(SinoVolumeFile *volume, SinoError *error);
bool sino_volume_begin_hdf5(SinoVolumeFile *volume, SinoError *error);
bool sino_volume_begin_nrrd(SinoVolumeFile *volume, SinoError *error);
