/* Settles how a scan was taken, from its header and the options, which win. */
#pragma once

#include "formats/contents.h"

/* Completes the stream's scanner, views, shots and span. `*all_shots` gets one SinoShot for each
 * view's number, lost views too, or NULL where there is only a step or no angles are known. */
bool sino_acquisition_settle(SinoContents *contents, const SinoOptions *settings,
                             GArray **all_shots, GPtrArray *warnings, SinoError *error);

/* Refuses options that contradict each other, whatever the input. */
bool sino_acquisition_check(const SinoOptions *settings, SinoError *error);

/* Gives a SinoShot for each line of a file of vectors, and completes a scanner that has its kind,
 * rows and columns. */
GArray *sino_read_vectors(const char *path, SinoScanner *scanner, SinoError *error);
