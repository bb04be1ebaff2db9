/* The search for peaks of contrast. Both backends run this. */
#pragma once

#include "ct/detect_noise.h"

/* What must peak at a defect. */
SINO_INLINE float sino_height_at(const SinoDetectWork *work, SinoSite3 site, float sign,
                                 float noise) {
  const SinoScale *scale = &work->lattices[work->scale].scale;
  if (work->earlier.entries)
    return sign * (sino_core_mean(&work->table, scale, site) -
                   sino_core_mean(&work->earlier, scale, site));
  SinoProbe probe;
  return sino_probe(&work->table, scale, site, SINO_AIR_SHARE * work->material, &probe) &&
                 sino_probe_is_enclosed(&probe, sign)
             ? sino_probe_contrast(&probe, sign, noise)
             : 0;
}

/* Of equal neighbours, the first is the peak. */
SINO_INLINE bool sino_is_peak(const SinoDetectWork *work, SinoSite3 site, float sign, float noise) {
  const int three[3] = {3, 3, 3};
  int stride = work->lattices[work->scale].scale.stride;
  SinoSite3 corner = {{site.at[0] - stride, site.at[1] - stride, site.at[2] - stride}};
  float height = 0;
  for (uint32_t i = 0; i < 27; i++) { /* the site itself, those after it, then those before */
    SinoSite3 other = sino_site_along(corner, stride, sino_index_in(three, (i + 13) % 27));
    if (other.at[0] < 0 || other.at[0] >= work->table.slices)
      continue;
    float rival = sino_height_at(work, other, sign, noise);
    if (i == 0)
      height = rival;
    else if (rival > height || (rival == height && i > 13))
      return false;
  }
  return true;
}

/* The contrast that goes on from a site along its circle about the axis, in one `direction`. */
SINO_INLINE float sino_arc_contrast(const SinoDetectWork *work, SinoSite3 site, float sign,
                                    float noise, float direction) {
  const SinoScale *scale = &work->lattices[work->scale].scale;
  float width_rad = (float)(2 * scale->half + 1) / SINO_MAX(sino_radius_of(work, site), 0.1f);
  if (width_rad > 1)
    return 0;
  float down = (float)site.at[1] - work->axis, across = (float)site.at[2] - work->axis;
  float sum = 0, least = INFINITY, most = -INFINITY;
  for (int i = 0; i < 5; i++) {
    float angle_rad = direction * (1.3f * width_rad + (float)i * SINO_MIN(0.7f * width_rad, 0.25f));
    float cosine = cosf(angle_rad), sine = sinf(angle_rad);
    site.at[1] = (int)rintf(work->axis + down * cosine + across * sine);
    site.at[2] = (int)rintf(work->axis + across * cosine - down * sine);
    SinoProbe probe;
    bool is_inside = sino_probe(&work->table, scale, site, SINO_AIR_SHARE * work->material, &probe);
    float contrast = is_inside ? sino_probe_contrast(&probe, sign, noise) : 0;
    sum += contrast;
    least = SINO_MIN(least, contrast);
    most = SINO_MAX(most, contrast);
  }
  return (sum - least - most) / 3;
}

SINO_INLINE void sino_keep_peak(const SinoDetectWork *work, SinoPeak3 peak) {
  if (peak.deviations < work->least_deviations)
    return;
  uint32_t place = sino_tally_peak(work->tally);
  if (place < work->capacity)
    work->peaks[place] = peak;
}

SINO_INLINE void sino_seek_defect(const SinoDetectWork *work, SinoSite3 site) {
  SinoProbe probe;
  if (!sino_probe(&work->table, &work->lattices[work->scale].scale, site,
                  SINO_AIR_SHARE * work->material, &probe))
    return;
  float sign = probe.core > probe.around ? 1.0f : -1.0f;
  if (!(sign > 0 ? work->wants_inclusions : work->wants_voids) ||
      sign * (probe.core - probe.around) < SINO_LEAST_CORE_CONTRAST * probe.around ||
      !sino_probe_is_enclosed(&probe, sign))
    return;
  SinoNoise noise = sino_noise_at(work, site);
  float contrast = sino_probe_contrast(&probe, sign, noise.scatter);
  if (sino_deviations(contrast, noise) < work->least_deviations ||
      probe.around < 3 * noise.scatter || !sino_is_peak(work, site, sign, noise.scatter))
    return;
  float ring = fmaxf(sino_arc_contrast(work, site, sign, noise.scatter, 1),
                     sino_arc_contrast(work, site, sign, noise.scatter, -1));
  contrast -= 2 * SINO_MAX(ring - noise.scatter, 0.0f);
  SinoPeak3 peak = {site, work->scale, sign * contrast, probe.around,
                    sino_deviations(contrast, noise)};
  sino_keep_peak(work, peak);
}

/* An edge that is in both volumes may move by half a voxel from one set of views to another. */
SINO_INLINE float sino_edge_play(const SinoDetectWork *work, SinoSite3 site, float noise) {
  const SinoScale *scale = &work->lattices[work->scale].scale;
  SinoProbe now, before;
  sino_probe(&work->table, scale, site, -INFINITY, &now);
  sino_probe(&work->earlier, scale, site, -INFINITY, &before);
  float step = SINO_MIN(now.highest - now.lowest, before.highest - before.lowest) - 3 * noise;
  return 0.7f * SINO_MAX(step, 0.0f) / (float)(2 * scale->half + 1);
}

SINO_INLINE void sino_seek_change(const SinoDetectWork *work, SinoSite3 site) {
  float change = sino_height_at(work, site, 1, 0), sign = change > 0 ? 1.0f : -1.0f;
  float least = SINO_LEAST_CORE_CHANGE * work->material;
  if (sign * change < least)
    return;
  SinoNoise noise = sino_noise_at(work, site);
  if (sino_deviations(sign * change, noise) < work->least_deviations ||
      !sino_is_peak(work, site, sign, 0))
    return;
  float contrast = sign * change - sino_edge_play(work, site, noise.scatter);
  SinoPeak3 peak = {site, work->scale, change, work->material, sino_deviations(contrast, noise)};
  if (contrast >= least)
    sino_keep_peak(work, peak);
}

SINO_INLINE void sino_detect_step(const SinoDetectWork *work, SinoDetectStep step,
                                  SinoSite3 index) {
  SinoSite3 origin = {{0, 0, 0}};
  if (step == SINO_STEP_GATHER)
    sino_gather_voxel(work, index);
  else if (step == SINO_STEP_READ)
    sino_read_cube(work, index);
  else if (work->earlier.entries)
    sino_seek_change(work,
                     sino_site_along(origin, work->lattices[work->scale].scale.stride, index));
  else
    sino_seek_defect(work,
                     sino_site_along(origin, work->lattices[work->scale].scale.stride, index));
}
