#include "formats/volume.h"
#include "support/check.h"

#include <glib/gstdio.h>

/* Begins a TIFF, checks with libtiff what it has so far, and abandons it. Returns its version: 42,
 * or 43 for BigTIFF. */
static int tiff_version(int size, int slices) {
  g_autofree char *folder = g_dir_make_tmp(NULL, NULL),
                  *path = g_build_filename(folder, "volume.tif", NULL);
  SinoVolumeFile *volume =
      sino_volume_begin(path, SINO_VOLUME_TIFF, &(SinoGrid){size, slices, 1, 0}, true, &error);
  assert_ok(volume);
  size_t voxels = (size_t)size * (size_t)size;
  float *slice = host_array(voxels, sizeof *slice), *found = host_array(voxels, sizeof *found);
  for (int i = 0; i < 2; i++) {
    slice[0] = slice[voxels - 1] = draw_gaussian();
    assert_ok(sino_volume_append(volume, slice, &error));
  }
  assert_false(g_file_test(path, G_FILE_TEST_EXISTS));

  g_autoptr(GDir) listing = g_dir_open(folder, 0, NULL);
  g_autofree char *draft = g_build_filename(folder, g_dir_read_name(listing), NULL), *bytes = NULL;
  assert_true(g_file_get_contents(draft, &bytes, NULL, NULL));
  assert_ok(sino_volume_read(draft, 1, (size_t)size, found, &error));
  assert_memory_equal(found, slice, voxels * sizeof *slice);
  sino_volume_free(volume);
  assert_int_equal(g_rmdir(folder), 0); /* nothing is left */
  return bytes[2] + bytes[3];
}

static void a_tiff_is_big_only_when_its_offsets_need_it(void **state) {
  assert_int_equal(tiff_version(256, 16000), 42);
  assert_int_equal(tiff_version(256, 16384), 43);
  assert_int_equal(tiff_version(256, 16380), 43); /* the voxels alone would fit */
}

CHECK_MAIN(cmocka_unit_test(a_tiff_is_big_only_when_its_offsets_need_it))
