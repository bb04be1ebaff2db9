#include "simulate/phantom.h"

#include <math.h>

/* x and y are in units of the radius, and z of the half height. */
static const SinoEllipsoid FEATURES[] = {
    {{0, 0, 0}, {0.86, 0.72, 3}, 0.2, 1},
    {{0.02, -0.01, 0}, {0.78, 0.64, 3}, 0.2, -0.4},
    {{-0.36, 0.12, 0.1}, {0.14, 0.3, 0.9}, -0.4, 0.5},
    {{0.34, 0.3, -0.2}, {0.2, 0.1, 0.7}, 0.5, -0.6},
    {{0.3, -0.26, 0.2}, {0.12, 0.12, 0.6}, 0, 0.25},
    {{-0.16, -0.42, 0}, {0.05, 0.05, 0.5}, 0, 1},
    {{-0.03, -0.42, 0}, {0.03, 0.03, 0.4}, 0, 1},
    {{0.06, -0.42, 0}, {0.015, 0.015, 0.3}, 0, 1},
};

static const SinoEllipsoid SOLID = {{0.03, -0.02, 0}, {0.82, 0.7, 3}, 0.2, 1};

static SinoPhantom sized(const SinoEllipsoid *parts, size_t count, double radius,
                         double half_height) {
  SinoPhantom phantom = {.count = count};
  for (size_t i = 0; i < count; i++) {
    SinoVector middle = parts[i].middle, half = parts[i].half_axes;
    phantom.parts[i] =
        (SinoEllipsoid){{middle.x * radius, middle.y * radius, middle.z * half_height},
                        {half.x * radius, half.y * radius, half.z * half_height},
                        parts[i].turn_rad,
                        parts[i].density / radius};
  }
  return phantom;
}

SinoPhantom sino_phantom_features(double radius, double half_height) {
  return sized(FEATURES, SINO_COUNT(FEATURES), radius, half_height);
}

SinoPhantom sino_phantom_solid(double radius, double half_height) {
  return sized(&SOLID, 1, radius, half_height);
}

/* A step, in the coordinates that make a part the unit ball. */
static SinoVector step_in(const SinoEllipsoid *part, SinoVector step) {
  double c = cos(part->turn_rad), s = sin(part->turn_rad);
  return (SinoVector){(step.x * c + step.y * s) / part->half_axes.x,
                      (step.y * c - step.x * s) / part->half_axes.y, step.z / part->half_axes.z};
}

static SinoVector point_in(const SinoEllipsoid *part, SinoVector point) {
  return step_in(part, sino_along(point, -1, part->middle));
}

static SinoPose pose_in(const SinoEllipsoid *part, const SinoPose *pose, bool is_parallel) {
  return (SinoPose){(is_parallel ? step_in : point_in)(part, pose->source),
                    point_in(part, pose->corner), step_in(part, pose->across),
                    step_in(part, pose->down)};
}

double sino_phantom_value(const SinoPhantom *phantom, SinoVector point) {
  double sum = 0;
  for (const SinoEllipsoid *part = phantom->parts; part < phantom->parts + phantom->count; part++) {
    SinoVector inside = point_in(part, point);
    sum += sino_dot(inside, inside) < 1 ? part->density : 0;
  }
  return sum;
}

typedef struct {
  SinoVector pixel, direction;
} Ray;

static inline Ray ray_at(const SinoPose *pose, bool is_parallel, double row, double column) {
  SinoVector pixel = sino_along(sino_along(pose->corner, row, pose->down), column, pose->across);
  return (Ray){pixel, is_parallel ? pose->source : sino_along(pixel, -1, pose->source)};
}

/* The length of a pixel's ray within a part, which sees the pose as `seen`. */
static inline double chord(const SinoPose *pose, const SinoPose *seen, bool is_parallel, double row,
                           double column) {
  Ray ray = ray_at(seen, is_parallel, row, column);
  SinoVector moment = sino_cross(ray.pixel, ray.direction);
  double speed = sino_dot(ray.direction, ray.direction), inside = speed - sino_dot(moment, moment);
  if (inside <= 0)
    return 0;
  SinoVector direction = ray_at(pose, is_parallel, row, column).direction;
  return 2 * sqrt(inside * sino_dot(direction, direction)) / speed;
}

