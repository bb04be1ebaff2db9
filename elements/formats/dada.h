/* The header of PSRDADA files. */
#pragma once

#include "formats/input.h"
#include "job/stream.h"

typedef struct {
  double offset_bytes; /* from the stream's start to this file's data */
  bool interleaved;    /* the order is time, channel, product */
} SinoDadaLayout;

/* Reads the header, and sets the fields that it gives. `start` is that of the whole stream. */
bool sino_dada_read(SinoInput *input, SinoRadioStream *radio, SinoDadaLayout *layout,
                    SinoError *error);

/* Puts interleaved spectra of 8 bits or more in the order time, product, channel. */
void sino_dada_reorder(const SinoSampleFormat *format, guint8 *raw, size_t spectra);
