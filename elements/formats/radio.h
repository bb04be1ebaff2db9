/* Reads one radio file or pipe of any format, with the header's values overridden by settings. */
#pragma once

#include "formats/input.h"
#include "job/stream.h"

typedef struct SinoRadioReader SinoRadioReader;

/* Opens the input setting and reads its header. `cancel` may be NULL. */
SinoRadioReader *sino_radio_open(const SinoOptions *settings, GCancellable *cancel,
                                 GPtrArray *warnings, SinoError *error);
/* The same, for `path` in place of the input setting. */
SinoRadioReader *sino_radio_open_path(const char *path, const SinoOptions *settings,
                                      GCancellable *cancel, GPtrArray *warnings, SinoError *error);
void sino_radio_close(SinoRadioReader *reader);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoRadioReader, sino_radio_close)

const SinoStream *sino_radio_stream(const SinoRadioReader *reader);

/* Describes a stream that has no header of its own, and whose name is set. With refdm or one
 * channel, it is a series of float32 unless the settings say otherwise. */
bool sino_radio_from_settings(const SinoOptions *settings, SinoStream *stream, SinoError *error);

/* Refuses a stream whose header can be read, but whose data cannot be searched. */
bool sino_radio_check_power(const SinoStream *stream, SinoError *error);

/* Ends a file after `spectra`, if it has more. */
void sino_radio_limit(SinoRadioReader *reader, uint64_t spectra);

/* Reads up to `capacity` spectra, a multiple of 8, in the stream's `samples`. 0 means the end. */
bool sino_radio_read(SinoRadioReader *reader, void *raw, size_t capacity, size_t *spectra,
                     GPtrArray *warnings, SinoError *error);

/* The spectra so far that were zeros, in place of lost ones. */
uint64_t sino_radio_filled(const SinoRadioReader *reader);

/* After the end: the spectra that the header promised, and that never came. */
uint64_t sino_radio_lost(const SinoRadioReader *reader);
