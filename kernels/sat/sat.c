#include "sat/sat_backend.h"

void sino_sat_build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  SINO_PICK(queue, sino_sat)->build(queue, sat, image);
}

void sino_sat_measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                      SinoBoxStatistics *statistics) {
  if (count)
    SINO_PICK(queue, sino_sat)->measure(queue, sat, boxes, count, statistics);
}
