#include "sat/sat3_backend.h"

void sino_sat3_build(SinoQueue *queue, const SinoSat3 *sat) {
  SINO_PICK(queue, sino_sat3)(queue, sat);
}
