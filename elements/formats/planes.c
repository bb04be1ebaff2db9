#include "formats/planes.h"

struct SinoPlanes {
  SinoPreview preview;
  float *values[3];
};

SinoPlanes *sino_planes_new(const SinoGrid *grid, const int at[3]) {
  SinoPlanes *planes = g_new0(SinoPlanes, 1);
  planes->preview.grid = *grid;
  for (int i = 0; i < 3; i++) {
    int rows = i == 0 ? grid->size : grid->slices;
    planes->values[i] = g_malloc0_n((size_t)rows, (size_t)grid->size * sizeof(float));
    planes->preview.planes[i] = (SinoPlane){planes->values[i], rows, grid->size};
    planes->preview.at[i] = at[i];
  }
  return planes;
}

void sino_planes_free(SinoPlanes *planes) {
  for (int i = 0; i < 3; i++)
    g_free(planes->values[i]);
  g_free(planes);
}

void sino_planes_add(SinoPlanes *planes, size_t index, const float *slice) {
  const int *at = planes->preview.at;
  size_t size = (size_t)planes->preview.grid.size;
  if (index == (size_t)at[0])
    memcpy(planes->values[0], slice, size * size * sizeof *slice);
  for (size_t i = 0; i < size; i++) {
    planes->values[1][index * size + i] = slice[(size_t)at[1] * size + i];
    planes->values[2][index * size + i] = slice[i * size + (size_t)at[2]];
  }
}

SinoPreview sino_planes_preview(const SinoPlanes *planes) {
  return planes->preview;
}
