/* The --detect option, for the planner and for sinodetect. */
#pragma once

#include "ct/detect.h"

/* "void", "inclusion" or "change". */
const char *sino_defect_name(SinoDefectKind kind);

/* Reads a list of those names as SinoDetectShape's `kinds`. NULL gives none. */
bool sino_parse_defect_kinds(const char *text, unsigned *kinds, SinoError *error);

static inline SinoDetectShape sino_detect_shape(const SinoGrid *grid, int bin, unsigned kinds) {
  return (SinoDetectShape){grid->size, grid->slices, bin, kinds};
}
