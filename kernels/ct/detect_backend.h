/* What the two backends of detect.h share: their work, and the steps that fill and read a table. */
#pragma once

#include "ct/detect_probe.h"
#include "device/backend.h"

SINO_BEGIN_DECLS

enum { SINO_SCALES = 9, SINO_CELL_SITES = 4096 };

typedef struct {
  float scatter, sites;
} SinoNoiseCell;

/* The sites of one scale, and the cells of them in which noise is measured. */
typedef struct {
  SinoScale scale;
  int sites[3], cell_sites[3], cells[3];
  SinoNoiseCell *noise;
} SinoLattice;

typedef struct {
  SinoSite3 site;
  int scale;
  float contrast, around; /* the first has a sign */
  float deviations;       /* of a Gaussian that is as unlikely */
} SinoPeak3;

typedef struct {
  uint32_t largest_bits; /* of the magnitude of any voxel */
  uint32_t peaks;        /* also those for which there was no room */
} SinoDetectTally;

typedef struct {
  SinoSat3 table;
  SinoSat3 earlier; /* of the same voxels, to look for changes; else it has no entries */
  float axis;       /* its row and column */
  SinoDetectTally *tally;

  const float *slab; /* for SINO_STEP_GATHER */
  int size, bin, bin_slices;
  int slab_from, slab_slices; /* counted from the table's first unbinned slice */
  float seen_radius;

  SinoSite3 corner; /* for SINO_STEP_READ: means of cubes, on a grid from here */
  int spacing, half, extent[3];
  float *values;

  SinoLattice lattices[SINO_SCALES]; /* for the noise, and SINO_STEP_SEARCH */
  int scale;
  float material; /* the value of the part */
  bool wants_voids, wants_inclusions;
  float least_deviations;
  SinoPeak3 *peaks;
  uint32_t capacity;
} SinoDetectWork;

typedef enum { SINO_STEP_GATHER, SINO_STEP_READ, SINO_STEP_SEARCH } SinoDetectStep;

typedef struct {
  /* Calls sino_detect_step() for each index in `box`, which is not empty. */
  void (*run)(SinoQueue *queue, const SinoDetectWork *work, SinoDetectStep step, SinoBox3 box);
  /* Calls sino_measure_cell() for each cell of the work's scale. */
  void (*measure)(SinoQueue *queue, const SinoDetectWork *work);
} SinoDetectOps;

extern const SinoDetectOps sino_detect_cpu, sino_detect_cuda;

/* What is under this share of the part's value is air. */
#define SINO_AIR_SHARE 0.25f
/* The least contrasts of a core, as shares of the material. A core dilutes what it holds. */
#define SINO_LEAST_CORE_CONTRAST 0.07f
#define SINO_LEAST_CORE_CHANGE 0.15f

SINO_INLINE size_t sino_product(const int counts[3]) {
  return (size_t)counts[0] * (size_t)counts[1] * (size_t)counts[2];
}

SINO_INLINE size_t sino_place_in(const int counts[3], SinoSite3 index) {
  return ((size_t)index.at[0] * (size_t)counts[1] + (size_t)index.at[1]) * (size_t)counts[2] +
         (size_t)index.at[2];
}

SINO_INLINE SinoSite3 sino_index_in(const int counts[3], uint32_t place) {
  uint32_t line = place / (uint32_t)counts[2];
  SinoSite3 index = {{(int)(line / (uint32_t)counts[1]), (int)(line % (uint32_t)counts[1]),
                      (int)(place % (uint32_t)counts[2])}};
  return index;
}

SINO_INLINE SinoSite3 sino_site_along(SinoSite3 from, int stride, SinoSite3 index) {
  SinoSite3 site = {{from.at[0] + stride * index.at[0], from.at[1] + stride * index.at[1],
                     from.at[2] + stride * index.at[2]}};
  return site;
}

/* Returns the count before. */
SINO_INLINE uint32_t sino_tally_peak(SinoDetectTally *tally) {
#ifdef __CUDA_ARCH__
  return atomicAdd(&tally->peaks, 1u);
#else
  return __atomic_fetch_add(&tally->peaks, 1u, __ATOMIC_RELAXED);
#endif
}

SINO_INLINE void sino_tally_value(SinoDetectTally *tally, float value) {
  uint32_t bits = sino_float_bits(fabsf(value)), *largest = &tally->largest_bits;
#ifdef __CUDA_ARCH__
  if (bits > *largest)
    atomicMax(largest, bits);
#else
  uint32_t seen = __atomic_load_n(largest, __ATOMIC_RELAXED);
  while (bits > seen && !__atomic_compare_exchange_n(largest, &seen, bits, true, __ATOMIC_RELAXED,
                                                     __ATOMIC_RELAXED))
    ;
#endif
}

SINO_INLINE float sino_radius_of(const SinoDetectWork *work, SinoSite3 site) {
  float down = (float)site.at[1] - work->axis, across = (float)site.at[2] - work->axis;
  return sqrtf(down * down + across * across);
}

/* Adds the slab's share of one binned voxel. */
SINO_INLINE void sino_gather_voxel(const SinoDetectWork *work, SinoSite3 site) {
  if (sino_radius_of(work, site) > work->seen_radius)
    return;
  int first = site.at[0] * work->bin_slices - work->slab_from;
  int end = SINO_MIN(first + work->bin_slices, work->slab_slices);
  size_t size = (size_t)work->size, bin = (size_t)work->bin;
  const float *corner = work->slab + ((size_t)site.at[1] * size + (size_t)site.at[2]) * bin;
  float sum = 0;
  for (int slice = SINO_MAX(first, 0); slice < end; slice++)
    for (size_t row = 0; row < bin; row++)
      for (size_t column = 0; column < bin; column++) {
        float value = corner[((size_t)slice * size + row) * size + column];
        sum += fabsf(value) < 1e30f ? value : 0;
      }
  uint32_t *voxel = sino_sat3_voxel(&work->table, site.at[0], site.at[1], site.at[2]);
  float mean = sino_bits_float(*voxel) + sum / (float)(work->bin_slices * work->bin * work->bin);
  *voxel = sino_float_bits(mean);
  sino_tally_value(work->tally, mean);
}

SINO_INLINE void sino_read_cube(const SinoDetectWork *work, SinoSite3 index) {
  SinoBox3 cube = sino_cube(sino_site_along(work->corner, work->spacing, index), work->half);
  float before = work->earlier.entries ? sino_box_mean(&work->earlier, cube) : 0;
  work->values[sino_place_in(work->extent, index)] = sino_box_mean(&work->table, cube) - before;
}

SINO_END_DECLS
