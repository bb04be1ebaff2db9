#include "pulsar/tracks.h"
#include "pulsar/hough.h"

#include <math.h>
#include <stdlib.h>

#define MAX_ERROR_BINS 0.42
/* Groups of over eight rows must stay about as close as those of eight do. */
#define MAX_LONG_ERROR_BINS 0.38
enum { MAX_GROUP_ROWS = 16, MAX_BATCH_SLOTS = 65535, MAX_SLOPE = 500, MAX_SHIFT = 30000 };

typedef struct {
  int16_t slope, shift;
} Piece;

typedef struct {
  int16_t low, high; /* shifts; low > high where unused */
  uint16_t start;
} Extent;

typedef struct {
  SinoTracks *tracks;
  const SinoBank *bank;
  size_t tile_bins, max_entries;
  Piece *pieces; /* [track][term] */
  int max_slope;
  Extent *extents; /* [term][slope], of the batch at hand */
  uint64_t *keys;
  size_t batch_capacity, strip_capacity;
} Compiler;

/* Fits one straight piece to `count` values, and returns the sum of its squared errors. */
static double fit_piece(const double *y, int count, int group_rows, Piece *piece) {
  double rise = count > 1 ? (y[count - 1] - y[0]) * (group_rows - 1) / (count - 1) : 0;
  double least = INFINITY;
  int lower = (int)floor(SINO_MIN(SINO_MAX(rise, -MAX_SLOPE), MAX_SLOPE));
  for (int slope = lower; slope <= lower + (count > 1); slope++) {
    double sum = 0, squares = 0;
    for (int row = 0; row < count; row++) {
      double rest = y[row] - sino_ramp(slope, row, group_rows);
      sum += rest;
      squares += rest * rest;
    }
    double shift = floor(SINO_MIN(SINO_MAX(sum / count, -MAX_SHIFT), MAX_SHIFT) + 0.5);
    double error = squares - 2 * shift * sum + count * shift * shift;
    if (error < least - 1e-9) {
      least = error;
      *piece = (Piece){(int16_t)slope, (int16_t)shift};
    }
  }
  return least;
}

/* Returns the mean squared error. */
static double fit_track(const SinoTemplate *track, size_t rows, size_t group_rows, Piece *pieces) {
  double rate = track->rate_rad, x = -0.5 * (double)(rows - 1), twice_cos = 2 * cos(rate);
  double wave = track->p * cos(rate * x) - track->q * sin(rate * x);
  double next = track->p * cos(rate * (x + 1)) - track->q * sin(rate * (x + 1));
  double squares = 0, y[MAX_GROUP_ROWS] = {0};
  for (size_t first = 0; first < rows; first += group_rows) {
    int count = (int)SINO_MIN(group_rows, rows - first);
    for (int row = 0; row < count; row++) {
      double after = twice_cos * next - wave;
      y[row] = wave + track->offset;
      wave = next;
      next = after;
    }
    squares += fit_piece(y, count, (int)group_rows, pieces++);
  }
  return squares / (double)rows;
}

/* The largest group that stays close to the sinusoids, and has enough templates to pay for its
 * table. Groups of two are exact. */
static size_t choose_group_rows(const SinoBank *bank, size_t rows) {
  Piece pieces[SINO_HOUGH_MAX_ROWS];
  size_t stride = bank->count / 500 | 1;
  static const size_t choices[] = {MAX_GROUP_ROWS, 12, 8, 6, 4, 3};
  for (size_t choice = 0; choice < SINO_COUNT(choices); choice++) {
    size_t group_rows = choices[choice];
    double allowed = group_rows > 8 ? MAX_LONG_ERROR_BINS : MAX_ERROR_BINS;
    if (group_rows > rows || bank->count < 50 * group_rows * group_rows)
      continue;
    double squares = 0, tried = (double)sino_divide_up(bank->count, stride);
    for (size_t i = 0; i < bank->count; i += stride)
      squares += fit_track(&bank->templates[i], rows, group_rows, pieces);
    if (squares <= allowed * allowed * tried)
      return group_rows;
  }
  return rows > 8 || (rows > SINO_TERM_CHUNK && bank->count >= 200) ? 2 : 1;
}

static size_t slopes(const Compiler *compiler) {
  return 2 * (size_t)compiler->max_slope + 1;
}

static Extent *extent_of(const Compiler *compiler, size_t term, int slope) {
  return &compiler->extents[term * slopes(compiler) + (size_t)(slope + compiler->max_slope)];
}

