/* Finds voids and inclusions in a volume, and changes from one volume of a stream to another.
 *
 * A volume is gathered slab by slab into a binned summed-area table. At each of nine scales, the
 * device compares a core with the six boxes that face it, measures how much that contrast scatters
 * in each part of the volume, and lists the peaks. The host outlines each in a small patch. */
#pragma once

#include "ct/geometry.h"
#include "device/device.h"

SINO_BEGIN_DECLS

typedef enum {
  SINO_DEFECT_VOID,
  SINO_DEFECT_INCLUSION,
  SINO_DEFECT_CHANGE,
  SINO_DEFECT_KINDS
} SinoDefectKind;

enum { SINO_MAX_DEFECTS = 20000, SINO_MAX_CUT_SIDE = 81 };

typedef struct {
  int size, slices; /* of the unbinned volume */
  int bin;
  unsigned kinds; /* 1 << kind, for each that is wanted */
} SinoDetectShape;

typedef struct {
  uint64_t first, count;
} SinoViewSpan;

static inline bool sino_views_follow(SinoViewSpan later, SinoViewSpan earlier) {
  return later.first >= earlier.first + earlier.count;
}

typedef struct {
  SinoDefectKind kind;
  double voxel[3];        /* the centroid's slice, row and column, unbinned */
  double diameter_voxels; /* of an equal ball, or in under 8 binned slices an equal disc */
  double difference;      /* of its middle from `material`, or for a change from what was there */
  double material;        /* the value around it, or for a change that of the part */
  double sigma;           /* after all trials */
  bool is_significant;    /* else it is only enough to confirm what was found before */
} SinoDefect;

typedef struct {
  const SinoDefect *defects; /* the most significant first; valid until the next volume begins */
  size_t count;
  bool is_cut_short;    /* there were too many, and the weakest are left out */
  SinoViewSpan earlier; /* of the volume that changes are from; its count is 0 if there is none */
} SinoFindings;

typedef struct SinoDetect SinoDetect;

/* Device memory: 4 bytes a binned voxel, or 12 with changes, and up to 8 MB. */
size_t sino_detect_bytes(const SinoDetectShape *shape);
/* The diameter of the smallest defect that it looks for, in unbinned voxels. */
double sino_detect_smallest_voxels(int bin);

SinoDetect *sino_detect_create(SinoQueue *queue, const SinoDetectShape *shape, SinoError *error);
void sino_detect_destroy(SinoDetect *detect);

/* Starts a volume. From one to the next, only the grid's first_z may differ, by whole voxels. What
 * is further from the axis than `seen_radius`, in the grid's unit, is taken for air. */
void sino_detect_begin(SinoDetect *detect, const SinoGrid *grid, double seen_radius,
                       SinoViewSpan views);
/* Queues the gathering of a slab, in device memory as [slice][row][column]. */
void sino_detect_add(SinoDetect *detect, const float *slab, int first_slice, int slices);
/* Call this once, after the last slab. Changes are from a volume that shares no views with this
 * one, and is at most about two windows older. */
bool sino_detect_find(SinoDetect *detect, SinoFindings *findings, SinoError *error);

/* Three squares of binned voxels through a defect: in its slice, its row and its column. Those of a
 * change hold differences. */
typedef struct {
  int side;
  float values[3][SINO_MAX_CUT_SIDE * SINO_MAX_CUT_SIDE];
} SinoDefectCuts;

bool sino_detect_cut(SinoDetect *detect, const SinoDefect *defect, SinoDefectCuts *cuts,
                     SinoError *error);

/* In voxels. */
double sino_defect_distance(const SinoDefect *a, const SinoDefect *b);
/* Whether `weak` may be only a piece of `strong`, or one of the streaks that it casts. */
bool sino_defect_explains(const SinoDefect *strong, const SinoDefect *weak);

SINO_END_DECLS
