/* A NeXus file whose default plot is /entry/data/data, against the axes z, y and x.
 *
 * The library lays out the file, with room for the voxels in one piece, and closes it. They are
 * then written in place, so the library's lock is not kept from the source while a volume streams.
 */
#include "formats/h5.h"
#include "formats/volume_formats.h"

#include <errno.h>
#include <fcntl.h>
#include <unistd.h>

/* An identifier of any kind, closed at the block's end. Calls on a failed one fail in turn. */
typedef hid_t Handle;
G_DEFINE_AUTO_CLEANUP_FREE_FUNC(Handle, H5Idec_ref, H5I_INVALID_HID)

static bool set_attribute(hid_t object, const char *name, hid_t type, hsize_t count,
                          const void *values) {
  g_auto(Handle) space = count == 1 ? H5Screate(H5S_SCALAR) : H5Screate_simple(1, &count, NULL);
  g_auto(Handle) attribute = H5Acreate2(object, name, type, space, H5P_DEFAULT, H5P_DEFAULT);
  return H5Awrite(attribute, type, values) >= 0;
}

static bool set_texts(hid_t object, const char *name, hsize_t count, const char *const *texts) {
  g_auto(Handle) type = H5Tcopy(H5T_C_S1);
  return H5Tset_size(type, H5T_VARIABLE) >= 0 && H5Tset_cset(type, H5T_CSET_UTF8) >= 0 &&
         set_attribute(object, name, type, count, (const void *)texts);
}

static bool set_text(hid_t object, const char *name, const char *text) {
  return set_texts(object, name, 1, &text);
}

static bool set_triple(hid_t object, const char *name, double z, double y, double x) {
  return set_attribute(object, name, H5T_NATIVE_DOUBLE, 3, (double[]){z, y, x});
}

static bool add_axis(const SinoVolumeFile *volume, hid_t group, const char *name, int count,
                     double first, double step) {
  g_autofree double *places = g_new(double, count);
  for (int i = 0; i < count; i++)
    places[i] = first + i * step;
  g_auto(Handle) space = H5Screate_simple(1, &(hsize_t){(hsize_t)count}, NULL);
  g_auto(Handle) axis =
      H5Dcreate2(group, name, H5T_NATIVE_DOUBLE, space, H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  return H5Dwrite(axis, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, places) >= 0 &&
         set_text(axis, "units", sino_volume_length_unit(volume));
}

static bool add_axes(const SinoVolumeFile *volume, hid_t group) {
  const SinoGrid *grid = &volume->grid;
  SinoVector origin = sino_voxel_place(grid, 0, 0, 0);
  return add_axis(volume, group, "z", grid->slices, origin.z, grid->voxel) &&
         add_axis(volume, group, "y", grid->size, origin.y, -grid->voxel) &&
         add_axis(volume, group, "x", grid->size, origin.x, grid->voxel) &&
         set_texts(group, "axes", 3, (const char *[]){"z", "y", "x"});
}

/* Fiji's HDF5 plugin reads element_size_um. */
static bool add_voxels(const SinoVolumeFile *volume, hid_t group, haddr_t *offset) {
  const SinoGrid *grid = &volume->grid;
  SinoVector origin = sino_voxel_place(grid, 0, 0, 0);
  double voxel_um = 1000 * grid->voxel;
  hsize_t shape[] = {(hsize_t)grid->slices, (hsize_t)grid->size, (hsize_t)grid->size};
  g_auto(Handle) space = H5Screate_simple(3, shape, NULL), layout = H5Pcreate(H5P_DATASET_CREATE);
  H5Pset_alloc_time(layout, H5D_ALLOC_TIME_EARLY);
  H5Pset_fill_time(layout, H5D_FILL_TIME_NEVER);
  g_auto(Handle) data =
      H5Dcreate2(group, "data", H5T_NATIVE_FLOAT, space, H5P_DEFAULT, layout, H5P_DEFAULT);
  *offset = H5Dget_offset(data);
  return *offset != HADDR_UNDEF && set_text(data, "long_name", "attenuation") &&
         set_text(data, "units", sino_volume_value_unit(volume)) &&
         set_text(data, "length_units", sino_volume_length_unit(volume)) &&
         set_triple(data, "voxel_size", grid->voxel, grid->voxel, grid->voxel) &&
         set_triple(data, "origin", origin.z, origin.y, origin.x) &&
         (!volume->is_mm || set_triple(data, "element_size_um", voxel_um, voxel_um, voxel_um));
}

static bool add_entry(const SinoVolumeFile *volume, hid_t file, haddr_t *offset) {
  g_auto(Handle) entry = H5Gcreate2(file, "entry", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT),
                 plot = H5Gcreate2(entry, "data", H5P_DEFAULT, H5P_DEFAULT, H5P_DEFAULT);
  return set_text(file, "creator", "sinoflow " SINO_VERSION) &&
         set_text(file, "default", "entry") && set_text(entry, "NX_class", "NXentry") &&
         set_text(entry, "default", "data") && set_text(plot, "NX_class", "NXdata") &&
         set_text(plot, "signal", "data") && add_axes(volume, plot) &&
         add_voxels(volume, plot, offset);
}

/* Tries the room first. The library can neither close a file that it cannot write, nor exit cleanly
 * with one open. */
static bool has_room(const SinoVolumeFile *volume) {
  const size_t layout_bytes =
      (1 << 16) + sizeof(double) * (2 * (size_t)volume->grid.size + (size_t)volume->grid.slices);
  int fd = volume->draft->fd;
  errno = posix_fallocate(fd, 0, (off_t)layout_bytes);
  return !errno && ftruncate(fd, (off_t)(layout_bytes + (size_t)volume->grid.slices *
                                                            sino_volume_slice_bytes(volume))) == 0;
}

bool sino_volume_begin_hdf5(SinoVolumeFile *volume, SinoError *error) {
  if (!has_room(volume))
    return sino_cannot_write(volume->draft->path, error);
  g_autoptr(SinoHdf5Lock) lock G_GNUC_UNUSED = sino_hdf5_lock();
  haddr_t offset = 0;
  hid_t file = H5Fcreate(volume->draft->temporary, H5F_ACC_TRUNC, H5P_DEFAULT, H5P_DEFAULT);
  bool ok = add_entry(volume, file, &offset);
  return (H5Fclose(file) >= 0 && ok && lseek(volume->draft->fd, (off_t)offset, SEEK_SET) >= 0) ||
         sino_cannot_write(volume->draft->path, error);
}
