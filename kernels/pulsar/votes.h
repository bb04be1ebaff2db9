/* Marks the bright cells of a dynamic power spectrum. A Hough transform of the marks counts votes,
 * as the classical transform does. */
#pragma once

#include "pulsar/spectrum.h"

SINO_BEGIN_DECLS

/* Writes 1 for each cell that is brighter than all but `bright_share` of noise, and 0 for the rest.
 * `votes` is device memory of the spectrum's size. The share is above 0 and at most 1/e, so that
 * cells of no weight never vote. */
bool sino_votes_cast(SinoQueue *queue, const SinoDps *dps, double bright_share, SinoHalf *votes,
                     SinoError *error);

SINO_END_DECLS
