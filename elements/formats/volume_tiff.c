/* A page to a slice, with a description that gives ImageJ the third dimension and the origin.
 *
 * Readers take the pixels of such a file to lie end to end, and libtiff puts a directory after each
 * page's. So the directories are laid out here, all before the first pixel. */
#include "formats/volume_formats.h"

#include <math.h>
#include <tiffio.h>

enum { ENTRIES = 13, ALIGNMENT = 16 };

typedef struct {
  GByteArray *bytes;
  guint word; /* the bytes of an offset: 4, or 8 in a BigTIFF */
  uint32_t size, resolution[2], resolution_unit;
  uint64_t resolution_at, text_at, text_bytes, slice_bytes;
} Head;

static void put(Head *head, uint64_t number, guint bytes) {
  const guint8 *whole = (const guint8 *)&number;
  g_byte_array_append(
      head->bytes, G_BYTE_ORDER == G_LITTLE_ENDIAN ? whole : whole + sizeof number - bytes, bytes);
}

static void pad(Head *head, guint multiple) {
  while (head->bytes->len % multiple)
    put(head, 0, 1);
}

static void put_entry(Head *head, unsigned tag, TIFFDataType type, uint64_t count, uint64_t value) {
  guint bytes = type == TIFF_SHORT ? 2 : type == TIFF_LONG ? 4 : head->word;
  put(head, tag, 2);
  put(head, type, 2);
  put(head, count, head->word);
  put(head, value, bytes);
  put(head, 0, head->word - bytes);
}

/* A value that fits in its entry must be there, as a ratio does in a BigTIFF. */
static void put_resolution(Head *head, unsigned tag) {
  uint64_t ratio = 0;
  memcpy(&ratio, head->resolution, sizeof ratio);
  put_entry(head, tag, TIFF_RATIONAL, 1, head->word == 8 ? ratio : head->resolution_at);
}

static uint64_t directory_bytes(guint word, bool is_first) {
  return (word == 8 ? 8 : 2) + (uint64_t)(ENTRIES + is_first) * (4 + 2 * word) + word;
}

static void put_directory(Head *head, uint64_t pixels_at, bool is_first, bool is_last) {
  TIFFDataType wide = head->word == 8 ? TIFF_LONG8 : TIFF_LONG;
  put(head, ENTRIES + is_first, head->word == 8 ? 8 : 2);
  put_entry(head, TIFFTAG_IMAGEWIDTH, TIFF_LONG, 1, head->size);
  put_entry(head, TIFFTAG_IMAGELENGTH, TIFF_LONG, 1, head->size);
  put_entry(head, TIFFTAG_BITSPERSAMPLE, TIFF_SHORT, 1, 32);
  put_entry(head, TIFFTAG_COMPRESSION, TIFF_SHORT, 1, COMPRESSION_NONE);
  put_entry(head, TIFFTAG_PHOTOMETRIC, TIFF_SHORT, 1, PHOTOMETRIC_MINISBLACK);
  if (is_first)
    put_entry(head, TIFFTAG_IMAGEDESCRIPTION, TIFF_ASCII, head->text_bytes, head->text_at);
  put_entry(head, TIFFTAG_STRIPOFFSETS, wide, 1, pixels_at);
  put_entry(head, TIFFTAG_SAMPLESPERPIXEL, TIFF_SHORT, 1, 1);
  put_entry(head, TIFFTAG_ROWSPERSTRIP, TIFF_LONG, 1, head->size);
  put_entry(head, TIFFTAG_STRIPBYTECOUNTS, wide, 1, head->slice_bytes);
  put_resolution(head, TIFFTAG_XRESOLUTION);
  put_resolution(head, TIFFTAG_YRESOLUTION);
  put_entry(head, TIFFTAG_RESOLUTIONUNIT, TIFF_SHORT, 1, head->resolution_unit);
  put_entry(head, TIFFTAG_SAMPLEFORMAT, TIFF_SHORT, 1, SAMPLEFORMAT_IEEEFP);
  put(head, is_last ? 0 : head->bytes->len + head->word, head->word);
}

/* The signature, and the values that directories point to. The first directory follows. */
static void put_start(Head *head, const char *text) {
  put(head, G_BYTE_ORDER == G_LITTLE_ENDIAN ? TIFF_LITTLEENDIAN : TIFF_BIGENDIAN, 2);
  put(head, head->word == 8 ? TIFF_VERSION_BIG : TIFF_VERSION_CLASSIC, 2);
  if (head->word == 8) {
    put(head, head->word, 2);
    put(head, 0, 2);
  }
  head->resolution_at = head->bytes->len + head->word;
  head->text_at = head->resolution_at + sizeof head->resolution;
  head->text_bytes = strlen(text) + 1;
  put(head, head->text_at + head->text_bytes + head->text_bytes % 2, head->word);
  g_byte_array_append(head->bytes, (const guint8 *)head->resolution, sizeof head->resolution);
  g_byte_array_append(head->bytes, (const guint8 *)text, (guint)head->text_bytes);
  pad(head, 2);
}

/* Origins are in voxels. */
static char *describe(const SinoVolumeFile *volume, double voxel) {
  const SinoGrid *grid = &volume->grid;
  const char *middle = SINO_DECIMAL(0.5 * (grid->size - 1));
  return g_strdup_printf("ImageJ=1.11a\nimages=%d\nslices=%d\nunit=%s\nspacing=%s\nvunit=%s\n"
                         "xorigin=%s\nyorigin=%s\nzorigin=%s\ninverty=true\n",
                         grid->slices, grid->slices, volume->is_mm ? "cm" : "pixel",
                         SINO_DECIMAL(voxel), sino_volume_value_unit(volume), middle, middle,
                         SINO_DECIMAL(-grid->first_z / grid->voxel));
}

bool sino_volume_begin_tiff(SinoVolumeFile *volume, SinoError *error) {
  const uint64_t slices = (uint64_t)volume->grid.slices, most_of_start = 1024;
  double voxel = volume->grid.voxel / (volume->is_mm ? 10 : 1); /* TIFF's metric unit is the cm */
  /* As large as leaves both terms of the ratio within an int32, which is how ImageJ reads them. */
  double denominator = fmax(floor(1e9 * fmin(voxel, 1)), 1);
  g_autoptr(GByteArray) bytes = g_byte_array_new();
  Head head = {
      .bytes = bytes,
      .size = (uint32_t)volume->grid.size,
      .resolution = {(uint32_t)fmin(round(denominator / voxel), INT32_MAX), (uint32_t)denominator},
      .resolution_unit = volume->is_mm ? RESUNIT_CENTIMETER : RESUNIT_NONE,
      .slice_bytes = sino_volume_slice_bytes(volume)};
  head.word =
      most_of_start + slices * (directory_bytes(4, false) + head.slice_bytes) > UINT32_MAX ? 8 : 4;
  g_autofree char *text = describe(volume, voxel);
  put_start(&head, text);
  uint64_t end = bytes->len + directory_bytes(head.word, true) +
                 (slices - 1) * directory_bytes(head.word, false);
  uint64_t pixels_at = (end + ALIGNMENT - 1) / ALIGNMENT * ALIGNMENT;
  for (uint64_t i = 0; i < slices; i++)
    put_directory(&head, pixels_at + i * head.slice_bytes, i == 0, i + 1 == slices);
  pad(&head, ALIGNMENT);
  return sino_write_all(volume->draft->fd, volume->draft->path, bytes->data, bytes->len, error);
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
