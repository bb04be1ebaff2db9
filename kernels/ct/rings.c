#include "ct/rings_backend.h"

#include <stdlib.h>

enum { ENOUGH_VIEWS = 64, SHORT_ARC_DEG = 45, ENOUGH_ARC_DEG = 150 };

typedef struct {
  double turns; /* from 0 to 1 */
  size_t index;
} Bearing;

static int compare_bearings(const void *first, const void *second) {
  const Bearing *a = first, *b = second;
  if (a->turns != b->turns)
    return a->turns < b->turns ? -1 : 1;
  return (a->index > b->index) - (a->index < b->index);
}

/* Lists the frames along their arc, which starts after the widest gap. Returns its degrees. */
static double order_frames(const SinoViews *views, Bearing *bearings, const SinoHalf **frames) {
  const size_t count = views->count;
  for (size_t i = 0; i < count; i++) {
    double turns = views->shots[i].angle_rad / (2 * SINO_PI);
    bearings[i] = (Bearing){turns - floor(turns), i};
  }
  qsort(bearings, count, sizeof *bearings, compare_bearings);
  double widest = 1 + bearings[0].turns - bearings[count - 1].turns;
  size_t start = 0;
  for (size_t i = 1; i < count; i++)
    if (bearings[i].turns - bearings[i - 1].turns > widest + 1e-9) {
      widest = bearings[i].turns - bearings[i - 1].turns;
      start = i;
    }
  for (size_t i = 0; i < count; i++)
    frames[i] = views->frames[bearings[(start + i) % count].index];
  return 360 * (1 - widest);
}

static double ramp(double value, double none, double full) {
  return fmin(fmax((value - none) / (full - none), 0), 1);
}

size_t sino_rings_bytes(SinoSampling sampling, size_t views) {
  return sino_sampling_pixels(sampling) * sizeof(float) + views * sizeof(SinoHalf *) + 1024;
}

bool sino_rings_measure(SinoQueue *queue, const SinoViews *views, float *offsets,
                        SinoError *error) {
  size_t bytes[] = {sino_sampling_pixels(views->sampling) * sizeof(float),
                    views->count * sizeof(SinoHalf *)};
  if (views->count <= SINO_SECTORS) {
    sino_queue_clear(queue, offsets, bytes[0]);
    return sino_queue_check(queue, error);
  }
  void *parts[SINO_COUNT(bytes)];
  Bearing *bearings = sino_calloc(views->count, sizeof *bearings, error);
  const SinoHalf **frames = sino_calloc(views->count, sizeof *frames, error);
  bool ok = bearings && frames &&
            sino_queue_workspace_parts(queue, bytes, parts, SINO_COUNT(bytes), error);
  if (ok) {
    double strength = ramp(order_frames(views, bearings, frames), SHORT_ARC_DEG, ENOUGH_ARC_DEG) *
                      ramp((double)views->count, SINO_SECTORS, ENOUGH_VIEWS);
    sino_queue_upload(queue, parts[1], frames, bytes[1]);
    SinoRingsTask task = {.frames = parts[1],
                          .count = views->count,
                          .rows = (size_t)views->sampling.rows,
                          .columns = (size_t)views->sampling.columns,
                          .strength = (float)strength,
                          .levels = parts[0],
                          .offsets = offsets};
    SINO_PICK(queue, sino_rings)->run(queue, &task);
  }
  free(bearings);
  free(frames);
  return ok && sino_queue_check(queue, error);
}
