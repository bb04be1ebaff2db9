/* The contrast at one place and scale, from summed-area tables. Both backends run this. */
#pragma once

#include "device/team.h"
#include "sat/sat3.h"

/* A volume of fewer slices is flat: nothing is asked of what lies above or below a defect. */
enum { SINO_DEEP_SLICES = 8 };

/* Lengths are in binned voxels. The core is three crossed slabs, whose sum is nearly a ball. */
typedef struct {
  int half, thin_half;      /* from its centre to a slab's edges, and to its broad sides */
  int face_half, face_deep; /* of the six boxes that touch it */
  int stride;               /* between the sites that are tried */
} SinoScale;

typedef struct {
  int at[3]; /* slice, row and column */
} SinoSite3;

typedef struct {
  float core;
  float around, lowest, highest; /* the mean of the faces, and their extremes */
  float lopsided;                /* half the mean difference of opposite faces */
} SinoProbe;

SINO_INLINE bool sino_is_flat(const SinoSat3 *table) {
  return table->slices < SINO_DEEP_SLICES;
}

SINO_INLINE SinoBox3 sino_cube(SinoSite3 site, int half) {
  SinoBox3 box = {{site.at[0] - half, site.at[1] - half, site.at[2] - half},
                  {site.at[0] + half + 1, site.at[1] + half + 1, site.at[2] + half + 1}};
  return box;
}

/* In a flat volume a box slides to stay within the slices, so that all have the same noise. */
SINO_INLINE float sino_box_mean(const SinoSat3 *table, SinoBox3 box) {
  int deep = box.high[0] - box.low[0];
  if (sino_is_flat(table)) {
    deep = SINO_MIN(deep, table->slices);
    box.low[0] = sino_sat3_within(box.low[0], table->slices - deep);
    box.high[0] = box.low[0] + deep;
  }
  return sino_sat3_sum(table, box) /
         (float)(deep * (box.high[1] - box.low[1]) * (box.high[2] - box.low[2]));
}

SINO_INLINE float sino_layer_mean(const SinoSat3 *table, SinoSite3 site, int half, int axis,
                                  int from, int deep) {
  SinoBox3 box = sino_cube(site, half);
  box.low[axis] = site.at[axis] + from;
  box.high[axis] = box.low[axis] + deep;
  return sino_box_mean(table, box);
}

SINO_INLINE float sino_core_mean(const SinoSat3 *table, const SinoScale *scale, SinoSite3 site) {
  int from = -scale->thin_half, deep = 2 * scale->thin_half + 1;
  return (sino_layer_mean(table, site, scale->half, 0, from, deep) +
          sino_layer_mean(table, site, scale->half, 1, from, deep) +
          sino_layer_mean(table, site, scale->half, 2, from, deep)) /
         3;
}

SINO_INLINE void sino_add_faces(const SinoSat3 *table, const SinoScale *scale, SinoSite3 site,
                                int axis, SinoProbe *probe) {
  int half = scale->face_half, deep = scale->face_deep;
  float before = sino_layer_mean(table, site, half, axis, -scale->half - deep, deep);
  float after = sino_layer_mean(table, site, half, axis, scale->half + 1, deep);
  float share = sino_is_flat(table) ? 1.0f / 4 : 1.0f / 6;
  float low = SINO_MIN(before, after), high = SINO_MAX(before, after);
  probe->around += share * (low + high);
  probe->lopsided += share * (high - low);
  probe->lowest = SINO_MIN(probe->lowest, low);
  probe->highest = SINO_MAX(probe->highest, high);
}

/* Gives up, and returns false, as soon as a face is not above `air`. */
SINO_INLINE bool sino_probe(const SinoSat3 *table, const SinoScale *scale, SinoSite3 site,
                            float air, SinoProbe *probe) {
  SinoProbe empty = {0, 0, INFINITY, -INFINITY, 0};
  *probe = empty;
  sino_add_faces(table, scale, site, 2, probe);
  if (probe->lowest <= air)
    return false;
  sino_add_faces(table, scale, site, 1, probe);
  if (!sino_is_flat(table))
    sino_add_faces(table, scale, site, 0, probe);
  probe->core = sino_core_mean(table, scale, site);
  return probe->lowest > air;
}

/* Whether the faces are all of one material, as far as noise lets one tell. */
SINO_INLINE bool sino_probe_is_even(const SinoProbe *probe) {
  return probe->lowest > 0.6f * probe->highest;
}

/* Whether the core differs from every face, in the direction of `sign`. */
SINO_INLINE bool sino_probe_is_enclosed(const SinoProbe *probe, float sign) {
  float least = sign > 0 ? probe->core - probe->highest : probe->lowest - probe->core;
  return least > 0.3f * sign * (probe->core - probe->around) &&
         (sign < 0 || probe->lowest > 0.4f * probe->around);
}

/* The contrast with the nearer face of each pair, which no straight edge can make positive. Noise
 * alone makes faces lopsided too, and that much is forgiven. An inclusion must also stand above
 * its highest face, or any thin wall would pass for one. */
SINO_INLINE float sino_probe_contrast(const SinoProbe *probe, float sign, float noise) {
  float contrast =
      sign * (probe->core - probe->around) - SINO_MAX(probe->lopsided - 0.7f * noise, 0.0f);
  return sign > 0 ? SINO_MIN(contrast, probe->core - probe->highest + 1.5f * noise) : contrast;
}
