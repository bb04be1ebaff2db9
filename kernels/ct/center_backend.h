/* What the two backends of center.h share.
 *
 * A pair is two profiles across the frame, rebinned to parallel rays that run opposite ways. About
 * the axis one mirrors the other. Each step below makes many items, none of which needs another.
 * Rows and columns are the frame's, and NaN stands for a ray that was not measured. */
#pragma once

#include "ct/center.h"
#include "device/backend.h"
#include "device/team.h"

#include <math.h>
#ifdef __CUDACC__
#include <cuda_fp16.h>
#endif

SINO_BEGIN_DECLS

/* Pairs are taken at `angles` angles in each of `bands` bands of rows. */
typedef struct {
  int bands, angles;
  bool splits_mean; /* a band's mean, which has its rings, leaves its pairs to be one more pair */
  float first_rad[2], step_rad; /* of each profile of a pair */
  /* At the seam of a half turn, pairs step inwards from both ends of the arc. The first is
   * `gap_rad` short of opposite, and both profiles of each are extrapolated to the middle of their
   * gap. */
  bool is_seam;
  float gap_rad;
  float first_row, band_step, band_rows;
} SinoCenterPairs;

typedef struct {
  const SinoHalf *frame;
  float angle_rad;
} SinoCenterView;

typedef struct {
  float product, energy, count; /* the sums of -2ab, a² + b² and 1, for slopes a and b */
} SinoCenterMatch;

typedef struct {
  SinoCenterMatch match;
  float pull, stiffness; /* half the first and second derivatives of (a + b)² by the centre */
} SinoCenterFit;

typedef struct {
  const SinoCenterView *views; /* by angle, from 0 */
  int count, rows, columns;
  const float *offsets;
  bool is_round;        /* the last view is the first again, a turn later */
  float widest_gap_rad; /* between views that may be interpolated */
  float center, center_row;
  bool is_guess; /* the centre may be far off, so the nearest row stands in for one off the frame */
  float fan_per_column;    /* the tangent of a ray's fan angle */
  float shear, slant;      /* the tilt, as the axis's columns a row and a profile's rows a column */
  float rise_rows_per_rad; /* of a helix's source, seen on the detector */
  SinoCenterPairs pairs;
  float drift_per_rad;  /* the columns that the object as a whole moves, inwards from a seam */
  float radius, stride; /* of the smoothing, and between its samples */
  int samples, segments;

  float *profiles;          /* [band][angle][2][column] */
  float *steps;             /* [pair][2][column]: from each column to the next */
  float *slopes;            /* [pair][2][sample] */
  SinoCenterMatch *matches; /* [is a mean][sum of the two samples' indices] */
  SinoCenterFit *fits;      /* [pair][segment] */
} SinoCenterTask;

typedef enum {
  SINO_CENTER_PROFILES,
  SINO_CENTER_STEPS,
  SINO_CENTER_SLOPES,
  SINO_CENTER_MATCHES,
  SINO_CENTER_FITS
} SinoCenterStage;

typedef struct {
  void (*run)(SinoQueue *queue, const SinoCenterTask *task, SinoCenterStage stage, int items);
} SinoCenterOps;

extern const SinoCenterOps sino_center_cpu, sino_center_cuda;

/* Those of a band, with its mean last. */
SINO_INLINE int sino_center_band_pairs(const SinoCenterPairs *pairs) {
  return pairs->angles + (pairs->splits_mean ? 1 : 0);
}

SINO_INLINE float sino_center_clamp(float value, float low, float high) {
  return value > high ? high : value > low ? value : low;
}

SINO_INLINE float sino_center_pixel(const SinoCenterTask *task, const SinoHalf *frame, size_t at) {
  float value = sino_half_value(frame[at]);
  return task->offsets ? value - task->offsets[at] : value;
}

