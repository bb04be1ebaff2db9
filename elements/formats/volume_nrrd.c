/* A text header, and then the voxels. With this space, 3D Slicer's R, A and S are x, y and z. */
#include "formats/volume_formats.h"

bool sino_volume_begin_nrrd(SinoVolumeFile *volume, SinoError *error) {
  const SinoGrid *grid = &volume->grid;
  SinoVector origin = sino_voxel_place(grid, 0, 0, 0);
  const char *voxel = SINO_DECIMAL(grid->voxel), *unit = sino_volume_length_unit(volume);
  g_autofree char *header = g_strdup_printf(
      "NRRD0004\n"
      "type: float\n"
      "dimension: 3\n"
      "space: right-anterior-superior\n"
      "sizes: %d %d %d\n"
      "space directions: (%s,0,0) (0,-%s,0) (0,0,%s)\n"
      "space origin: (%s,%s,%s)\n"
      "space units: \"%s\" \"%s\" \"%s\"\n"
      "kinds: domain domain domain\n"
      "endian: %s\n"
      "encoding: raw\n"
      "attenuation unit:=%s\n\n",
      grid->size, grid->size, grid->slices, voxel, voxel, voxel, SINO_DECIMAL(origin.x),
      SINO_DECIMAL(origin.y), SINO_DECIMAL(origin.z), unit, unit, unit,
      G_BYTE_ORDER == G_LITTLE_ENDIAN ? "little" : "big", sino_volume_value_unit(volume));
  return sino_write_all(volume->draft->fd, volume->draft->path, header, strlen(header), error);
}
