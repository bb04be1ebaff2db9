/* A phantom of ellipsoids with no symmetry, and its exact projections. Runs on the host.
 *
 * Lengths are in detector pixels, and attenuation is per pixel. */
#pragma once

#include "ct/correct.h"

SINO_BEGIN_DECLS

typedef struct {
  int rows, columns;
  double center;  /* the axis's column. The phantom fills most of what every view sees */
  double photons; /* in an open pixel, on average; at most SINO_PHANTOM_MAX_PHOTONS */
  bool noisy;
  uint64_t seed;
} SinoPhantomScene;

#define SINO_PHANTOM_MAX_PHOTONS 50000.0

/* Writes the true slice of a detector row: `columns` voxels a side, each sampled at four points. */
void sino_phantom_slice(const SinoPhantomScene *scene, int row, float *slice);

/* The attenuation along the parallel ray that meets the detector at (row, column). */
double sino_phantom_integral(const SinoPhantomScene *scene, double angle_rad, int row,
                             double column);

/* Writes what a detector with uneven gain and offset would record. Each frame of a scan needs its
 * own `number`, which picks its noise. */
void sino_phantom_frame(const SinoPhantomScene *scene, SinoFrameKind kind, double angle_rad,
                        uint64_t number, uint16_t *counts);

SINO_END_DECLS
