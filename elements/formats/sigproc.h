/* The header of SIGPROC filterbanks and time series. */
#pragma once

#include "formats/input.h"
#include "job/stream.h"

/* What the header leaves to be decided from the data. */
typedef struct {
  bool sign_unclear; /* its `signed` is 1, which writers use for both */
  bool is_series;    /* then `nchans` may be that of the filterbank that it was made from */
} SinoSigprocDoubts;

/* Reads the header, and sets the fields that it gives. `spectra` is what the header claims. */
bool sino_sigproc_read(SinoInput *input, SinoRadioStream *radio, SinoSigprocDoubts *doubts,
                       GPtrArray *warnings, SinoError *error);

GBytes *sino_sigproc_header(const SinoRadioStream *radio);
