/* PSRFITS in search mode, read as float32 total power. */
#pragma once

#include "job/stream.h"

typedef struct SinoPsrfits SinoPsrfits;

/* Sets the fields that the headers give. `samples` is the format as stored. */
SinoPsrfits *sino_psrfits_open(const char *path, const SinoOptions *settings,
                               SinoRadioStream *radio, SinoError *error);
void sino_psrfits_close(SinoPsrfits *file);

/* Once `radio` has its overrides and is valid: finds each row's place in time, sets `spectra`, and
 * moves `samples` to `stored`. `promised` is the length that the file would have if it were whole.
 */
bool sino_psrfits_measure(SinoPsrfits *file, SinoRadioStream *radio, uint64_t *promised,
                          GPtrArray *warnings, SinoError *error);

/* Reads up to `capacity` spectra as [spectrum][channel]. 0 means the end. Lost rows are zeros, come
 * in reads of their own, and are added to `lost`. A channel whose weight is 0 is NaN. */
bool sino_psrfits_read(SinoPsrfits *file, float *power, size_t capacity, size_t *spectra,
                       uint64_t *lost, SinoError *error);
