/* Reads a radio stream of any supported format, with the header's values overridden by settings. */
#pragma once

#include "formats/input.h"
#include "job/stream.h"

typedef struct SinoRadioReader SinoRadioReader;

/* Opens the input setting and reads its header. `cancel` may be NULL. */
SinoRadioReader *sino_radio_open(const SinoOptions *settings, GCancellable *cancel,
                                 GPtrArray *warnings, SinoError *error);
void sino_radio_close(SinoRadioReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoRadioReader, sino_radio_close)

const SinoStream *sino_radio_stream(const SinoRadioReader *reader);

/* Reads up to `capacity` spectra, a multiple of 8, as they are stored. 0 means the end. */
bool sino_radio_read(SinoRadioReader *reader, void *raw, size_t capacity, size_t *spectra,
                     GPtrArray *warnings, SinoError *error);

/* After the end: the spectra that the header promised, and that never came. */
uint64_t sino_radio_lost(const SinoRadioReader *reader);
