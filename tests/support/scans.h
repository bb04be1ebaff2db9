/* Small scans of the phantom, for the kernels and for their references. */
#pragma once

#include "reference/tomography.h"
#include "simulate/phantom.h"
#include "support/check.h"

enum { SCAN_COLUMNS = 48 };

typedef struct {
  SinoPhantom phantom;
  SinoViews views;
  SinoReferenceScan reference;
} Scan;

/* Pixels are 1 at the axis, and a cone is 27 degrees wide. */
Scan scan_phantom(SinoBeamKind kind, int rows, int views, double arc_deg, double pitch);

/* Voxels of 1, about z = 0. */
SinoGrid grid_of(int size, int slices);
/* All zeros. */
SinoReferenceVolume reference_volume(const SinoGrid *grid);

/* Prints the relative L2 distance, which must be under `limit`. */
void assert_close_in_norm(const char *name, const float *values, const double *wanted, size_t count,
                          double limit);
