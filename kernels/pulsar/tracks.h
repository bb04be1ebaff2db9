/* Compiles a bank into lookups of shared partial sums. Private to the Hough transform.
 *
 * Over a group of 2 to 16 rows a sinusoid is nearly straight, and thousands of templates share
 * each slope. So a tile of bins first sums each group along each slope in use, into a table, and a
 * template is then one table entry per group. A strip is the part of the table for one group and
 * slope. A batch is a set of like templates whose strips fit the table together. */
#pragma once

#include "pulsar/bank.h"

SINO_BEGIN_DECLS

/* A template's terms are padded to a multiple of this with entry 0, which starts a strip of zeros.
 */
enum { SINO_TERM_CHUNK = 4 };

/* Entry `start` + i sums `rows` rows from `row`, at the tile's first bin + `shift` + i + ramp. */
typedef struct {
  uint16_t row, rows;
  int16_t slope, shift;
  uint16_t start, length;
} SinoStrip;

typedef struct {
  uint32_t first_slot, slots; /* in order of their first bins */
  uint32_t first_strip, strips;
} SinoBatch;

typedef struct {
  size_t rows, group_rows;
  size_t terms, padded_terms;
  size_t halo;    /* no track strays further from a */
  size_t entries; /* of the largest table */
  size_t slots, batch_count, strip_count;
  uint32_t *track_of_slot;
  uint32_t *first_bins; /* [slot] */
  /* [slot][padded term]: the entry for the tile's first bin. A spare slot allows reading ahead. */
  uint16_t *lookups;
  SinoBatch *batches;
  SinoStrip *strips;
} SinoTracks;

/* Where row `row` of a group lies, when its last lies `slope` bins above its first. */
SINO_INLINE int sino_ramp(int slope, int row, int group_rows) {
  int steps = SINO_MAX(group_rows - 1, 1);
  return (2 * slope * row + (slope < 0 ? -steps : steps)) / (2 * steps);
}

/* A table serves a tile of `tile_bins` and has at most `max_entries`, which is below 65536. */
bool sino_tracks_compile(SinoTracks *tracks, const SinoBank *bank, size_t rows, size_t tile_bins,
                         size_t max_entries, SinoError *error);
void sino_tracks_clear(SinoTracks *tracks);

/* Writes where the compiled form of `track` lies in each row. */
void sino_tracks_trace(const SinoTracks *tracks, const SinoTemplate *track, int32_t *offsets);

/* How many of a batch's templates are in use at `bin`. */
SINO_INLINE uint32_t sino_slots_in_use(const uint32_t *first_bins, SinoBatch batch, size_t bin) {
  uint32_t low = 0, high = batch.slots;
  if (first_bins[batch.first_slot + high - 1] <= bin)
    return high;
  while (low < high) {
    uint32_t middle = (low + high) / 2;
    if (first_bins[batch.first_slot + middle] <= bin)
      low = middle + 1;
    else
      high = middle;
  }
  return low;
}

SINO_END_DECLS
