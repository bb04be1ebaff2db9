/* A phantom in a scanner: its size, its defects, and how it changes. Runs on the host. */
#pragma once

#include "simulate/phantom.h"
#include "simulate/phantom_detector.h"

SINO_BEGIN_DECLS

/* Balls in a plain solid. An inclusion has twice the solid's density. */
typedef struct {
  size_t voids, inclusions;
  double smallest, largest; /* diameters in voxels. Each kind's are evenly spread */
  bool has_change;          /* one more void, of the largest size, comes during the scan */
  size_t change_view;       /* the first that shows it */
  size_t growth_views;      /* in which it reaches its size; at least 1 */
} SinoDefects;

typedef struct {
  SinoScanner scanner;
  size_t views;
  const SinoShot *shots;
  SinoDetector detector;
  bool is_solid; /* with `defects`; or else it is the phantom of features */
  SinoDefects defects;
  double fill; /* 1 fits the phantom to what the scan sees */

  /* Set by sino_phantom_scan_build(). */
  SinoGrid grid;       /* a voxel to a column, and a slice to a row or along a helix's travel */
  SinoPhantom phantom; /* at its full growth: a solid, its voids, its inclusions and its change */
} SinoPhantomScan;

/* Refuses defects for which there is no room. */
bool sino_phantom_scan_build(SinoPhantomScan *scan, SinoError *error);

/* The phantom as a view sees it. */
SinoPhantom sino_phantom_scan_state(const SinoPhantomScan *scan, size_t view);

SINO_END_DECLS
