/* A real recording, as the ground for a simulated signal. */
#pragma once

#include "formats/radio.h"

/* Reads the next `spectra`, and turns `samples`, a signal in units of the noise, into the
 * recording's total power plus that signal. The noise is measured in each channel over each
 * SINO_CLEAN_STRETCH, so constant stretches stay constant. A NaN in the signal gives 0.
 *
 * Only the last call may take other than a multiple of 8 spectra. */
bool sino_inject(SinoRadioReader *reader, size_t spectra, float *samples, GPtrArray *warnings,
                 SinoError *error);
