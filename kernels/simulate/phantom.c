#include "simulate/phantom.h"
#include "device/random.h"

/* x and y are in units of the field's radius, and z of the detector's half height. */
typedef struct {
  double x, y, z, half_x, half_y, half_z, turn_rad, density;
} Ellipsoid;

static const Ellipsoid PARTS[] = {
    {0, 0, 0, 0.86, 0.72, 3, 0.2, 1},
    {0.02, -0.01, 0, 0.78, 0.64, 3, 0.2, -0.4},
    {-0.36, 0.12, 0.1, 0.14, 0.3, 0.9, -0.4, 0.5},
    {0.34, 0.3, -0.2, 0.2, 0.1, 0.7, 0.5, -0.6},
    {0.3, -0.26, 0.2, 0.12, 0.12, 0.6, 0, 0.25},
    {-0.16, -0.42, 0, 0.05, 0.05, 0.5, 0, 1},
    {-0.03, -0.42, 0, 0.03, 0.03, 0.4, 0, 1},
    {0.06, -0.42, 0, 0.015, 0.015, 0.3, 0, 1},
};

static double field_radius(const SinoPhantomScene *scene) {
  return fmax(fmin(scene->center, scene->columns - 1 - scene->center), 1);
}

/* The square of the size of a part's cross-section in a row, as a share of its largest. */
static double section(const SinoPhantomScene *scene, const Ellipsoid *part, int row) {
  double z = (2.0 * row + 1) / scene->rows - 1;
  return 1 - pow((z - part->z) / part->half_z, 2);
}

void sino_phantom_slice(const SinoPhantomScene *scene, int row, float *slice) {
  size_t size = (size_t)scene->columns;
  double radius = field_radius(scene), middle = 0.5 * (double)size;
  memset(slice, 0, size * size * sizeof *slice);
  for (const Ellipsoid *part = PARTS; part < PARTS + SINO_COUNT(PARTS); part++) {
    double c = cos(part->turn_rad), s = sin(part->turn_rad), inside = section(scene, part, row);
#pragma omp parallel for schedule(static, 2)
    for (size_t i = 0; i < 2 * size; i++)
      for (size_t j = 0; j < 2 * size; j++) {
        double x = (0.5 * (double)j + 0.25 - middle) / radius - part->x;
        double y = (middle - 0.5 * (double)i - 0.25) / radius - part->y;
        double along = (x * c + y * s) / part->half_x, across = (y * c - x * s) / part->half_y;
        if (along * along + across * across < inside)
          slice[i / 2 * size + j / 2] += (float)(0.25 * part->density / radius);
      }
  }
}

/* A part's shadow in one row of one view, in units of the field's radius. */
typedef struct {
  double middle, half_width_squared, depth;
} Shadow;

static void cast_shadows(const SinoPhantomScene *scene, double angle_rad, int row,
                         Shadow *shadows) {
  for (size_t i = 0; i < SINO_COUNT(PARTS); i++) {
    const Ellipsoid *part = &PARTS[i];
    double squared = pow(part->half_x * cos(angle_rad - part->turn_rad), 2) +
                     pow(part->half_y * sin(angle_rad - part->turn_rad), 2);
    shadows[i] = (Shadow){part->x * cos(angle_rad) + part->y * sin(angle_rad),
                          squared * section(scene, part, row),
                          2 * part->density * part->half_x * part->half_y / squared};
  }
}

static double integral(const SinoPhantomScene *scene, const Shadow *shadows, double column) {
  double s = (column - scene->center) / field_radius(scene), sum = 0;
  for (size_t i = 0; i < SINO_COUNT(PARTS); i++) {
    double inside = shadows[i].half_width_squared - pow(s - shadows[i].middle, 2);
    sum += inside > 0 ? shadows[i].depth * sqrt(inside) : 0;
  }
  return sum;
}

double sino_phantom_integral(const SinoPhantomScene *scene, double angle_rad, int row,
                             double column) {
  Shadow shadows[SINO_COUNT(PARTS)];
  cast_shadows(scene, angle_rad, row, shadows);
  return integral(scene, shadows, column);
}

void sino_phantom_frame(const SinoPhantomScene *scene, SinoFrameKind kind, double angle_rad,
                        uint64_t number, uint16_t *counts) {
  uint64_t pixels = (uint64_t)scene->rows * (uint64_t)scene->columns;
#pragma omp parallel for
  for (int row = 0; row < scene->rows; row++) {
    Shadow shadows[SINO_COUNT(PARTS)];
    cast_shadows(scene, angle_rad, row, shadows);
    for (int column = 0; column < scene->columns; column++) {
      uint64_t pixel = (uint64_t)row * (uint64_t)scene->columns + (uint64_t)column;
      double gain = 0.9 + 0.2 * sino_random_uniform(scene->seed, pixel);
      double offset = 90 + floor(20 * sino_random_uniform(scene->seed, pixels + pixel));
      double light = kind == SINO_FRAME_DARK ? 0 : scene->photons;
      if (kind == SINO_FRAME_VIEW)
        light *= exp(-integral(scene, shadows, column));
      if (scene->noisy) /* Poisson, as its Gaussian limit */
        light += sqrt(light) * sino_random_gaussian(scene->seed, (number + 2) * pixels + pixel);
      counts[pixel] = (uint16_t)fmin(round(offset + gain * fmax(light, 0)), UINT16_MAX);
    }
  }
}