double sino_phantom_integral(const SinoPhantom *phantom, const SinoPose *pose, bool is_parallel,
                             double row, double column) {
  double sum = 0;
  for (const SinoEllipsoid *part = phantom->parts; part < phantom->parts + phantom->count; part++) {
    SinoPose seen = pose_in(part, pose, is_parallel);
    sum += part->density * chord(pose, &seen, is_parallel, row, column);
  }
  return sum;
}

/* The first and last row and column that a part's shadow may touch. */
typedef struct {
  int first[2], last[2];
} Shadow;

/* The shadow of the cube about the unit ball, unless that reaches behind the source. */
static Shadow shadow_of(const SinoPose *seen, bool is_parallel, int rows, int columns) {
  const SinoProjection projection = sino_projection(seen, is_parallel);
  const int sides[] = {rows, columns};
  Shadow shadow = {{rows, columns}, {-1, -1}};
  for (int i = 0; i < 8; i++) {
    SinoVector corner = {i & 1 ? 1 : -1, i & 2 ? 1 : -1, i & 4 ? 1 : -1};
    double at[2];
    if (!(sino_project(&projection, corner, &at[0], &at[1]) > 0))
      return (Shadow){{0, 0}, {rows - 1, columns - 1}};
    for (int k = 0; k < 2; k++) {
      shadow.first[k] = (int)fmax(fmin(at[k], shadow.first[k]), 0);
      shadow.last[k] = (int)fmin(fmax(ceil(at[k]), shadow.last[k]), sides[k] - 1);
    }
  }
  return shadow;
}

void sino_phantom_project(const SinoPhantom *phantom, const SinoPose *pose, bool is_parallel,
                          int rows, int columns, float *integrals) {
  SinoPose seen[SINO_PHANTOM_MAX_PARTS];
  Shadow shadows[SINO_PHANTOM_MAX_PARTS];
  for (size_t i = 0; i < phantom->count; i++) {
    seen[i] = pose_in(&phantom->parts[i], pose, is_parallel);
    shadows[i] = shadow_of(&seen[i], is_parallel, rows, columns);
  }
#pragma omp parallel for schedule(static, 1) if (rows * columns >= SINO_PIXELS_FOR_THREADS)
  for (int row = 0; row < rows; row++) {
    float *line = integrals + (size_t)row * (size_t)columns;
    memset(line, 0, (size_t)columns * sizeof *line);
    for (size_t i = 0; i < phantom->count; i++)
      if (row >= shadows[i].first[0] && row <= shadows[i].last[0])
        for (int column = shadows[i].first[1]; column <= shadows[i].last[1]; column++)
          line[column] +=
              (float)(phantom->parts[i].density * chord(pose, &seen[i], is_parallel, row, column));
  }
}

void sino_phantom_slice(const SinoPhantom *phantom, const SinoGrid *grid, int slice,
                        float *values) {
  size_t size = (size_t)grid->size;
  memset(values, 0, size * size * sizeof *values);
  for (const SinoEllipsoid *part = phantom->parts; part < phantom->parts + phantom->count; part++) {
    SinoVector first = point_in(part, sino_voxel_place(grid, slice, -0.25, -0.25)),
               across = step_in(part, (SinoVector){0.5 * grid->voxel, 0, 0}),
               down = step_in(part, (SinoVector){0, -0.5 * grid->voxel, 0});
    if (fabs(first.z) >= 1)
      continue;
#pragma omp parallel for schedule(static, 2)
    for (size_t i = 0; i < 2 * size; i++)
      for (size_t j = 0; j < 2 * size; j++) {
        SinoVector point = sino_along(sino_along(first, (double)i, down), (double)j, across);
        if (sino_dot(point, point) < 1)
          values[i / 2 * size + j / 2] += (float)(0.25 * part->density);
      }
  }
}
