/* Kernels that do nothing and report success. Preloaded, they show that a result is checked. */
#include "baselines/prefix.h"
#include "baselines/stack.h"
#include "baselines/voting.h"
#include "ct/backproject.h"
#include "pulsar/dedisperse.h"
#include "pulsar/hough.h"
#include "sat/sat.h"

/* NOLINTBEGIN(misc-unused-parameters) */
bool sino_hough_search(SinoHough *hough, const SinoDps *dps, const SinoHoughQuery *query,
                       SinoPeak *peaks, size_t capacity, size_t *found, SinoError *error) {
  *found = 0;
  return true;
}

bool sino_dedisperse_run(SinoDedisperse *plan, const float *channels, size_t spectra, float *series,
                         SinoError *error) {
  return true;
}

bool sino_backproject_run(SinoBackproject *plan, size_t slices, float scale, float *volume,
                          SinoError *error) {
  return true;
}

bool sino_cone_run(SinoCone *cone, const SinoSight *sights, size_t count, SinoConeMode mode,
                   int size, const SinoCut *cut, SinoError *error) {
  return true;
}

bool sino_projector_run(SinoProjector *projector, const SinoProjectRun *run, SinoError *error) {
  return true;
}

void sino_sat_build(SinoQueue *queue, const SinoSat *sat, const float *image) {}

bool sino_voting_run(SinoVoting *voting, SinoError *error) {
  return true;
}

bool sino_prefix_run(SinoQueue *queue, SinoPrefixMethod method, const SinoPrefix *task,
                     SinoError *error) {
  return true;
}

bool sino_stack_backproject(SinoStack *views, const SinoSight *sights, int size, float *cube,
                            SinoError *error) {
  return true;
}

bool sino_stack_project(SinoStack *cube, const SinoProjectRun *run, SinoError *error) {
  return true;
}
/* NOLINTEND(misc-unused-parameters) */