/* Lays out the table for these slots, and returns its size. */
static size_t measure_batch(Compiler *compiler, size_t first, size_t count) {
  size_t terms = compiler->tracks->terms, cells = terms * slopes(compiler);
  for (size_t i = 0; i < cells; i++)
    compiler->extents[i] = (Extent){INT16_MAX, INT16_MIN, 0};
  for (size_t slot = first; slot < first + count; slot++) {
    const Piece *pieces = compiler->pieces + compiler->tracks->track_of_slot[slot] * terms;
    for (size_t term = 0; term < terms; term++) {
      Extent *extent = extent_of(compiler, term, pieces[term].slope);
      extent->low = (int16_t)SINO_MIN(extent->low, pieces[term].shift);
      extent->high = (int16_t)SINO_MAX(extent->high, pieces[term].shift);
    }
  }
  size_t entries = compiler->tile_bins;
  for (Extent *extent = compiler->extents; extent < compiler->extents + cells; extent++)
    if (extent->low <= extent->high) {
      extent->start = (uint16_t)entries;
      entries += compiler->tile_bins + (size_t)(extent->high - extent->low);
    }
  return entries;
}

static int compare_keys(const void *a, const void *b) {
  uint64_t left = *(const uint64_t *)a, right = *(const uint64_t *)b;
  return (left > right) - (left < right);
}

/* Orders the slots by their shift in `term`, or by first bin if `term` is SIZE_MAX. */
static void sort_slots(Compiler *compiler, size_t first, size_t count, size_t term) {
  uint32_t *order = compiler->tracks->track_of_slot + first;
  for (size_t i = 0; i < count; i++) {
    uint32_t key =
        term == SIZE_MAX
            ? compiler->bank->templates[order[i]].first_bin
            : (uint32_t)(compiler->pieces[order[i] * compiler->tracks->terms + term].shift -
                         INT16_MIN);
    compiler->keys[i] = (uint64_t)key << 32 | order[i];
  }
  qsort(compiler->keys, count, sizeof *compiler->keys, compare_keys);
  for (size_t i = 0; i < count; i++)
    order[i] = (uint32_t)compiler->keys[i];
}

/* The term in which the measured batch's tracks lie furthest apart. */
static size_t widest_term(const Compiler *compiler) {
  size_t widest = 0;
  int most = -1;
  for (size_t term = 0; term < compiler->tracks->terms; term++) {
    int low = INT16_MAX, high = INT16_MIN;
    for (int slope = -compiler->max_slope; slope <= compiler->max_slope; slope++) {
      low = SINO_MIN(low, extent_of(compiler, term, slope)->low);
      high = SINO_MAX(high, extent_of(compiler, term, slope)->high);
    }
    if (high - low > most)
      most = high - low, widest = term;
  }
  return widest;
}

static bool reserve(void *array, size_t *capacity, size_t needed, size_t item_bytes,
                    SinoError *error) {
  void **items = array;
  if (needed <= *capacity)
    return true;
  void *grown = realloc(*items, 2 * needed * item_bytes);
  if (!grown)
    return SINO_FAIL(error, "out of host memory for a bank's tables.");
  *items = grown;
  *capacity = 2 * needed;
  return true;
}

static void emit_strips(Compiler *compiler) {
  SinoTracks *tracks = compiler->tracks;
  tracks->strips[tracks->strip_count++] = (SinoStrip){.length = (uint16_t)compiler->tile_bins};
  for (size_t term = 0; term < tracks->terms; term++)
    for (int slope = -compiler->max_slope; slope <= compiler->max_slope; slope++) {
      Extent extent = *extent_of(compiler, term, slope);
      if (extent.low > extent.high)
        continue;
      size_t row = term * tracks->group_rows;
      tracks->strips[tracks->strip_count++] = (SinoStrip){
          .row = (uint16_t)row,
          .rows = (uint16_t)SINO_MIN(tracks->group_rows, tracks->rows - row),
          .slope = (int16_t)slope,
          .shift = extent.low,
          .start = extent.start,
          .length = (uint16_t)(compiler->tile_bins + (size_t)(extent.high - extent.low))};
    }
}

/* Adds the batch that was measured last. */
static bool emit_batch(Compiler *compiler, size_t first, size_t count, SinoError *error) {
  SinoTracks *tracks = compiler->tracks;
  size_t first_strip = tracks->strip_count;
  if (!reserve(&tracks->batches, &compiler->batch_capacity, tracks->batch_count + 1,
               sizeof(SinoBatch), error) ||
      !reserve(&tracks->strips, &compiler->strip_capacity,
               first_strip + 1 + tracks->terms * slopes(compiler), sizeof(SinoStrip), error))
    return false;
  emit_strips(compiler);
  tracks->batches[tracks->batch_count++] =
      (SinoBatch){(uint32_t)first, (uint32_t)count, (uint32_t)first_strip,
                  (uint32_t)(tracks->strip_count - first_strip)};

  sort_slots(compiler, first, count, SIZE_MAX);
  for (size_t slot = first; slot < first + count; slot++) {
    size_t track = tracks->track_of_slot[slot];
    tracks->first_bins[slot] = compiler->bank->templates[track].first_bin;
    for (size_t term = 0; term < tracks->terms; term++) {
      Piece piece = compiler->pieces[track * tracks->terms + term];
      const Extent *extent = extent_of(compiler, term, piece.slope);
      tracks->lookups[slot * tracks->padded_terms + term] =
          (uint16_t)(extent->start + piece.shift - extent->low);
    }
  }
  return true;
}

