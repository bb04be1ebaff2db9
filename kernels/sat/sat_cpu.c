#include "sat/sat_backend.h"

/* Rounding vectorises, and the running sum does not, so each has its own loop. */
SINO_VECTORISED static void build_row(const SinoSat *sat, SinoMoment moment, const float *image,
                                      size_t row) {
  size_t columns = sat->columns;
  const float *values = image + row * columns, per_step = 1 / sat->step;
  uint32_t *restrict entries = sino_sat_row(sat, moment, row), run = 0;
  for (size_t i = 0; i < columns; i++)
    entries[i] = sino_sat_term(values[i], per_step, moment);
  for (size_t i = 0; i < columns; i++)
    entries[i] = run += entries[i];
  const uint32_t *above = row ? sino_sat_row(sat, moment, row - 1) : NULL;
  for (size_t i = 0; above && i < columns; i++)
    entries[i] += above[i];
}

static void build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  (void)queue;
  for (size_t row = 0; row < sat->rows; row++)
    for (int moment = 0; moment < sino_sat_moments(sat); moment++)
      build_row(sat, (SinoMoment)moment, image, row);
}

static void measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                    SinoBoxStatistics *statistics) {
  (void)queue;
  for (size_t i = 0; i < count; i++)
    statistics[i] = sino_sat_box(sat, boxes[i]);
}

const SinoSatOps sino_sat_cpu = {build, measure};
