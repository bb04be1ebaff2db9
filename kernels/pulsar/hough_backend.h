/* What the two backends of hough.h share. */
#pragma once

#include "device/backend.h"
#include "pulsar/hough.h"
#include "pulsar/tracks.h"

SINO_BEGIN_DECLS

/* One stretch of a search. All pointers are device memory. */
typedef struct {
  SinoTracks tracks;
  SinoDps dps;
  int harmonics;
  float threshold;
  size_t origin, bins;       /* the stretch: multiples of SINO_BANK_STEP */
  size_t first_bin, end_bin; /* of the query */
  void *plane;               /* for the harmonic sums: [row][halo + bins + halo] cells */
  uint64_t *best;            /* [bin], zeroed: a sum's bits above the complement of its slot */
  SinoPeak *survivors;       /* the output, in any order, with slots for tracks */
  uint32_t *survivor_count;  /* zeroed */
} SinoHoughStretch;

typedef struct {
  SinoDps dps;
  int harmonics;
  const int32_t *offsets; /* [peak][row] */
  SinoPeak *peaks;
  size_t count;
} SinoHoughRescore;

typedef struct {
  size_t tile_bins, entry_bytes;
  size_t stretch_cells; /* rows times bins */
  bool (*gather)(SinoQueue *queue, const SinoHoughStretch *stretch, SinoError *error);
  void (*rescore)(SinoQueue *queue, const SinoHoughRescore *task);
} SinoHoughOps;

extern const SinoHoughOps sino_hough_cpu, sino_hough_cuda;

SINO_INLINE size_t sino_plane_pitch(const SinoHoughStretch *stretch) {
  return stretch->bins + 2 * stretch->tracks.halo;
}

/* Of equal sums, the lowest slot has the highest key. */
SINO_INLINE uint64_t sino_best_key(float sum, uint32_t slot) {
  return (uint64_t)sino_float_bits(sum) << 32 | ~slot;
}

/* Whether bin `i` of the stretch survived, and then its peak. */
SINO_INLINE bool sino_survivor(const SinoHoughStretch *stretch, size_t i, SinoPeak *peak) {
  uint64_t key = stretch->best[i];
  peak->bin = (uint32_t)(stretch->origin + i);
  peak->track = ~(uint32_t)key;
  peak->sum = sino_bits_float((uint32_t)(key >> 32));
  return key && peak->bin >= stretch->first_bin && peak->bin < stretch->end_bin;
}

SINO_INLINE size_t sino_harmonic_bin(size_t bin, int harmonic, int harmonics) {
  return (bin * (size_t)harmonic + (size_t)harmonics / 2) / (size_t)harmonics;
}

SINO_END_DECLS
