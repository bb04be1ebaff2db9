/* Phantoms made of ellipsoids, and their exact projections. Runs on the host.
 *
 * Lengths are in the scanner's unit, and densities are attenuation per that unit. */
#pragma once

#include "ct/geometry.h"

SINO_BEGIN_DECLS

typedef struct {
  SinoVector middle, half_axes;
  double turn_rad; /* about z, from x towards y */
  double density;  /* adds to that of the others which it overlaps */
} SinoEllipsoid;

enum { SINO_PHANTOM_MAX_PARTS = 128 };

typedef struct {
  size_t count;
  SinoEllipsoid parts[SINO_PHANTOM_MAX_PARTS];
} SinoPhantom;

/* A shell with features of many sizes and no symmetry. It stays within 0.86 `radius` of the axis,
 * and its features within `half_height` of z = 0. The thickest path has an integral near 1.4. */
SinoPhantom sino_phantom_features(double radius, double half_height);

/* A plain solid of that size: one ellipsoid, off the axis, of density 1 / `radius`. */
SinoPhantom sino_phantom_solid(double radius, double half_height);

double sino_phantom_value(const SinoPhantom *phantom, SinoVector point);

/* The integral along the whole line that meets a pose's detector at (row, column). */
double sino_phantom_integral(const SinoPhantom *phantom, const SinoPose *pose, bool is_parallel,
                             double row, double column);

/* The same for every pixel of a frame, and much faster. */
void sino_phantom_project(const SinoPhantom *phantom, const SinoPose *pose, bool is_parallel,
                          int rows, int columns, float *integrals);

/* Writes one true slice. Each voxel is the mean of four points in the slice's plane. */
void sino_phantom_slice(const SinoPhantom *phantom, const SinoGrid *grid, int slice, float *values);

SINO_END_DECLS
