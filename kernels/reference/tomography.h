/* The float64 definitions of cone-beam and helical reconstruction, of forward projection, and of
 * total-variation denoising. Lengths are in pixels, as they are seen at the axis. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

/* The image continues with its edge values. */
double sino_reference_bilinear(const double *image, int rows, int columns, double row,
                               double column);

/* Evenly spaced views on an upright, flat detector. */
typedef struct {
  int views, rows, columns;
  double first_rad, step_rad; /* the step is above 0 */
  double center, center_row;
  double radius;        /* from the source to the axis; infinite for a parallel beam */
  double first_z, feed; /* of the source: at the first view, and for each radian */
  const double *frames; /* line integrals, as [view][row][column] */
} SinoReferenceScan;

/* Cubic voxels of one pixel, centred on the axis and on z = 0, as [slice][row][column]. */
typedef struct {
  int size, slices;
  double *values;
} SinoReferenceVolume;

/* Feldkamp's method on a centred detector. On less than a full turn, a ray that is measured twice
 * is shared by claims that fade over `fade_rad` at each end. Fails only for lack of memory. */
bool sino_reference_feldkamp(const SinoReferenceScan *scan, double fade_rad,
                             SinoReferenceVolume *volume);

/* Stierstorfer's weighted filtered backprojection, for voxels far from the helix's ends. A half
 * turn must be a whole number of views. */
bool sino_reference_helix(const SinoReferenceScan *scan, SinoReferenceVolume *volume);

/* Where a flat detector sees a point. `pose` is the source, the first pixel, and the steps to the
 * next column and row. Returns how many times further from the source that place is. */
double sino_reference_shadow(const double pose[4][3], const double point[3], double *row,
                             double *column);

/* Joseph's sum along a line, whose point and direction are in voxels as (column, row, slice). The
 * volume continues with its outer slices. `length` gets that of the planes which were sampled. */
double sino_reference_joseph(const SinoReferenceVolume *volume, const double point[3],
                             const double direction[3], double *length);

/* Takes steps of `rate` on the dual of total variation, which has three values for each voxel. */
void sino_reference_denoise(SinoReferenceVolume *volume, double (*dual)[3], double weight,
                            double rate, int steps);

SINO_END_DECLS
