/* PRESTO's .inf, the header of a .dat of bare float32 samples. */
#pragma once

#include "job/stream.h"

/* Sets the fields that the file gives. `spectra` is what it claims. */
bool sino_presto_read(const char *path, SinoRadioStream *radio, SinoError *error);

/* The text of an .inf for the series `stem`.dat. The caller frees it. */
char *sino_presto_header(const SinoRadioStream *radio, const char *stem);
