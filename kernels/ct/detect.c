/* The detector's memory, and the volumes that it gathers. detect_find.c searches them. */
#include "ct/detect_state.h"

#include <stdlib.h>

enum { MOST_PEAKS = 1 << 18 };

static bool wants(const SinoDetectShape *shape, SinoDefectKind kind) {
  return shape->kinds >> kind & 1;
}

static int bin_slices(const SinoDetectShape *shape) {
  return SINO_MIN(shape->bin, shape->slices);
}

static SinoSat3 table_for(const SinoDetectShape *shape) {
  int size = SINO_MAX(shape->size / shape->bin, 1);
  return (SinoSat3){.slices = shape->slices / bin_slices(shape), .rows = size, .columns = size};
}

static size_t table_bytes(SinoSat3 table) {
  return sino_sat3_bytes(table.slices, table.rows, table.columns);
}

static uint32_t peak_capacity(SinoSat3 table) {
  return (uint32_t)SINO_MIN(table_bytes(table) / 64 + 64, (size_t)MOST_PEAKS);
}

/* Enough for the table, and for any range of its slices. */
static size_t noise_bytes(SinoSat3 table) {
  size_t across = sino_divide_up((size_t)table.rows, 16);
  return SINO_SCALES * sino_divide_up((size_t)table.slices, 16) * across * across *
         sizeof(SinoNoiseCell);
}

size_t sino_detect_bytes(const SinoDetectShape *shape) {
  SinoSat3 table = table_for(shape);
  return (wants(shape, SINO_DEFECT_CHANGE) ? 3 : 1) * table_bytes(table) + noise_bytes(table) +
         peak_capacity(table) * sizeof(SinoPeak3) + SINO_MAX_PATCH_VOXELS * sizeof(float) +
         sizeof(SinoDetectTally);
}

double sino_detect_smallest_voxels(int bin) {
  return 2.0 * bin;
}

static bool prepare(SinoDetect *detect, SinoError *error) {
  const SinoDetectShape *shape = &detect->shape;
  if (shape->slices < 1 || shape->bin < 1 || shape->bin > shape->size)
    return SINO_REFUSE(error, "cannot look for defects in %d slices of %d voxels, binned by %d.",
                       shape->slices, shape->size, shape->bin);
  SinoDevice *device = detect->queue->device;
  SinoSat3 table = table_for(shape);
  Volume *volumes[] = {&detect->now, &detect->next, &detect->earlier};
  for (int i = 0; i < (wants(shape, SINO_DEFECT_CHANGE) ? 3 : 1); i++) {
    volumes[i]->table.entries = sino_device_alloc(device, table_bytes(table), error);
    if (!volumes[i]->table.entries)
      return false;
  }
  detect->origin_z = NAN;
  detect->work = (SinoDetectWork){
      .axis = 0.5f * (float)(shape->size - shape->bin) / (float)shape->bin,
      .tally = sino_device_alloc(device, sizeof(SinoDetectTally), error),
      .size = shape->size,
      .bin = shape->bin,
      .bin_slices = bin_slices(shape),
      .values = sino_device_alloc(device, SINO_MAX_PATCH_VOXELS * sizeof(float), error),
      .wants_voids = wants(shape, SINO_DEFECT_VOID),
      .wants_inclusions = wants(shape, SINO_DEFECT_INCLUSION),
      .peaks = sino_device_alloc(device, peak_capacity(table) * sizeof(SinoPeak3), error),
      .capacity = peak_capacity(table)};
  detect->noise = sino_device_alloc(device, noise_bytes(table), error);
  detect->peaks = sino_calloc(peak_capacity(table), sizeof(SinoPeak3), error);
  detect->patch = sino_calloc(1, sizeof(SinoPatch), error);
  detect->defects = sino_calloc(SINO_MAX_DEFECTS, sizeof(SinoDefect), error);
  return detect->work.tally && detect->work.values && detect->work.peaks && detect->noise &&
         detect->peaks && detect->patch && detect->defects;
}

SinoDetect *sino_detect_create(SinoQueue *queue, const SinoDetectShape *shape, SinoError *error) {
  SinoDetect *detect = sino_calloc(1, sizeof *detect, error);
  if (!detect)
    return NULL;
  detect->queue = queue;
  detect->shape = *shape;
  if (prepare(detect, error))
    return detect;
  sino_detect_destroy(detect);
  return NULL;
}

void sino_detect_destroy(SinoDetect *detect) {
  if (!detect)
    return;
  void *held[] = {detect->now.table.entries,
                  detect->next.table.entries,
                  detect->earlier.table.entries,
                  detect->work.tally,
                  detect->work.values,
                  detect->work.peaks,
                  detect->noise};
  for (size_t i = 0; i < SINO_COUNT(held); i++)
    sino_device_free(detect->queue->device, held[i]);
  free(detect->peaks);
  free(detect->patch);
  free(detect->defects);
  free(detect);
}

static void remember_volume(SinoDetect *detect) {
  if (detect->next.views.count && !sino_views_follow(detect->now.views, detect->next.views))
    return;
  Volume spare = detect->earlier;
  detect->earlier = detect->next;
  detect->next = detect->now;
  detect->now = spare;
}

void sino_detect_begin(SinoDetect *detect, const SinoGrid *grid, double seen_radius,
                       SinoViewSpan views) {
  if (wants(&detect->shape, SINO_DEFECT_CHANGE) && detect->now.views.count)
    remember_volume(detect);
  if (isnan(detect->origin_z))
    detect->origin_z = grid->first_z;
  /* Bins keep their places along a helix, so that volumes can be compared. */
  int deep = detect->work.bin_slices;
  double moved = round((grid->first_z - detect->origin_z) / grid->voxel);
  Volume *now = &detect->now;
  uint32_t *entries = now->table.entries;
  *now = (Volume){table_for(&detect->shape), views, (int64_t)ceil(moved / deep), 0, 0, 0};
  now->skipped =
      SINO_MIN((int)(now->first_bin * deep - (int64_t)moved), detect->shape.slices - deep);
  now->table.slices = (detect->shape.slices - now->skipped) / deep;
  now->table.entries = entries;
  detect->work.seen_radius = (float)(seen_radius / grid->voxel / detect->shape.bin);
  sino_queue_clear(detect->queue, entries, table_bytes(now->table));
  sino_queue_clear(detect->queue, detect->work.tally, sizeof(SinoDetectTally));
}

void sino_detect_add(SinoDetect *detect, const float *slab, int first_slice, int slices) {
  SinoDetectWork work = detect->work;
  work.table = detect->now.table;
  work.slab = slab;
  work.slab_from = first_slice - detect->now.skipped;
  work.slab_slices = slices;
  int end = (work.slab_from + slices + work.bin_slices - 1) / work.bin_slices;
  SinoBox3 box = {{SINO_MAX(work.slab_from, 0) / work.bin_slices, 0, 0},
                  {SINO_MIN(end, work.table.slices), work.table.rows, work.table.columns}};
  if (box.low[0] < box.high[0])
    SINO_PICK(detect->queue, sino_detect)->run(detect->queue, &work, SINO_STEP_GATHER, box);
}
