/* What the CPU's two projectors of project.h share. */
#pragma once

#include "ct/project_backend.h"

/* The upright projector keeps a copy of the volume with z adjacent, of this size. It is 0 for a
 * volume that is too thin to gain from it. */
size_t sino_project_upright_bytes(int size, int slices);
void sino_project_upright_load(const SinoProjected *volume);

/* Does the run if it is one for between_cpu.h, and returns whether it was. */
bool sino_project_upright(const SinoProjected *volume, const SinoProjectRun *run);

/* Adds one thread's two squares to a view's. */
static inline void sino_project_add_squares(const SinoProjectRun *run, int view,
                                            const float squares[2]) {
  for (int i = 0; i < 2 && run->squares; i++) {
#pragma omp atomic
    run->squares[view][i] += squares[i];
  }
}
