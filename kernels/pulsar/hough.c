#include "pulsar/hough_backend.h"

#include <stdlib.h>
#include <string.h>

/* The gather may add in half floats. It lets near misses through, for float32 to judge. */
#define ROUNDING_ALLOWANCE 0.99f

enum { MAX_STRETCH_BINS = 1 << 20, MAX_ENTRIES = 65535 };

struct SinoHough {
  SinoQueue *queue;
  const SinoHoughOps *ops;
  SinoTemplate *templates;
  SinoTracks tracks;   /* with its arrays in device memory, but for track_of_slot */
  SinoPeak *survivors; /* host memory */
  size_t survivor_count, survivor_capacity;
};

/* Moves a host array to the device. */
static bool move(SinoQueue *queue, void *array, size_t bytes, SinoError *error) {
  void **pointer = array, *host = *pointer;
  *pointer = sino_queue_alloc_copy(queue, host, bytes, error);
  free(host);
  return *pointer != NULL;
}

SinoHough *sino_hough_create(SinoQueue *queue, const SinoBank *bank, size_t rows,
                             SinoError *error) {
  if (!bank->count || !rows || rows > SINO_HOUGH_MAX_ROWS) {
    sino_error_set(error, SINO_ERROR_INPUT, "a Hough transform needs templates, and 1 to %d rows.",
                   SINO_HOUGH_MAX_ROWS);
    return NULL;
  }
  SinoHough *hough = sino_calloc(1, sizeof *hough, error);
  if (!hough)
    return NULL;
  const SinoHoughOps *ops = SINO_PICK(queue, sino_hough);
  size_t shared_bytes = sino_device_info(queue->device)->shared_bytes;
  *hough = (SinoHough){.queue = queue, .ops = ops};
  SinoTracks *tracks = &hough->tracks;
  hough->templates = sino_calloc(bank->count, sizeof(SinoTemplate), error);
  bool ok =
      hough->templates &&
      sino_tracks_compile(tracks, bank, rows, ops->tile_bins,
                          shared_bytes ? shared_bytes / ops->entry_bytes : MAX_ENTRIES, error);
  if (ok) {
    memcpy(hough->templates, bank->templates, bank->count * sizeof(SinoTemplate));
    ok &= move(queue, &tracks->first_bins, tracks->slots * sizeof(uint32_t), error);
    ok &= move(queue, &tracks->lookups,
               (tracks->slots + 1) * tracks->padded_terms * sizeof(uint16_t), error);
    ok &= move(queue, &tracks->batches, tracks->batch_count * sizeof(SinoBatch), error);
    ok &= move(queue, &tracks->strips, tracks->strip_count * sizeof(SinoStrip), error);
  }
  if (ok)
    return hough;
  sino_hough_destroy(hough);
  return NULL;
}

void sino_hough_destroy(SinoHough *hough) {
  if (!hough)
    return;
  SinoDevice *device = hough->queue->device;
  sino_device_free(device, hough->tracks.first_bins);
  sino_device_free(device, hough->tracks.lookups);
  sino_device_free(device, hough->tracks.batches);
  sino_device_free(device, hough->tracks.strips);
  free(hough->tracks.track_of_slot);
  free(hough->templates);
  free(hough->survivors);
  free(hough);
}

size_t sino_hough_plan_bytes(size_t templates, size_t rows) {
  size_t terms = sino_round_up(sino_divide_up(rows, rows > 64 ? 4 : 2), SINO_TERM_CHUNK);
  return templates * (terms * sizeof(uint16_t) + sizeof(uint32_t));
}

size_t sino_hough_workspace_bytes(void) {
  return (size_t)96 << 20;
}

void sino_hough_track(const SinoHough *hough, size_t track, int32_t *offsets) {
  sino_tracks_trace(&hough->tracks, &hough->templates[track], offsets);
}

static bool fetch_survivors(SinoHough *hough, const SinoHoughStretch *stretch, SinoError *error) {
  uint32_t count = 0;
  if (!sino_queue_download(hough->queue, &count, stretch->survivor_count, sizeof count, error))
    return false;
  if (!count)
    return true;
  size_t total = hough->survivor_count + count;
  if (total > hough->survivor_capacity) {
    SinoPeak *grown = realloc(hough->survivors, 2 * total * sizeof *grown);
    if (!grown)
      return SINO_FAIL(error, "out of host memory for %zu peaks.", total);
    hough->survivors = grown;
    hough->survivor_capacity = 2 * total;
  }
  SinoPeak *end = hough->survivors + hough->survivor_count;
  hough->survivor_count = total;
  return sino_queue_download(hough->queue, end, stretch->survivors, count * sizeof *end, error);
}