/* The mean of a band about `row`, along a line that leans as the axis does. */
SINO_INLINE float sino_center_band(const SinoCenterTask *task, const SinoHalf *frame, float row,
                                   float column) {
  float height = task->pairs.band_rows, sum = 0;
  if (!task->is_guess && !(row > -1.5f && row < (float)task->rows + 0.5f))
    return NAN;
  float top = sino_center_clamp(row + 0.5f - 0.5f * height, 0, (float)task->rows - height);
  for (int i = (int)top; i < task->rows && (float)i < top + height; i++) {
    float at = column + ((float)i - task->center_row) * task->shear;
    if (!(at >= 0 && at <= (float)(task->columns - 1)))
      return NAN;
    size_t pixel = (size_t)i * (size_t)task->columns + (size_t)(int)at;
    float value = sino_center_pixel(task, frame, pixel), share = at - (float)(int)at;
    if (share > 0)
      value += share * (sino_center_pixel(task, frame, pixel + 1) - value);
    sum += value * (SINO_MIN((float)i + 1, top + height) - SINO_MAX((float)i, top));
  }
  return sum / height;
}

/* The same at any angle of the source, between the two nearest views. */
SINO_INLINE float sino_center_ray(const SinoCenterTask *task, float angle_rad, float row,
                                  float column) {
  const float turn = (float)(2 * SINO_PI), slack_rad = 1e-4f;
  if (task->is_round)
    angle_rad -= turn * floorf(angle_rad / turn);
  const SinoCenterView *view = task->views;
  for (int left = task->count - 1; left > 1; left -= left / 2)
    view += view[left / 2].angle_rad <= angle_rad ? left / 2 : 0;
  float after = angle_rad - view[0].angle_rad, before = view[1].angle_rad - angle_rad;
  float nearest = SINO_MIN(after, before);
  if (fabsf(nearest) <= slack_rad)
    return sino_center_band(task, view[after < before ? 0 : 1].frame, row, column);
  if (nearest < 0 || after + before > task->widest_gap_rad)
    return NAN;
  return (before * sino_center_band(task, view[0].frame, row, column) +
          after * sino_center_band(task, view[1].frame, row, column)) /
         (after + before);
}

/* On a helix, the line that two sources share climbs from one and falls from the other. */
SINO_INLINE void sino_center_profile(const SinoCenterTask *task, int item) {
  const SinoCenterPairs *pairs = &task->pairs;
  int column = item % task->columns, side = item / task->columns % 2,
      pair = item / task->columns / 2, band = pair / pairs->angles;
  float away = (float)column - task->center, tangent = away * task->fan_per_column;
  float fan_rad = atanf(tangent), onward = side ? -1.0f : 1.0f;
  float climb = (onward * (float)(SINO_PI / 2) - fan_rad) * (1 + tangent * tangent);
  float row = pairs->first_row + (float)band * pairs->band_step - away * task->slant +
              climb * task->rise_rows_per_rad;
  float turned_rad = (float)(pair % pairs->angles) * pairs->step_rad;
  float angle_rad = pairs->first_rad[side] + (pairs->is_seam ? onward : 1) * turned_rad + fan_rad;
  float gap_rad = pairs->is_seam ? pairs->gap_rad + 2 * turned_rad : 0,
        drift = gap_rad * task->drift_per_rad;
  float value = sino_center_ray(task, angle_rad, row, (float)column + 0.5f * drift);
  if (pairs->is_seam)
    value += 0.5f * (value - sino_center_ray(task, angle_rad + onward * gap_rad, row,
                                             (float)column + 1.5f * drift));
  task->profiles[item] = value;
}

/* Differences are blind to a drifting beam. Those far below a half float's last place are only
 * rounding, which is symmetric enough to pass for a match. */
SINO_INLINE void sino_center_steps(const SinoCenterTask *task, int item) {
  const SinoCenterPairs *pairs = &task->pairs;
  int pitch = 2 * task->columns, band = item / pitch, at = item % pitch;
  int next = at % task->columns + 1 < task->columns ? 1 : 0;
  const float *from = task->profiles + (band * pairs->angles * pitch + at);
  float *to = task->steps + (band * sino_center_band_pairs(pairs) * pitch + at);
  int end = pairs->angles * pitch;
  float sum = 0, count = 0;
  for (int i = 0; i < end; i += pitch) {
    float step = from[i + next] - from[i];
    to[i] = fabsf(step) < 1e-5f * fabsf(from[i]) ? 0 : step;
    sum += isnan(step) ? 0 : to[i];
    count += isnan(step) ? 0.0f : 1.0f;
  }
  if (!pairs->splits_mean)
    return;
  to[end] = count > 0 ? sum / count : NAN;
  for (int i = 0; i < end; i += pitch)
    to[i] -= to[end];
}

