#include "sat/sat_backend.h"

#include <string.h>

static void build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  (void)queue;
  size_t pitch = sat->columns + 1;
  memset(sat->entries, 0, pitch * sizeof *sat->entries);
  for (size_t row = 0; row < sat->rows; row++) {
    SinoSatEntry *above = sat->entries + row * pitch, *entries = above + pitch, run = {0, 0, 0};
    entries[0] = run;
    for (size_t column = 0; column < sat->columns; column++) {
      run = sino_sat_add(run, sino_sat_entry(image[row * sat->columns + column], sat->step));
      entries[column + 1] = sino_sat_add(above[column + 1], run);
    }
  }
}

static void measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                    SinoBoxStatistics *statistics) {
  (void)queue;
  for (size_t i = 0; i < count; i++)
    statistics[i] = sino_sat_box(sat, boxes[i]);
}

const SinoSatOps sino_sat_cpu = {build, measure};
