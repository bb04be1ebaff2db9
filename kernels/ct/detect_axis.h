/* Judges a peak near the axis against the rings there. Runs on the host.
 *
 * Rings grow towards the axis, where they are too small to be known by their shape, and fill too
 * little of a noise cell to raise its scatter. But each detector row casts its own, so the same
 * place in the other slices shows how strong they are. */
#pragma once

#include "ct/detect_outline.h"

/* The box that the patch must hold: a column through the peak, within a table of `slices`. */
SinoBox3 sino_axis_column(SinoSite3 site, const SinoScale *scale, int slices);

/* How far the patch's peak stands out from the other slices, in their deviations. It is infinite
 * if there are too few to tell. `sign` and `around` are as for sino_outline(). */
float sino_axis_deviations(const SinoPatch *patch, const SinoScale *scale, float sign,
                           float around);
