/* The radio files of the input setting, as observations.
 *
 * A file continues the observation of the one before if it has the same pointing, band and shape,
 * and follows it in time. Zeros fill the gap between them. */
#pragma once

#include "formats/radio.h"

/* The input setting that lists these paths. The caller frees it. */
char *sino_sequence_join(char *const *paths);
/* The paths in such a list, which may be NULL. */
GPtrArray *sino_sequence_split(const char *list);

typedef struct SinoSequence SinoSequence;

/* Reads every header, so that a bad file is refused before any data are read. The first observation
 * is then the current one. `settings` must outlive the sequence, and `cancel` may be NULL. */
SinoSequence *sino_sequence_open(const SinoOptions *settings, GCancellable *cancel,
                                 GPtrArray *warnings, SinoError *error);
void sino_sequence_close(SinoSequence *sequence);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoSequence, sino_sequence_close)

/* The observation that comes `ahead` after the current one, or NULL if there is none. */
const SinoStream *sino_sequence_stream(const SinoSequence *sequence, size_t ahead);
/* Moves to the next observation, which must exist. */
void sino_sequence_advance(SinoSequence *sequence);

/* As sino_radio_read(), for the current observation. A gap comes in reads of its own, so that it is
 * constant however short it is. `lost` is the spectra that this call found missing. */
bool sino_sequence_read(SinoSequence *sequence, void *raw, size_t capacity, size_t *spectra,
                        uint64_t *lost, GPtrArray *warnings, SinoError *error);
