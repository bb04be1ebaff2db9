#include "sat/sat_backend.h"

#include <string.h>

/* Rounding vectorises, and the running sum does not, so each has its own loop. */
SINO_VECTORISED static void build_row(const float *values, size_t columns, float step,
                                      const SinoSatEntry *above, SinoSatEntry *restrict entries) {
  enum { RUN = 256 };
  SinoSatEntry run = entries[0] = (SinoSatEntry){0, 0, 0};
  for (size_t first = 0; first < columns; first += RUN) {
    uint32_t counts[RUN], sums[RUN], squares[RUN];
    size_t count = SINO_MIN((size_t)RUN, columns - first);
    for (size_t i = 0; i < count; i++) {
      SinoSatEntry entry = sino_sat_entry(values[first + i], step);
      counts[i] = entry.count, sums[i] = entry.sum, squares[i] = entry.squares;
    }
    for (size_t i = 0; i < count; i++) {
      run = sino_sat_add(run, (SinoSatEntry){counts[i], sums[i], squares[i]});
      entries[first + i + 1] = sino_sat_add(above[first + i + 1], run);
    }
  }
}

static void build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  (void)queue;
  size_t pitch = sat->columns + 1;
  memset(sat->entries, 0, pitch * sizeof *sat->entries);
  for (size_t row = 0; row < sat->rows; row++)
    build_row(image + row * sat->columns, sat->columns, sat->step, sat->entries + row * pitch,
              sat->entries + (row + 1) * pitch);
}

static void measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                    SinoBoxStatistics *statistics) {
  (void)queue;
  for (size_t i = 0; i < count; i++)
    statistics[i] = sino_sat_box(sat, boxes[i]);
}

const SinoSatOps sino_sat_cpu = {build, measure};
