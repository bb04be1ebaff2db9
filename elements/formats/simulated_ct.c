#include "formats/file.h"
#include "formats/h5.h"
#include "formats/simulated.h"
#include "formats/volume.h"

#include <math.h>

enum { REFERENCE_FRAMES = 10 };

/* `number` counts the scan's frames. */
static bool write_stack(hid_t group, const char *name, const SinoPhantomScene *scene,
                        SinoFrameKind kind, size_t count, double step_deg, uint64_t *number) {
  hsize_t sides[] = {count, (hsize_t)scene->rows, (hsize_t)scene->columns};
  hid_t stored = H5Screate_simple(3, sides, NULL);
  hid_t dataset =
      H5Dcreate2(group, name, H5T_STD_U16LE, stored, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  sides[0] = 1;
  hid_t one = H5Screate_simple(3, sides, NULL);
  g_autofree uint16_t *frame = g_new(uint16_t, sides[1] * sides[2]);
  bool ok = dataset >= 0;
  for (size_t i = 0; ok && i < count; i++) {
    sino_phantom_frame(scene, kind, (double)i * step_deg * SINO_PI / 180, (*number)++, frame);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[]){i, 0, 0}, NULL, sides, NULL);
    ok = H5Dwrite(dataset, H5T_NATIVE_UINT16, one, stored, H5P_DEFAULT, frame) >= 0;
  }
  H5Sclose(one);
  H5Sclose(stored);
  return H5Dclose(dataset) >= 0 && ok;
}

static bool write_angles(hid_t group, size_t views, double step_deg) {
  g_autofree double *angles = g_new(double, views);
  for (size_t i = 0; i < views; i++)
    angles[i] = (double)i * step_deg;
  hid_t space = H5Screate_simple(1, (hsize_t[]){views}, NULL);
  hid_t dataset =
      H5Dcreate2(group, "theta", H5T_IEEE_F64LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, angles) >= 0;
  H5Sclose(space);
  return H5Dclose(dataset) >= 0 && ok;
}

bool sino_write_scan(const char *path, const SinoPhantomScene *scene, size_t views, double arc_deg,
                     SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  g_autoptr(SinoDraft) draft = sino_draft_new(path, error);
  if (!draft)
    return false;
  hid_t file = H5Fcreate(draft->temporary, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  hid_t group = H5Gcreate2(file, "exchange", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  double step_deg = arc_deg / (double)views;
  uint64_t number = 0;
  bool ok =
      write_stack(group, "data_dark", scene, SINO_FRAME_DARK, REFERENCE_FRAMES, 0, &number) &&
      write_stack(group, "data_white", scene, SINO_FRAME_FLAT, REFERENCE_FRAMES, 0, &number) &&
      write_stack(group, "data", scene, SINO_FRAME_VIEW, views, step_deg, &number) &&
      write_angles(group, views, step_deg);
  H5Gclose(group);
  if (H5Fclose(file) < 0 || !ok)
    return SINO_FAIL(error, "%s: cannot write this HDF5 file. Is the disk full?", path);
  return sino_draft_commit(draft, error);
}

bool sino_write_phantom(const char *path, const SinoPhantomScene *scene, SinoError *error) {
  size_t size = (size_t)scene->columns;
  g_autoptr(SinoVolumeFile) volume =
      sino_volume_create(path, size, (size_t)scene->rows, NAN, error);
  g_autofree float *slice = g_new(float, size *size);
  for (int row = 0; volume && row < scene->rows; row++) {
    sino_phantom_slice(scene, row, slice);
    if (!sino_volume_append(volume, slice, error))
      return false;
  }
  return volume != NULL;
}
