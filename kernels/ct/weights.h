/* The share of the half turn that each view of a parallel beam stands for. */
#pragma once

#include "device/error.h"

SINO_BEGIN_DECLS

/* Writes weights that add up to π, so grey levels depend neither on the arc nor on lost views.
 *
 * Angles may be uneven, in any order and over any number of turns. Views of the same direction, or
 * of opposite ones, share its weight. The views beside a missing wedge do not take it over. */
bool sino_parallel_weights(const double *angles_rad, size_t count, double *weights,
                           SinoError *error);

SINO_END_DECLS
