/* The scatter of the contrast at each scale and place. Both backends run this. */
#pragma once

#include "ct/detect_backend.h"

/* The contrast at a site that tells of the noise, or else NaN. */
SINO_INLINE float sino_noise_sample(const SinoDetectWork *work, SinoSite3 site, bool takes_air) {
  const SinoScale *scale = &work->lattices[work->scale].scale;
  float air = SINO_AIR_SHARE * work->material;
  if (work->earlier.entries) {
    float now = sino_core_mean(&work->table, scale, site);
    float before = sino_core_mean(&work->earlier, scale, site);
    bool is_seen = sino_radius_of(work, site) <= work->seen_radius;
    return is_seen && (takes_air || now + before > 2 * air) ? now - before : NAN;
  }
  SinoProbe probe;
  return sino_probe(&work->table, scale, site, air, &probe) && sino_probe_is_even(&probe)
             ? probe.core - probe.around
             : NAN;
}

/* Returns how many of the samples are not NaN. */
SINO_INLINE float sino_sample_cell(const SinoDetectWork *work, uint32_t cell, bool takes_air,
                                   float *samples) {
  const SinoLattice *lattice = &work->lattices[work->scale];
  SinoSite3 corner = sino_index_in(lattice->cells, cell), origin = {{0, 0, 0}};
  float present = 0;
  SINO_SHARE(i, sino_product(lattice->cell_sites)) {
    SinoSite3 index = sino_index_in(lattice->cell_sites, (uint32_t)i);
    bool is_inside = true;
    for (int axis = 0; axis < 3; axis++) {
      index.at[axis] += corner.at[axis] * lattice->cell_sites[axis];
      is_inside = is_inside && index.at[axis] < lattice->sites[axis];
    }
    SinoSite3 site = sino_site_along(origin, lattice->scale.stride, index);
    samples[i] = is_inside ? sino_noise_sample(work, site, takes_air) : NAN;
    present += isnan(samples[i]) ? 0.0f : 1.0f;
  }
  return sino_team_sum(present);
}

/* For a team, which shares the SINO_CELL_SITES `samples`. A change may come in the air, so air has
 * its noise too, which counts for little beside that of material. */
SINO_INLINE void sino_measure_cell(const SinoDetectWork *work, uint32_t cell, float *samples) {
  const SinoLattice *lattice = &work->lattices[work->scale];
  size_t count = sino_product(lattice->cell_sites);
  SinoNoiseCell found = {0, sino_sample_cell(work, cell, false, samples)};
  if (work->earlier.entries && 16 * found.sites < (float)count)
    found.sites = sino_sample_cell(work, cell, true, samples) / 8;
  if (found.sites > 0)
    found.scatter = sino_team_scatter(samples, count, sino_team_median(samples, count, 1));
  if (SINO_MEMBER == 0)
    lattice->noise[cell] = found;
}

typedef struct {
  float scatter;
  float freedom; /* the degrees of freedom of that estimate */
} SinoNoise;

/* The quadratic B-spline. */
SINO_INLINE float sino_spline(float distance) {
  float beyond = 1.5f - fabsf(distance);
  return beyond > 1 ? 0.75f - distance * distance : 0.5f * beyond * beyond;
}

SINO_INLINE SinoNoise sino_blend_cells(const SinoLattice *lattice, SinoSite3 site) {
  const int three[3] = {3, 3, 3};
  float sum = 0, total = 0, squares = 0;
  for (uint32_t i = 0; i < 27; i++) {
    SinoSite3 index = sino_index_in(three, i);
    float weight = 1;
    for (int axis = 0; axis < 3; axis++) {
      float place =
          (float)site.at[axis] / (float)(lattice->scale.stride * lattice->cell_sites[axis]);
      index.at[axis] += (int)place - 1;
      bool is_inside = index.at[axis] >= 0 && index.at[axis] < lattice->cells[axis];
      weight *= is_inside ? sino_spline((float)index.at[axis] + 0.5f - place) : 0;
    }
    if (weight == 0)
      continue;
    SinoNoiseCell cell = lattice->noise[sino_place_in(lattice->cells, index)];
    sum += weight * cell.sites * cell.scatter;
    total += weight * cell.sites;
    squares += weight * weight * cell.sites;
  }
  /* Neighbouring sites share voxels, and a median wastes some: twelve are worth one, or more
   * of them where the core is many strides wide. */
  float overlap =
      SINO_MAX((float)(2 * lattice->scale.half + 1) / (3.5f * (float)lattice->scale.stride), 1.0f);
  SinoNoise noise = {0, 0};
  if (squares > 0) {
    noise.scatter = sum / total;
    noise.freedom = total * total / squares / (12 * overlap * overlap * overlap);
  }
  return noise;
}

/* Where the part has too little room to measure a scale's noise, a finer scale's stands for it. */
SINO_INLINE SinoNoise sino_noise_at(const SinoDetectWork *work, SinoSite3 site) {
  SinoNoise noise = {0, 0};
  for (int scale = work->scale; scale >= 0 && noise.freedom < 30; scale--)
    noise = sino_blend_cells(&work->lattices[scale], site);
  noise.scatter = SINO_MAX(noise.scatter, work->table.step);
  return noise;
}

/* Student's t, as the deviations of a Gaussian. */
SINO_INLINE float sino_deviations(float contrast, SinoNoise noise) {
  if (contrast <= 0 || noise.freedom < 1)
    return 0;
  float ratio = contrast / noise.scatter;
  return sqrtf((noise.freedom - 0.5f) * log1pf(ratio * ratio / noise.freedom));
}
