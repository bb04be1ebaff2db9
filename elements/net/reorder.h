/* Puts the messages of one observation in the order of their sample counter.
 *
 * A gap is waited for while few messages are held behind it, and is then given up as lost. A
 * message that neither continues the stream nor repeats it is a stray. Three strays that agree are
 * believed: the counter has jumped, or has begun again. Any fewer are counted and left out.
 * docs/live-radio.md gives the rules. */
#pragma once

#include <glib.h>
#include <stdbool.h>
#include <stdint.h>

typedef struct {
  size_t spectrum_bytes;
  size_t depth, room_bytes; /* the messages that may wait behind a gap, and their size in all */
  uint64_t longest_gap;     /* in spectra. A longer jump ends the observation */
} SinoReorderLimits;

typedef struct {
  uint64_t lost;                                   /* spectra */
  uint64_t duplicated, reordered, late, malformed; /* messages */
} SinoReorderCounts;

typedef struct SinoReorder SinoReorder;

/* `origin` is the counter of the observation's first spectrum. */
SinoReorder *sino_reorder_new(const SinoReorderLimits *limits, uint64_t origin);
void sino_reorder_free(SinoReorder *reorder);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoReorder, sino_reorder_free)

/* `spectra` holds one or more whole ones, and `first` is under 2^63. Not after the observation has
 * ended. `arrived_us` is by any clock that never goes back. */
void sino_reorder_add(SinoReorder *reorder, uint64_t first, GBytes *spectra, gint64 arrived_us);

/* Gives up the gaps before the messages that had arrived by then. */
void sino_reorder_expire(SinoReorder *reorder, gint64 arrived_us);

/* Gives up every gap. What is held can still be read. */
void sino_reorder_end(SinoReorder *reorder);
/* The same, and what lacks before `end` is lost. It does nothing, and says so, unless the stream is
 * about there. */
bool sino_reorder_end_at(SinoReorder *reorder, uint64_t end);
bool sino_reorder_has_ended(const SinoReorder *reorder);

/* Writes up to `most` of the next spectra that are settled, and returns how many. A lost one is
 * zeros, and has 1 in `lost` where the others have 0. */
size_t sino_reorder_read(SinoReorder *reorder, uint8_t *spectra, uint8_t *lost, size_t most);

/* Since the last call. */
SinoReorderCounts sino_reorder_take_counts(SinoReorder *reorder);

/* If the counter ended the observation, begins the next with the messages that did so, and gives
 * its origin. All of the one before must have been read. */
bool sino_reorder_restart(SinoReorder *reorder, uint64_t *origin, bool *went_back);
