/* A thread takes a tile of 64 bins, whose sums stay in vector registers while a template's table
 * entries are added. Unaligned loads from the cache are the limit. */
#include "device/lanes.h"
#include "pulsar/hough_backend.h"

#include <stdlib.h>

enum { TILE = 64, VECTORS = TILE / SINO_LANES, RUN = 512 };

/* Writes the harmonic sums for `count` bins from `first`, all inside the spectrum. */
SINO_VECTORISED static void sum_run(const SinoHalf *row, int harmonics, size_t first, int count,
                                    float *restrict sums) {
  /* Multiplying by this and shifting divides exactly, for numbers up to RUN times harmonics. */
  const int shift = 20, reciprocal = ((1 << shift) + harmonics - 1) / harmonics;
  for (int i = 0; i < count; i++)
    sums[i] = sino_half_to_float(row[first + (size_t)i]);
  for (int harmonic = 1; harmonic < harmonics; harmonic++) {
    size_t low = sino_harmonic_bin(first, harmonic, harmonics);
    size_t high = sino_harmonic_bin(first + (size_t)count - 1, harmonic, harmonics);
    int rest = (int)((first * (size_t)harmonic + (size_t)harmonics / 2) % (size_t)harmonics);
    float powers[RUN];
    for (size_t i = 0; i <= high - low; i++)
      powers[i] = sino_half_to_float(row[low + i]);
    for (int i = 0; i < count; i++)
      sums[i] += powers[(rest + i * harmonic) * reciprocal >> shift];
  }
}

static void sum_harmonics(const SinoHoughStretch *stretch, size_t row, size_t start) {
  size_t pitch = sino_plane_pitch(stretch);
  int64_t first = (int64_t)(stretch->origin + start) - (int64_t)stretch->tracks.halo;
  int64_t end = first + (int64_t)SINO_MIN((size_t)RUN, pitch - start);
  int64_t low = SINO_MAX(first, 0), high = SINO_MIN(end, (int64_t)stretch->dps.bins);
  float *sums = (float *)stretch->plane + row * pitch + start;
  if (low > first || high < end)
    memset(sums, 0, (size_t)(end - first) * sizeof *sums);
  if (low < high)
    sum_run(stretch->dps.power + row * stretch->dps.bins, stretch->harmonics, (size_t)low,
            (int)(high - low), sums + (low - first));
}

SINO_VECTORISED static void fill_table(const SinoHoughStretch *stretch, SinoBatch batch,
                                       size_t tile, float *restrict table) {
  const SinoTracks *tracks = &stretch->tracks;
  size_t pitch = sino_plane_pitch(stretch);
  const float *origin = (const float *)stretch->plane + tracks->halo + tile;
  for (uint32_t index = 0; index < batch.strips; index++) {
    SinoStrip strip = tracks->strips[batch.first_strip + index];
    float *restrict entries = table + strip.start;
    memset(entries, 0, strip.length * sizeof *entries);
    for (int row = 0; row < strip.rows; row++) {
      const float *from = origin + (size_t)(strip.row + row) * pitch + strip.shift +
                          sino_ramp(strip.slope, row, (int)tracks->group_rows);
      for (int i = 0; i < strip.length; i++)
        entries[i] += from[i];
    }
  }
}

