#include "formats/file.h"
#include "formats/h5.h"
#include "formats/simulated.h"
#include "formats/volume.h"

#include <math.h>

enum { REFERENCE_FRAMES = 10 };

static void project(const SinoPhantomScan *scan, size_t view, float *integrals) {
  const SinoScanner *scanner = &scan->scanner;
  SinoPhantom phantom = sino_phantom_scan_state(scan, view);
  SinoPose pose = sino_pose(scanner, sino_sampling_whole(scanner), &scan->shots[view]);
  sino_phantom_project(&phantom, &pose, scanner->kind == SINO_BEAM_PARALLEL, scanner->rows,
                       scanner->columns, integrals);
}

static bool write_stack(hid_t group, const char *name, const SinoPhantomScan *scan,
                        SinoFrameKind kind) {
  size_t count = kind == SINO_FRAME_VIEW ? scan->views : REFERENCE_FRAMES;
  hsize_t sides[] = {count, (hsize_t)scan->scanner.rows, (hsize_t)scan->scanner.columns};
  hid_t stored = H5Screate_simple(3, sides, NULL);
  hid_t dataset =
      H5Dcreate2(group, name, H5T_STD_U16LE, stored, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  sides[0] = 1;
  hid_t one = H5Screate_simple(3, sides, NULL);
  g_autofree uint16_t *frame = g_new(uint16_t, sides[1] * sides[2]);
  g_autofree float *integrals = g_new(float, sides[1] * sides[2]);
  bool ok = dataset >= 0;
  for (size_t i = 0; ok && i < count; i++) {
    if (kind == SINO_FRAME_VIEW)
      project(scan, i, integrals);
    sino_detector_record(&scan->detector, kind, integrals, (size_t)kind * REFERENCE_FRAMES + i,
                         frame);
    H5Sselect_hyperslab(stored, H5S_SELECT_SET, (hsize_t[]){i, 0, 0}, NULL, sides, NULL);
    ok = H5Dwrite(dataset, H5T_NATIVE_UINT16, one, stored, H5P_DEFAULT, frame) >= 0;
  }
  H5Sclose(one);
  H5Sclose(stored);
  return H5Dclose(dataset) >= 0 && ok;
}

static bool write_angles(hid_t group, const SinoShot *shots, size_t views) {
  g_autofree double *angles = g_new(double, views);
  for (size_t i = 0; i < views; i++)
    angles[i] = shots[i].angle_rad * 180 / SINO_PI;
  hid_t space = H5Screate_simple(1, (hsize_t[]){views}, NULL);
  hid_t dataset =
      H5Dcreate2(group, "theta", H5T_IEEE_F64LE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = H5Dwrite(dataset, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, angles) >= 0;
  H5Sclose(space);
  return H5Dclose(dataset) >= 0 && ok;
}

bool sino_write_scan(const char *path, const SinoPhantomScan *scan, SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  g_autoptr(SinoDraft) draft = sino_draft_new(path, error);
  if (!draft)
    return false;
  hid_t file = H5Fcreate(draft->temporary, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  hid_t group = H5Gcreate2(file, "exchange", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = write_stack(group, "data_dark", scan, SINO_FRAME_DARK) &&
            write_stack(group, "data_white", scan, SINO_FRAME_FLAT) &&
            write_stack(group, "data", scan, SINO_FRAME_VIEW) &&
            write_angles(group, scan->shots, scan->views);
  H5Gclose(group);
  if (H5Fclose(file) < 0 || !ok)
    return SINO_FAIL(error, "%s: cannot write this HDF5 file. Is the disk full?", path);
  return sino_draft_commit(draft, error);
}

bool sino_write_phantom(const char *path, const SinoPhantomScan *scan, bool has_size,
                        SinoError *error) {
  const SinoGrid *grid = &scan->grid;
  const SinoPhantom phantom = sino_phantom_scan_state(scan, scan->views - 1);
  size_t size = (size_t)grid->size;
  g_autoptr(SinoVolumeFile) volume =
      sino_volume_create(path, size, (size_t)grid->slices, has_size ? grid->voxel : NAN, error);
  g_autofree float *slice = g_new(float, size *size);
  for (int i = 0; volume && i < grid->slices; i++) {
    sino_phantom_slice(&phantom, grid, i, slice);
    if (!sino_volume_append(volume, slice, error))
      return false;
  }
  return volume != NULL;
}
