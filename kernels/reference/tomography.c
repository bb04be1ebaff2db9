#include "reference/tomography.h"
#include "reference/reference.h"

#include <math.h>
#include <stdlib.h>
#include <string.h>

double sino_reference_bilinear(const double *image, int rows, int columns, double row,
                               double column) {
  double sum = 0;
  for (int corner = 0; corner < 4; corner++) {
    int r = (int)floor(row) + (corner >> 1), c = (int)floor(column) + (corner & 1);
    sum +=
        (1 - fabs(row - r)) * (1 - fabs(column - c)) *
        image[SINO_MIN(SINO_MAX(r, 0), rows - 1) * columns + SINO_MIN(SINO_MAX(c, 0), columns - 1)];
  }
  return sum;
}

static double smooth_step(double x) {
  return x <= 0 ? 0 : x >= 1 ? 1 : x * x * (3 - 2 * x);
}

static size_t voxel_count(const SinoReferenceVolume *volume) {
  return (size_t)volume->slices * (size_t)volume->size * (size_t)volume->size;
}

static void index_of(const SinoReferenceVolume *volume, size_t voxel, int at[3]) {
  size_t size = (size_t)volume->size;
  at[0] = (int)(voxel % size), at[1] = (int)(voxel / size % size),
  at[2] = (int)(voxel / size / size);
}

/* A voxel as a view sees it: to the side, ahead of the axis, and up. */
static void seen_from(const SinoReferenceVolume *volume, size_t voxel, double angle_rad,
                      double place[3]) {
  int at[3];
  index_of(volume, voxel, at);
  double x = at[0] - 0.5 * (volume->size - 1), y = 0.5 * (volume->size - 1) - at[1];
  place[0] = x * cos(angle_rad) + y * sin(angle_rad);
  place[1] = y * cos(angle_rad) - x * sin(angle_rad);
  place[2] = at[2] - 0.5 * (volume->slices - 1);
}

/* Gives the filtered value of each row of each view, at three detector widths of columns. */
static double *filter_all(const SinoReferenceScan *scan, int columns,
                          double (*value)(const SinoReferenceScan *, int, int, int, double),
                          double parameter) {
  size_t lines = (size_t)scan->views * (size_t)scan->rows, width = 3 * (size_t)columns;
  double *filtered = malloc(lines * (width + (size_t)columns) * sizeof(double));
  if (!filtered)
    return NULL;
#pragma omp parallel for
  for (size_t line = 0; line < lines; line++) {
    double *row = filtered + lines * width + line * (size_t)columns;
    for (int i = 0; i < columns; i++)
      row[i] = value(scan, (int)line / scan->rows, (int)line % scan->rows, i, parameter);
    for (int i = 0; i < 3 * columns; i++)
      filtered[line * width + (size_t)i] = sino_reference_ramp(row, columns, i - columns);
  }
  return filtered;
}

static double filtered_at(const SinoReferenceScan *scan, const double *filtered, int columns,
                          int view, double row, double column) {
  return sino_reference_bilinear(filtered + (size_t)view * (size_t)scan->rows * 3 * (size_t)columns,
                                 scan->rows, 3 * columns, row, columns + column);
}

static double frame_at(const SinoReferenceScan *scan, int view, int row, double column) {
  size_t line =
      (size_t)SINO_MIN(SINO_MAX(view, 0), scan->views - 1) * (size_t)scan->rows + (size_t)row;
  return sino_reference_bilinear(scan->frames + line * (size_t)scan->columns, 1, scan->columns, 0,
                                 column);
}

static double claim(const SinoReferenceScan *scan, double from_first_rad, double fade_rad) {
  double arc_rad = scan->views * scan->step_rad;
  double into_rad = fmod(from_first_rad + 0.5 * scan->step_rad, 2 * M_PI);
  return arc_rad > 1.999 * M_PI ? 1 : smooth_step(fmin(into_rad, arc_rad - into_rad) / fade_rad);
}

