/* The cone-beam scan that several families share, and the published ways that they compare. */
#pragma once

#include "baselines/stack.h"
#include "bench/rows.h"
#include "ct/symmetry.h"

/* A cube of `grid.size` voxels a side, from as many views. Its shadow just fits the detector. */
typedef struct {
  SinoScanner scanner;
  SinoGrid grid;
  size_t views, pixels, voxels;
} SinoBenchScan;

SinoBenchScan sino_bench_cone_scan(SinoBenchSize size);

typedef enum {
  SINO_BENCH_EVEN,    /* a full turn */
  SINO_BENCH_UNEVEN,  /* views stray up to half a step along the circle */
  SINO_BENCH_VECTORS, /* they stray every way, and no detector is upright */
  SINO_BENCH_PATHS
} SinoBenchPath;

SinoPose sino_bench_pose(const SinoBenchScan *scan, SinoBenchPath path, size_t view);

/* Writes the sight of each view. */
SinoSights sino_bench_sights(const SinoBenchScan *scan, SinoBenchPath path, SinoSight *sights);

/* Of a voxel's index into a whole volume. */
SinoVector sino_bench_place(const SinoGrid *grid, size_t voxel);

/* Measures `row`, with the scan as its workload, counted in updates. */
bool sino_bench_measure_scan(SinoBench *bench, SinoRow row, const SinoBenchScan *scan);

/* On white noise. A texture unit's weights have only 8 bits. */
static inline double sino_bench_interpolation_limit(bool by_texture) {
  return by_texture ? 1e-2 : 1e-3;
}

typedef struct {
  SinoStackWay way;
  char name[64];
} SinoBenchWay;

/* Gives the next way that is wanted, named under `folder`. `index` starts at 0. */
bool sino_bench_next_way(SinoBench *bench, const char *folder, size_t *index, SinoBenchWay *way);

/* The name, under a folder, of the way that the others are compared with. */
#define SINO_BENCH_PLAINEST "plain-float"
