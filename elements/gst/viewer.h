/* Turns a window of attenuation into the views that kernels take.
 *
 * A block of a binned window holds its views' binned frames, and then their bands: a few rows at
 * full size, from the tag's `band_top`. */
#pragma once

#include "ct/upright.h"
#include "gst/stage.h"

/* All zeros at first. */
typedef struct {
  GArray *shots;
  GPtrArray *frames;
  float *offsets; /* device memory */
  size_t offset_count;
} SinoViewer;

void sino_viewer_clear(SinoViewer *viewer, SinoStage *stage);

/* Gives the window's frames, or with `band`, those rows at full size. They are valid until the next
 * look, and until the stage's next push unless it holds them. */
bool sino_viewer_look(SinoViewer *viewer, SinoStage *stage, const SinoTag *window,
                      const SinoRows *band, SinoViews *views, SinoError *error);

/* Gives the views the offsets that suppress their rings, if the options ask for that. */
bool sino_viewer_level(SinoViewer *viewer, SinoStage *stage, SinoViews *views, SinoError *error);

/* The rows that every view of a window has at full size. There may be none. */
SinoRows sino_window_band(const SinoTag *window);