/* A profile's smoothed slope at any column, and in `bend` the derivative of that. */
SINO_INLINE float sino_center_slope(const SinoCenterTask *task, int profile, float column,
                                    float *bend) {
  const float *steps = task->steps + (size_t)profile * (size_t)task->columns;
  int first = SINO_MAX((int)(column + 0.5f - task->radius), 0),
      end = SINO_MIN((int)(column + 0.5f + task->radius), task->columns - 1);
  float scale = 1 / task->radius, slope = 0, change = 0;
  SINO_ADDING(slope, change)
  for (int i = first; i < end; i++) {
    float t = ((float)i + 0.5f - column) * scale, bump = 1 - t * t;
    slope += steps[i] * bump * bump * bump;
    change += steps[i] * bump * bump * t;
  }
  *bend = 6 * scale * change;
  return slope;
}

/* Sample i is at column radius + i stride. */
SINO_INLINE void sino_center_slopes(const SinoCenterTask *task, int item) {
  float bend = 0, column = task->radius + (float)(item % task->samples) * task->stride;
  task->slopes[item] = sino_center_slope(task, item / task->samples, column, &bend);
}

SINO_INLINE void sino_center_match(const SinoCenterTask *task, int item) {
  int sums = 2 * task->samples - 1, sum = item % sums,
      in_band = sino_center_band_pairs(&task->pairs);
  int first = SINO_MAX(sum - task->samples + 1, 0), end = SINO_MIN(sum + 1, task->samples);
  float product = 0, energy = 0, count = 0;
  for (int pair = 0; pair < task->pairs.bands * in_band; pair++) {
    if ((pair % in_band == task->pairs.angles) != (item >= sums))
      continue;
    const float *one = task->slopes + (size_t)pair * 2 * (size_t)task->samples,
                *other = one + task->samples + sum;
    SINO_ADDING(product, energy, count)
    for (int i = first; i < end; i++) {
      float a = one[i], b = other[-i], both = a * a + b * b;
      product -= both >= 0 ? 2 * a * b : 0;
      energy += both >= 0 ? both : 0;
      count += both >= 0 ? 1.0f : 0.0f;
    }
  }
  const SinoCenterMatch match = {product, energy, count};
  task->matches[item] = match;
}

/* The samples lie evenly about the centre. The stiffness takes only what both profiles share, so
 * noise does not add to it. */
SINO_INLINE void sino_center_fit(const SinoCenterTask *task, int item) {
  int pair = item / task->segments, segment = item % task->segments;
  SinoCenterFit fit = {{0, 0, 0}, 0, 0};
  for (int i = segment * task->samples / task->segments;
       i < (segment + 1) * task->samples / task->segments; i++) {
    float away = ((float)i - 0.5f * (float)(task->samples - 1)) * task->stride, bends[2];
    float a = sino_center_slope(task, 2 * pair, task->center + away, &bends[0]),
          b = sino_center_slope(task, 2 * pair + 1, task->center - away, &bends[1]);
    if (isnan(a + b))
      continue;
    fit.match.product -= 2 * a * b;
    fit.match.energy += a * a + b * b;
    fit.match.count += 1;
    fit.pull += (a + b) * (bends[0] + bends[1]);
    fit.stiffness += 4 * bends[0] * bends[1];
  }
  task->fits[item] = fit;
}

SINO_INLINE void sino_center_item(const SinoCenterTask *task, SinoCenterStage stage, int item) {
  switch (stage) {
  case SINO_CENTER_PROFILES:
    sino_center_profile(task, item);
    break;
  case SINO_CENTER_STEPS:
    sino_center_steps(task, item);
    break;
  case SINO_CENTER_SLOPES:
    sino_center_slopes(task, item);
    break;
  case SINO_CENTER_MATCHES:
    sino_center_match(task, item);
    break;
  case SINO_CENTER_FITS:
    sino_center_fit(task, item);
    break;
  }
}

SINO_END_DECLS
