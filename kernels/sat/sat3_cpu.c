#include "sat/sat3_backend.h"

static void scan_slice(const SinoSat3 *sat, int slice) {
  for (int row = 0; row < sat->rows; row++) {
    const uint32_t *above = sino_sat3_voxel(sat, slice, row - 1, 0);
    uint32_t *entries = sino_sat3_voxel(sat, slice, row, 0), run = 0;
    for (int column = 0; column < sat->columns; column++) {
      run += sino_sat3_steps(entries[column], sat->step);
      entries[column] = above[column] + run;
    }
  }
}

static void scan_depth(const SinoSat3 *sat, int row) {
  for (int slice = 1; slice < sat->slices; slice++) {
    const uint32_t *before = sino_sat3_voxel(sat, slice - 1, row, 0);
    uint32_t *entries = sino_sat3_voxel(sat, slice, row, 0);
    for (int column = 0, columns = sat->columns; column < columns; column++)
      entries[column] += before[column];
  }
}

void sino_sat3_cpu(SinoQueue *queue, const SinoSat3 *sat) {
  (void)queue;
#pragma omp parallel for
  for (int slice = 0; slice < sat->slices; slice++)
    scan_slice(sat, slice);
#pragma omp parallel for
  for (int row = 0; row < sat->rows; row++)
    scan_depth(sat, row);
}
