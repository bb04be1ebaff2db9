/* What detect.c and detect_find.c share. */
#pragma once

#include "ct/detect.h"
#include "ct/detect_outline.h"

typedef struct {
  SinoSat3 table;
  SinoViewSpan views; /* none while it holds no volume */
  int64_t first_bin;  /* the place of its slice 0 along the stream */
  int skipped;        /* unbinned slices before that */
  float material, material_share;
} Volume;

struct SinoDetect {
  SinoQueue *queue;
  SinoDetectShape shape;
  Volume now, next, earlier; /* `next` becomes `earlier` once a volume shares no views with it */
  const Volume *compared;
  double origin_z;
  SinoDetectWork work;
  SinoNoiseCell *noise;
  SinoPeak3 *peaks; /* this and the rest are on the host */
  SinoPatch *patch;
  SinoDefect *defects;
  SinoFindings findings;
};
