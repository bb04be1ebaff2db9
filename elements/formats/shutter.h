/* Tells frames that were taken with the beam off from those of a dense sample. Both are dark, but a
 * sample darkens by degrees as it turns, and a shutter all at once. */
#pragma once

#include "formats/contents.h"

/* All zeros at first. */
typedef struct {
  bool is_set, has_met_view;
  float dark_counts;
  float dim_counts; /* above the dark: less may be no beam. 0 if that cannot be told */
  float lit_counts; /* above the dark, in the bright part of the last view that had the beam */
} SinoShutter;

/* Call it once for each flat and view, in their order. `pixels` is `part` of the frame, and the
 * rest is read only if that is dark. A scan that is dark throughout passes. */
bool sino_shutter_was_closed(SinoShutter *shutter, const SinoContents *contents,
                             const SinoStoredFrame *frame, SinoStackPart part, const void *pixels);
