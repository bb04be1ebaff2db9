#include "formats/file.h"
#include "formats/h5.h"
#include "formats/simulated.h"
#include "formats/volume.h"
#include "net/native_frames.h"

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

/* The truth's options describe the geometry. The centre is left to be found. */
static JsonObject *common_header(const SinoPhantomScan *scan, JsonObject *truth) {
  JsonObject *header = json_object_new();
  g_autofree char *series = g_uuid_string_random();
  sino_json_text(header, "series", series);
  sino_json_count(header, "rows", (uint64_t)scan->scanner.rows);
  sino_json_count(header, "columns", (uint64_t)scan->scanner.columns);
  sino_json_count(header, "views", scan->views);
  if (scan->scanner.has_poses)
    return header;
  JsonObject *description = sino_json_object(header, "description");
  JsonArray *words = json_object_get_array_member(truth, "options");
  for (guint i = 0; i + 1 < json_array_get_length(words); i += 2)
    if (!g_str_equal(json_array_get_string_element(words, i), "--center"))
      sino_json_text(description, json_array_get_string_element(words, i) + 2,
                     json_array_get_string_element(words, i + 1));
  double low = INFINITY, high = -INFINITY;
  for (size_t i = 0; i < scan->views; i++)
    low = fmin(low, scan->shots[i].angle_rad * 180 / SINO_PI),
    high = fmax(high, scan->shots[i].angle_rad * 180 / SINO_PI);
  if (scan->scanner.kind == SINO_BEAM_HELICAL) {
    sino_json_number(description, "angle-start", low);
    sino_json_number(description, "angle-step", (high - low) / fmax((double)scan->views - 1, 1));
  }
  return header;
}

bool sino_send_scan(const char *address, const SinoPhantomScan *scan, JsonObject *truth,
                    double views_per_s, SinoError *error) {
  g_autoptr(SinoNativeSender) sender = sino_native_sender_new(address, error);
  g_autoptr(JsonObject) common = common_header(scan, truth), end = json_object_new();
  g_autofree uint16_t *frame = g_new(uint16_t, scan->detector.pixels);
  g_autofree float *integrals = g_new(float, scan->detector.pixels);
  double started_us = 0;
  for (size_t i = 0; sender && i < 2 * (size_t)REFERENCE_FRAMES + scan->views; i++) {
    SinoFrameKind kind = (SinoFrameKind)MIN(i / REFERENCE_FRAMES, SINO_FRAME_VIEW);
    size_t number = i - (size_t)kind * REFERENCE_FRAMES;
    bool is_view = kind == SINO_FRAME_VIEW;
    if (is_view)
      project(scan, number, integrals);
    sino_detector_record(&scan->detector, kind, integrals, i, frame);
    double now_us = (double)g_get_monotonic_time();
    started_us = is_view && number ? started_us : now_us;
    g_usleep(
        (gulong)fmax(started_us + 1e6 * (double)(is_view ? number : 0) / views_per_s - now_us, 0));
    if (!sino_native_send_frame(sender, common, kind, number,
                                is_view ? scan->shots[number].angle_rad * 180 / SINO_PI : NAN,
                                frame, error))
      return false;
  }
  sino_json_text(end, "type", "end");
  return sender && sino_native_send(sender, end, NULL, 0, error);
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
