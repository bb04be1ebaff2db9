/* A narrow band of one dynamic power spectrum, on the host, for a preview. */
#pragma once

#include "pulsar/spectrum.h"

#include <glib.h>

typedef struct {
  size_t dm_index, rows, bins;
  double low_hz, high_hz; /* the band's edges */
  float power[];          /* [row][bin], as in a SinoDps */
} SinoExcerpt;

/* Downloads the band around `hz`, and nothing else. The bytes are a SinoExcerpt. */
GBytes *sino_excerpt_new(SinoQueue *queue, const SinoDps *dps, double bin_hz, size_t dm_index,
                         double hz, SinoError *error);
