/* Outlines one defect in a patch of voxels around its peak. Runs on the host. */
#pragma once

#include "ct/detect_backend.h"

enum { SINO_MAX_PATCH_HALF = 30, SINO_MAX_PATCH_VOXELS = 61 * 61 * 61 };

typedef struct {
  int extent[3];
  SinoSite3 peak;
  bool is_flat;                        /* its first and last slices are the volume's */
  float values[SINO_MAX_PATCH_VOXELS]; /* [slice][row][column] */
  /* Workspace. */
  float smooth[SINO_MAX_PATCH_VOXELS];
  uint32_t region[SINO_MAX_PATCH_VOXELS];
  bool is_taken[SINO_MAX_PATCH_VOXELS];
} SinoPatch;

/* Of the connected voxels that have at least half the defect's contrast. */
typedef struct {
  double centroid[3], diameter;
  int slices;
  float difference, material;
  bool is_open; /* they reach the patch's edge */
} SinoOutline;

/* `sign` is that of the contrast. `around` is roughly the value of the material, or 0 for a patch
 * of differences. The outline is empty if nothing stands out. */
void sino_outline(SinoPatch *patch, const SinoScale *scale, float sign, float around,
                  SinoOutline *outline);
