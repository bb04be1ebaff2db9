/* A page to a slice. The first page's description gives ImageJ the third dimension and the origin.
 */
#include "formats/volume_formats.h"

/* More than a page's directory and description take. */
enum { PAGE_OVERHEAD = 1024 };

bool sino_volume_begin_tiff(SinoVolumeFile *volume, SinoError *error) {
  bool is_big =
      (size_t)volume->grid.slices * (sino_volume_slice_bytes(volume) + PAGE_OVERHEAD) > UINT32_MAX;
  TIFFSetErrorHandler(NULL);
  volume->tiff = TIFFOpen(volume->draft->temporary, is_big ? "w8" : "w");
  return volume->tiff || sino_cannot_write(volume->draft->path, error);
}

/* TIFF's only metric unit is the centimetre. */
static double voxel_in_file(const SinoVolumeFile *volume) {
  return volume->is_mm ? volume->grid.voxel / 10 : volume->grid.voxel;
}

/* Origins are in voxels. There is no `images` key, as ImageJ would then take the pages' pixels to
 * lie end to end. */
static void describe(const SinoVolumeFile *volume) {
  const SinoGrid *grid = &volume->grid;
  const char *middle = SINO_DECIMAL(0.5 * (grid->size - 1));
  g_autofree char *text = g_strdup_printf(
      "ImageJ=1.11a\nslices=%d\nunit=%s\nspacing=%s\nvunit=%s\n"
      "xorigin=%s\nyorigin=%s\nzorigin=%s\ninverty=true\n",
      grid->slices, volume->is_mm ? "cm" : "pixel", SINO_DECIMAL(voxel_in_file(volume)),
      sino_volume_value_unit(volume), middle, middle, SINO_DECIMAL(-grid->first_z / grid->voxel));
  TIFFSetField(volume->tiff, TIFFTAG_IMAGEDESCRIPTION, text);
  TIFFSetField(volume->tiff, TIFFTAG_SOFTWARE, "sinoflow " SINO_VERSION);
}

bool sino_volume_append_page(SinoVolumeFile *volume, const float *slice, SinoError *error) {
  TIFF *tiff = volume->tiff;
  uint32_t size = (uint32_t)volume->grid.size;
  TIFFSetField(tiff, TIFFTAG_IMAGEWIDTH, size);
  TIFFSetField(tiff, TIFFTAG_IMAGELENGTH, size);
  TIFFSetField(tiff, TIFFTAG_ROWSPERSTRIP, size);
  TIFFSetField(tiff, TIFFTAG_BITSPERSAMPLE, 32);
  TIFFSetField(tiff, TIFFTAG_SAMPLEFORMAT, SAMPLEFORMAT_IEEEFP);
  TIFFSetField(tiff, TIFFTAG_SAMPLESPERPIXEL, 1);
  TIFFSetField(tiff, TIFFTAG_PHOTOMETRIC, PHOTOMETRIC_MINISBLACK);
  TIFFSetField(tiff, TIFFTAG_PLANARCONFIG, PLANARCONFIG_CONTIG);
  TIFFSetField(tiff, TIFFTAG_RESOLUTIONUNIT, volume->is_mm ? RESUNIT_CENTIMETER : RESUNIT_NONE);
  TIFFSetField(tiff, TIFFTAG_XRESOLUTION, 1 / voxel_in_file(volume));
  TIFFSetField(tiff, TIFFTAG_YRESOLUTION, 1 / voxel_in_file(volume));
  if (!volume->written)
    describe(volume);
  tmsize_t bytes = (tmsize_t)sino_volume_slice_bytes(volume);
  return (TIFFWriteRawStrip(tiff, 0, (void *)slice, bytes) == bytes && TIFFWriteDirectory(tiff)) ||
         sino_cannot_write(volume->draft->path, error);
}

bool sino_volume_read(const char *path, size_t index, size_t size, float *slice, SinoError *error) {
  TIFFSetErrorHandler(NULL);
  TIFF *tiff = TIFFOpen(path, "rc"); /* c keeps a page as one strip */
  tmsize_t bytes = (tmsize_t)(size * size * sizeof *slice);
  bool ok = tiff && TIFFSetDirectory(tiff, (tdir_t)index) && TIFFStripSize(tiff) == bytes &&
            TIFFReadEncodedStrip(tiff, 0, slice, bytes) == bytes;
  g_clear_pointer(&tiff, TIFFClose);
  return ok || SINO_REFUSE(error, "%s: no slice %zu of %zu x %zu floats.", path, index, size, size);
}