/* Halves the bank, along its widest direction each time, until each part's table fits. */
static bool make_batches(Compiler *compiler, SinoError *error) {
  struct {
    size_t first, count;
  } pending[64] = {{0, compiler->tracks->slots}};
  for (int depth = 1; depth > 0;) {
    size_t first = pending[depth - 1].first, count = pending[depth - 1].count;
    size_t entries = measure_batch(compiler, first, count);
    depth--;
    if (entries <= compiler->max_entries && count <= MAX_BATCH_SLOTS) {
      compiler->tracks->entries = SINO_MAX(compiler->tracks->entries, entries);
      if (!emit_batch(compiler, first, count, error))
        return false;
    } else if (count == 1) {
      return SINO_REFUSE(error, "%zu rows are too many for this device. Shorten the window.",
                         compiler->tracks->rows);
    } else {
      sort_slots(compiler, first, count, widest_term(compiler));
      pending[depth].first = first + count / 2, pending[depth++].count = count - count / 2;
      pending[depth].first = first, pending[depth++].count = count / 2;
    }
  }
  return true;
}

static bool fit_bank(Compiler *compiler, SinoError *error) {
  SinoTracks *tracks = compiler->tracks;
#pragma omp parallel for if (tracks->slots > 1000)
  for (size_t i = 0; i < tracks->slots; i++) {
    tracks->track_of_slot[i] = (uint32_t)i;
    fit_track(&compiler->bank->templates[i], tracks->rows, tracks->group_rows,
              compiler->pieces + i * tracks->terms);
  }
  int max_shift = 0;
  for (size_t i = 0; i < tracks->slots * tracks->terms; i++) {
    compiler->max_slope = SINO_MAX(compiler->max_slope, abs(compiler->pieces[i].slope));
    max_shift = SINO_MAX(max_shift, abs(compiler->pieces[i].shift));
  }
  if (compiler->max_slope >= MAX_SLOPE || max_shift >= MAX_SHIFT)
    return SINO_REFUSE(error, "a template is too steep or too wide. Use shorter rows.");
  tracks->halo = (size_t)max_shift + (size_t)compiler->max_slope;
  compiler->extents = sino_calloc(tracks->terms * slopes(compiler), sizeof(Extent), error);
  return compiler->extents != NULL;
}

bool sino_tracks_compile(SinoTracks *tracks, const SinoBank *bank, size_t rows, size_t tile_bins,
                         size_t max_entries, SinoError *error) {
  size_t group_rows = choose_group_rows(bank, rows), terms = sino_divide_up(rows, group_rows);
  size_t slots = bank->count, padded_terms = sino_round_up(terms, SINO_TERM_CHUNK);
  *tracks =
      (SinoTracks){.rows = rows,
                   .group_rows = group_rows,
                   .terms = terms,
                   .padded_terms = padded_terms,
                   .slots = slots,
                   .track_of_slot = sino_calloc(slots, sizeof(uint32_t), error),
                   .first_bins = sino_calloc(slots, sizeof(uint32_t), error),
                   .lookups = sino_calloc((slots + 1) * padded_terms, sizeof(uint16_t), error)};
  Compiler compiler = {.tracks = tracks,
                       .bank = bank,
                       .tile_bins = tile_bins,
                       .max_entries = max_entries,
                       .pieces = sino_calloc(slots * terms, sizeof(Piece), error),
                       .keys = sino_calloc(slots, sizeof(uint64_t), error)};
  bool ok = tracks->track_of_slot && tracks->first_bins && tracks->lookups && compiler.pieces &&
            compiler.keys && fit_bank(&compiler, error) && make_batches(&compiler, error);
  free(compiler.pieces);
  free(compiler.keys);
  free(compiler.extents);
  if (!ok)
    sino_tracks_clear(tracks);
  return ok;
}

void sino_tracks_clear(SinoTracks *tracks) {
  free(tracks->track_of_slot);
  free(tracks->first_bins);
  free(tracks->lookups);
  free(tracks->batches);
  free(tracks->strips);
  *tracks = (SinoTracks){0};
}

void sino_tracks_trace(const SinoTracks *tracks, const SinoTemplate *track, int32_t *offsets) {
  Piece pieces[SINO_HOUGH_MAX_ROWS] = {0};
  size_t group_rows = tracks->group_rows;
  fit_track(track, tracks->rows, group_rows, pieces);
  for (size_t row = 0; row < tracks->rows; row++) {
    Piece piece = pieces[row / group_rows];
    offsets[row] = piece.shift + sino_ramp(piece.slope, (int)(row % group_rows), (int)group_rows);
  }
}
