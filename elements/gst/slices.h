/* Makes the preview's three slices from a window. Only they come to the host. */
#pragma once

#include "formats/picture_ct.h"
#include "gst/viewer.h"

/* All zeros at first. */
typedef struct {
  SinoViewer viewer, band_viewer;
  /* Each keeps the shapes of one job: the upright slices, the axial one, and that from the band. */
  SinoFbp *upright, *axial, *fine;
  float *made, *shrunk; /* device memory */
  float *shown;         /* pinned */
  char note[64];
} SinoSlices;

bool sino_slices_begin(SinoSlices *slices, SinoStage *stage, SinoError *error);
void sino_slices_clear(SinoSlices *slices, SinoStage *stage);

/* Fills `preview`, whose planes are valid until the next call. */
bool sino_slices_make(SinoSlices *slices, SinoStage *stage, const SinoTag *window,
                      SinoPreview *preview, SinoError *error);