static double weighted_ray(const SinoReferenceScan *scan, int view, int row, int column,
                           double fade_rad) {
  double across = (column - scan->center) / scan->radius,
         up = (row - scan->center_row) / scan->radius;
  double own = claim(scan, view * scan->step_rad, fade_rad);
  double twin = claim(scan, view * scan->step_rad + M_PI - 2 * atan(across), fade_rad);
  return own / (own + twin) * frame_at(scan, view, row, column) /
         sqrt(1 + across * across + up * up);
}

bool sino_reference_feldkamp(const SinoReferenceScan *scan, double fade_rad,
                             SinoReferenceVolume *volume) {
  double *filtered = filter_all(scan, scan->columns, weighted_ray, fade_rad);
  if (!filtered)
    return false;
#pragma omp parallel for
  for (size_t voxel = 0; voxel < voxel_count(volume); voxel++) {
    double sum = 0, place[3];
    for (int view = 0; view < scan->views; view++) {
      seen_from(volume, voxel, scan->first_rad + view * scan->step_rad, place);
      double zoom = 1 / (1 + place[1] / scan->radius);
      sum += zoom * zoom *
             filtered_at(scan, filtered, scan->columns, view, scan->center_row + zoom * place[2],
                         scan->center + zoom * place[0]);
    }
    volume->values[voxel] = sum * scan->step_rad;
  }
  free(filtered);
  return true;
}

/* The ray of a wedge that passes `column - half` from the axis. */
static double wedge_ray(const SinoReferenceScan *scan, int wedge, int row, int column,
                        double half) {
  double fan_rad = asin((column - half) / scan->radius), view = wedge + fan_rad / scan->step_rad;
  double at = scan->center + scan->radius * tan(fan_rad), part = view - floor(view);
  double value = (1 - part) * frame_at(scan, (int)floor(view), row, at) +
                 part * frame_at(scan, (int)floor(view) + 1, row, at);
  return value * cos(atan((row - scan->center_row) * cos(fan_rad) / scan->radius));
}

bool sino_reference_helix(const SinoReferenceScan *scan, SinoReferenceVolume *volume) {
  int half = (int)(scan->radius * sin(atan(scan->center / scan->radius)));
  int directions = (int)lround(M_PI / scan->step_rad);
  double *filtered = filter_all(scan, 2 * half + 1, wedge_ray, half);
  if (!filtered)
    return false;
#pragma omp parallel for
  for (size_t voxel = 0; voxel < voxel_count(volume); voxel++) {
    volume->values[voxel] = 0;
    for (int direction = 0; direction < directions; direction++) {
      double sum = 0, weights = 1e-300, place[3];
      for (int wedge = direction; wedge < scan->views; wedge += directions) {
        seen_from(volume, voxel, scan->first_rad + wedge * scan->step_rad, place);
        double fan_rad = asin(place[0] / scan->radius);
        double rise = place[2] - scan->first_z - scan->feed * (wedge * scan->step_rad + fan_rad);
        double row = scan->center_row +
                     rise * scan->radius / cos(fan_rad) / (scan->radius * cos(fan_rad) + place[1]);
        double weight = smooth_step((1 - fabs(2 * row + 1 - scan->rows) / scan->rows) / 0.4);
        sum += weight * filtered_at(scan, filtered, 2 * half + 1, wedge, row, half + place[0]);
        weights += weight;
      }
      volume->values[voxel] += scan->step_rad * sum / weights;
    }
  }
  free(filtered);
  return true;
}

static double trilinear(const SinoReferenceVolume *volume, const double at[3]) {
  double sum = 0;
  for (int corner = 0; corner < 8; corner++) {
    int index[3];
    double weight = 1;
    for (int i = 0; i < 3; i++) {
      index[i] = (int)floor(at[i]) + (corner >> i & 1);
      weight *= 1 - fabs(at[i] - index[i]);
    }
    int slice = SINO_MIN(SINO_MAX(index[2], 0), volume->slices - 1);
    if (SINO_MIN(index[0], index[1]) >= 0 && SINO_MAX(index[0], index[1]) < volume->size)
      sum += weight * volume->values[(slice * volume->size + index[1]) * volume->size + index[0]];
  }
  return sum;
}