SINO_VECTORISED static void add_templates(const SinoTracks *tracks, const float *table,
                                          uint32_t first_slot, uint32_t end_slot,
                                          float *restrict best, uint32_t *restrict best_slot) {
  size_t terms = tracks->terms;
  for (uint32_t slot = first_slot; slot < end_slot; slot++) {
    const uint16_t *lookups = tracks->lookups + slot * tracks->padded_terms;
    SinoLanes sums[VECTORS] = {0};
    for (size_t term = 0; term < terms; term++) {
      const SinoLanes *entries = (const SinoLanes *)(table + lookups[term]);
#pragma GCC unroll 16
      for (int i = 0; i < VECTORS; i++)
        sums[i] += entries[i];
    }
    /* Few sums pass the threshold, so one test of all their signs nearly always ends it. */
    SinoIntLanes signs = {0};
#pragma GCC unroll 16
    for (int i = 0; i < VECTORS; i++)
      signs |= (SinoIntLanes)(((const SinoLanes *)best)[i] - sums[i]);
    uint64_t pairs[SINO_LANES / 2], any = 0;
    memcpy(pairs, &signs, sizeof pairs);
    for (int i = 0; i < SINO_LANES / 2; i++)
      any |= pairs[i];
    if (!(any & 0x8000000080000000u))
      continue;

    SinoLanes stored[VECTORS];
#pragma GCC unroll 16
    for (int i = 0; i < VECTORS; i++)
      stored[i] = sums[i];
    for (int i = 0; i < TILE; i++)
      if (((const float *)stored)[i] > best[i]) {
        best[i] = ((const float *)stored)[i];
        best_slot[i] = slot;
      }
  }
}

static void gather_tile(const SinoHoughStretch *stretch, size_t tile, float *table) {
  const SinoTracks *tracks = &stretch->tracks;
  float best[TILE];
  uint32_t best_slot[TILE] = {0};
  for (int i = 0; i < TILE; i++)
    best[i] = stretch->threshold;
  for (size_t index = 0; index < tracks->batch_count; index++) {
    SinoBatch batch = tracks->batches[index];
    uint32_t slots = sino_slots_in_use(tracks->first_bins, batch, stretch->origin + tile);
    if (!slots)
      continue;
    fill_table(stretch, batch, tile, table);
    add_templates(tracks, table, batch.first_slot, batch.first_slot + slots, best, best_slot);
  }
  for (size_t i = 0; i < TILE; i++)
    if (best[i] > stretch->threshold)
      stretch->best[tile + i] = sino_best_key(best[i], best_slot[i]);
}

static bool gather(SinoQueue *queue, const SinoHoughStretch *stretch, SinoError *error) {
  (void)queue;
  size_t runs = sino_divide_up(sino_plane_pitch(stretch), RUN);
  bool ok = true;
#pragma omp parallel reduction(&& : ok)
  {
#pragma omp for
    for (size_t i = 0; i < stretch->dps.rows * runs; i++)
      sum_harmonics(stretch, i / runs, i % runs * RUN);
    float *table = malloc(stretch->tracks.entries * sizeof *table);
    ok = table != NULL;

#pragma omp for schedule(dynamic, stretch->tracks.slots < 1000 ? 64 : 1)
    for (size_t tile = 0; tile < stretch->bins; tile += TILE)
      if (table)
        gather_tile(stretch, tile, table);
    free(table);
  }
  SinoPeak peak;
  for (size_t i = 0; i < stretch->bins; i++)
    if (stretch->best[i] && sino_survivor(stretch, i, &peak))
      stretch->survivors[(*stretch->survivor_count)++] = peak;
  return ok || SINO_FAIL(error, "out of host memory for a table of partial sums.");
}

static void rescore(SinoQueue *queue, const SinoHoughRescore *task) {
  (void)queue;
  for (size_t i = 0; i < task->count; i++) {
    float sum = 0;
    for (size_t row = 0; row < task->dps.rows; row++) {
      const SinoHalf *power = task->dps.power + row * task->dps.bins;
      size_t bin = (size_t)((int64_t)task->peaks[i].bin + task->offsets[i * task->dps.rows + row]);
      for (int harmonic = 1; harmonic <= task->harmonics && bin < task->dps.bins; harmonic++)
        sum += sino_half_to_float(power[sino_harmonic_bin(bin, harmonic, task->harmonics)]);
    }
    task->peaks[i].sum = sum;
  }
}

const SinoHoughOps sino_hough_cpu = {.tile_bins = TILE,
                                     .entry_bytes = sizeof(float),
                                     .stretch_cells = 1 << 20,
                                     .gather = gather,
                                     .rescore = rescore};