static bool gather(SinoHough *hough, const SinoDps *dps, const SinoHoughQuery *query,
                   SinoError *error) {
  size_t longest = sino_power_of_two_up(hough->ops->stretch_cells / dps->rows + 1) / 2;
  SinoHoughStretch stretch = {.tracks = hough->tracks,
                              .dps = *dps,
                              .harmonics = query->harmonics,
                              .threshold = query->threshold * ROUNDING_ALLOWANCE,
                              .origin = query->first_bin / SINO_BANK_STEP * SINO_BANK_STEP,
                              .first_bin = query->first_bin,
                              .end_bin = query->end_bin};
  hough->survivor_count = 0;
  for (; stretch.origin < query->end_bin; stretch.origin += stretch.bins) {
    stretch.bins = SINO_MIN(SINO_MIN(longest, (size_t)MAX_STRETCH_BINS),
                            sino_round_up(query->end_bin - stretch.origin, SINO_BANK_STEP));
    size_t bytes[] = {dps->rows * sino_plane_pitch(&stretch) * hough->ops->entry_bytes,
                      (stretch.bins + 1) * sizeof(uint64_t), stretch.bins * sizeof(SinoPeak)};
    void *parts[SINO_COUNT(bytes)];
    if (!sino_queue_workspace_parts(hough->queue, bytes, parts, SINO_COUNT(bytes), error))
      return false;
    stretch.plane = parts[0];
    stretch.best = parts[1];
    stretch.survivor_count = (uint32_t *)(stretch.best + stretch.bins);
    stretch.survivors = parts[2];
    sino_queue_clear(hough->queue, stretch.best, bytes[1]);
    if (!hough->ops->gather(hough->queue, &stretch, error) ||
        !fetch_survivors(hough, &stretch, error))
      return false;
  }
  return true;
}

static int by_bin(const void *a, const void *b) {
  uint32_t left = ((const SinoPeak *)a)->bin, right = ((const SinoPeak *)b)->bin;
  return (left > right) - (left < right);
}

static int strongest_first(const void *a, const void *b) {
  float left = ((const SinoPeak *)a)->sum, right = ((const SinoPeak *)b)->sum;
  return left == right ? by_bin(a, b) : (left < right) - (left > right);
}

/* Leaves the local maxima at the front, strongest first, and returns their number. */
static size_t keep_maxima(SinoPeak *peaks, size_t count, size_t separation) {
  const uint32_t beaten = UINT32_MAX;
  qsort(peaks, count, sizeof *peaks, by_bin);
  for (size_t i = 0; i < count; i++)
    for (size_t j = i + 1; j < count && peaks[j].bin - peaks[i].bin <= separation; j++)
      peaks[peaks[j].sum > peaks[i].sum ? i : j].track = beaten;
  size_t kept = 0;
  for (size_t i = 0; i < count; i++)
    if (peaks[i].track != beaten)
      peaks[kept++] = peaks[i];
  qsort(peaks, kept, sizeof *peaks, strongest_first);
  return kept;
}

static bool check_sum(const SinoHough *hough, const SinoDps *dps, int harmonics, SinoError *error) {
  return (dps->rows == hough->tracks.rows && harmonics >= 1 &&
          harmonics <= SINO_HOUGH_MAX_HARMONICS) ||
         SINO_REFUSE(error, "a Hough transform needs its plan's %zu rows, and 1 to %d harmonics.",
                     hough->tracks.rows, SINO_HOUGH_MAX_HARMONICS);
}

bool sino_hough_rescore(SinoHough *hough, const SinoDps *dps, int harmonics, SinoPeak *peaks,
                        size_t count, SinoError *error) {
  if (!check_sum(hough, dps, harmonics, error))
    return false;
  if (!count)
    return true;
  size_t bytes[] = {count * dps->rows * sizeof(int32_t), count * sizeof *peaks};
  void *parts[SINO_COUNT(bytes)];
  if (!sino_queue_workspace_parts(hough->queue, bytes, parts, SINO_COUNT(bytes), error))
    return false;
  int32_t *offsets = sino_calloc(count * dps->rows, sizeof *offsets, error);
  if (!offsets)
    return false;
  for (size_t i = 0; i < count; i++)
    sino_hough_track(hough, peaks[i].track, offsets + i * dps->rows);
  sino_queue_upload(hough->queue, parts[0], offsets, bytes[0]);
  sino_queue_upload(hough->queue, parts[1], peaks, bytes[1]);
  free(offsets);
  hough->ops->rescore(hough->queue,
                      &(SinoHoughRescore){*dps, harmonics, parts[0], parts[1], count});
  return sino_queue_download(hough->queue, peaks, parts[1], bytes[1], error);
}

bool sino_hough_search(SinoHough *hough, const SinoDps *dps, const SinoHoughQuery *query,
                       SinoPeak *peaks, size_t capacity, size_t *found, SinoError *error) {
  *found = 0;
  if (!(query->threshold >= 0))
    return SINO_REFUSE(error, "a Hough search needs a threshold of 0 or more.");
  if (!check_sum(hough, dps, query->harmonics, error) || !gather(hough, dps, query, error))
    return false;
  if (!hough->survivor_count || !capacity)
    return true;

  size_t count = keep_maxima(hough->survivors, hough->survivor_count, query->separation);
  count = SINO_MIN(count, capacity);
  for (size_t i = 0; i < count; i++) {
    peaks[i] = hough->survivors[i];
    peaks[i].track = hough->tracks.track_of_slot[peaks[i].track];
  }
  if (!sino_hough_rescore(hough, dps, query->harmonics, peaks, count, error))
    return false;
  qsort(peaks, count, sizeof *peaks, strongest_first);
  while (*found < count && peaks[*found].sum > query->threshold)
    ++*found;
  return true;
}
