#include "formats/volume.h"
#include "formats/file.h"

#include <errno.h>
#include <math.h>
#include <tiffio.h>
#include <unistd.h>

struct SinoVolumeFile {
  SinoDraft *draft;
  TIFF *tiff;
  size_t size, slices_left;
  double voxel_mm;
};

static bool cannot_write(const SinoVolumeFile *volume, SinoError *error) {
  return SINO_FAIL(error, "%s: cannot write: %s.", volume->draft->path, g_strerror(errno));
}

SinoVolumeFile *sino_volume_create(const char *path, size_t size, size_t slices, double voxel_mm,
                                   SinoError *error) {
  SinoVolumeFile *volume = g_new(SinoVolumeFile, 1);
  *volume = (SinoVolumeFile){sino_draft_new(path, error), NULL, size, slices, voxel_mm};
  if (volume->draft) {
    bool big = slices * (size * size * sizeof(float) + 1024) > UINT32_MAX;
    TIFFSetErrorHandler(NULL);
    volume->tiff = TIFFOpen(volume->draft->temporary, big ? "w8" : "w");
    if (!volume->tiff)
      cannot_write(volume, error);
  }
  if (!volume->tiff)
    g_clear_pointer(&volume, sino_volume_free);
  return volume;
}

void sino_volume_free(SinoVolumeFile *volume) {
  g_clear_pointer(&volume->tiff, TIFFClose);
  g_clear_pointer(&volume->draft, sino_draft_free);
  g_free(volume);
}

bool sino_volume_append(SinoVolumeFile *volume, const float *slice, SinoError *error) {
  TIFF *tiff = volume->tiff;
  uint32_t size = (uint32_t)volume->size;
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, size);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, size);
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, size);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  if (!isnan(volume->voxel_mm)) {
    TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, RESUNIT_CENTIMETER);
    TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 10 / volume->voxel_mm);
    TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 10 / volume->voxel_mm);
  }
  tmsize_t bytes = (tmsize_t)(volume->size * volume->size * sizeof *slice);
  if (TIFFWriteRawStrip(tiff, 0, (void *)slice, bytes) != bytes || !TIFFWriteDirectory(tiff))
    return cannot_write(volume, error);
  if (--volume->slices_left)
    return true;
  g_clear_pointer(&volume->tiff, TIFFClose);
  return sino_draft_commit(volume->draft, error);
}

bool sino_volume_read(const char *path, size_t index, size_t size, float *slice, SinoError *error) {
  TIFFSetErrorHandler(NULL);
  TIFF *tiff = TIFFOpen(path, "rc"); /* c keeps a page as one strip */
  tmsize_t bytes = (tmsize_t)(size * size * sizeof *slice);
  bool ok = tiff && TIFFSetDirectory(tiff, (uint16_t)index) && TIFFStripSize(tiff) == bytes &&
            TIFFReadEncodedStrip(tiff, 0, slice, bytes) == bytes;
  g_clear_pointer(&tiff, TIFFClose);
  return ok || SINO_REFUSE(error, "%s: no slice %zu of %zu x %zu floats.", path, index, size, size);
}