static double determinant(const double a[3], const double b[3], const double c[3]) {
  double sum = 0;
  for (int i = 0; i < 3; i++)
    sum += a[i] * (b[(i + 1) % 3] * c[(i + 2) % 3] - b[(i + 2) % 3] * c[(i + 1) % 3]);
  return sum;
}

/* Solves source + t ray = first pixel + column across + row down, by Cramer's rule. */
double sino_reference_shadow(const double pose[4][3], const double point[3], double *row,
                             double *column) {
  double ray[3], gap[3];
  for (int i = 0; i < 3; i++)
    ray[i] = point[i] - pose[0][i], gap[i] = pose[1][i] - pose[0][i];
  double whole = determinant(ray, pose[2], pose[3]);
  *column = -determinant(ray, gap, pose[3]) / whole;
  *row = -determinant(ray, pose[2], gap) / whole;
  return determinant(gap, pose[2], pose[3]) / whole;
}

double sino_reference_joseph(const SinoReferenceVolume *volume, const double point[3],
                             const double direction[3], double *length) {
  int axis = 0;
  for (int i = 1; i < 3; i++)
    axis = fabs(direction[i]) > fabs(direction[axis]) ? i : axis;
  double step = hypot(hypot(direction[0], direction[1]), direction[2]) / fabs(direction[axis]);
  double sum = 0;
  *length = 0;
  for (int plane = 0; plane < (axis == 2 ? volume->slices : volume->size); plane++) {
    double at[3];
    for (int i = 0; i < 3; i++)
      at[i] = point[i] + (plane - point[axis]) * direction[i] / direction[axis];
    sum += step * trilinear(volume, at);
    *length += fmin(at[0], at[1]) >= -1 && fmax(at[0], at[1]) <= volume->size ? step : 0;
  }
  return sum;
}

static void add_divergence(SinoReferenceVolume *volume, double (*dual)[3], double weight) {
  const size_t size = (size_t)volume->size, strides[] = {1, size, size * size};
  for (size_t voxel = 0; voxel < voxel_count(volume); voxel++)
    for (int i = 0; i < 3; i++)
      if (dual[voxel][i] != 0) {
        volume->values[voxel] += weight * dual[voxel][i];
        volume->values[voxel + strides[i]] -= weight * dual[voxel][i];
      }
}

static void climb_dual(const SinoReferenceVolume *smooth, double (*dual)[3], double rate) {
  const size_t size = (size_t)smooth->size, strides[] = {1, size, size * size};
  for (size_t voxel = 0; voxel < voxel_count(smooth); voxel++) {
    int at[3];
    double *to = dual[voxel];
    index_of(smooth, voxel, at);
    for (int i = 0; i < 3; i++)
      to[i] = at[i] + 1 < (i == 2 ? smooth->slices : smooth->size)
                  ? to[i] + rate * (smooth->values[voxel + strides[i]] - smooth->values[voxel])
                  : 0;
    double norm = fmax(hypot(hypot(to[0], to[1]), to[2]), 1);
    for (int i = 0; i < 3; i++)
      to[i] /= norm;
  }
}

void sino_reference_denoise(SinoReferenceVolume *volume, double (*dual)[3], double weight,
                            double rate, int steps) {
  size_t count = voxel_count(volume);
  SinoReferenceVolume smooth = {volume->size, volume->slices, malloc(count * sizeof(double))};
  for (int step = 0; smooth.values && step < steps; step++) {
    memcpy(smooth.values, volume->values, count * sizeof(double));
    add_divergence(&smooth, dual, weight);
    climb_dual(&smooth, dual, rate / weight);
  }
  free(smooth.values);
  add_divergence(volume, dual, weight);
  for (size_t voxel = 0; voxel < count; voxel++)
    volume->values[voxel] = fmax(volume->values[voxel], 0);
}
