#include "sat/sat_backend.h"

size_t sino_sat_bytes(size_t rows, size_t columns, bool only_sums) {
  return (only_sums ? 1 : SINO_MOMENTS) * (rows * sino_sat_pitch(columns) * sizeof(uint32_t) +
                                           sino_sat_post_words(rows, columns) * sizeof(uint64_t));
}

void sino_sat_build(SinoQueue *queue, const SinoSat *sat, const float *image) {
  SINO_PICK(queue, sino_sat)->build(queue, sat, image);
}

void sino_sat_measure(SinoQueue *queue, const SinoSat *sat, const SinoBox *boxes, size_t count,
                      SinoBoxStatistics *statistics) {
  if (count)
    SINO_PICK(queue, sino_sat)->measure(queue, sat, boxes, count, statistics);
}
