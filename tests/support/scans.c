#include "support/scans.h"

Scan scan_phantom(SinoBeamKind kind, int rows, int views, double arc_deg, double pitch) {
  const double radius = 100, first_rad = 0.3, step_rad = arc_deg * SINO_PI / 180 / views;
  bool is_parallel = kind == SINO_BEAM_PARALLEL;
  SinoScanner scanner = {.kind = kind,
                         .rows = rows,
                         .columns = SCAN_COLUMNS,
                         .pixel = is_parallel ? 1 : 2,
                         .source_axis = radius,
                         .source_detector = 2 * radius,
                         .center = 23.8,
                         .center_row = 0.5 * (rows - 1),
                         .feed_per_rad = pitch * rows / (2 * SINO_PI),
                         .level_angle_rad = first_rad + 0.5 * views * step_rad};
  size_t pixels = (size_t)rows * SCAN_COLUMNS, count = (size_t)views;
  SinoShot *shots = host_array(count, sizeof *shots);
  SinoHalf *halves = host_array(count * pixels, sizeof *halves);
  double *frames = host_array(count * pixels, sizeof *frames);
  float *frame = host_array(pixels, sizeof *frame);
  const SinoHalf **pointers = host_array(count, sizeof *pointers);
  Scan scan = {sino_phantom_features(22, SINO_MAX(rows, 8)),
               {scanner, sino_sampling_whole(&scanner), count, shots, pointers, NULL, 1},
               {views, rows, SCAN_COLUMNS, first_rad, step_rad, scanner.center, scanner.center_row,
                is_parallel ? INFINITY : radius,
                scanner.feed_per_rad * (first_rad - scanner.level_angle_rad), scanner.feed_per_rad,
                frames}};
  for (size_t view = 0; view < count; view++) {
    shots[view].angle_rad = first_rad + (double)view * step_rad;
    SinoPose pose = sino_pose(&scanner, scan.views.sampling, &shots[view]);
    sino_phantom_project(&scan.phantom, &pose, is_parallel, rows, SCAN_COLUMNS, frame);
    for (size_t i = 0; i < pixels; i++) {
      frames[view * pixels + i] = frame[i];
      halves[view * pixels + i] = sino_half_from_float(frame[i]);
    }
  }
  const SinoHalf *first = to_device(halves, count * pixels, sizeof *halves);
  for (size_t view = 0; view < count; view++)
    pointers[view] = first + view * pixels;
  return scan;
}

SinoGrid grid_of(int size, int slices) {
  return (SinoGrid){size, slices, 1, -0.5 * (slices - 1)};
}

SinoReferenceVolume reference_volume(const SinoGrid *grid) {
  size_t voxels = (size_t)grid->slices * (size_t)grid->size * (size_t)grid->size;
  return (SinoReferenceVolume){grid->size, grid->slices, host_array(voxels, sizeof(double))};
}

void assert_close_in_norm(const char *name, const float *values, const double *wanted, size_t count,
                          double limit) {
  double errors = 0, squares = 0;
  for (size_t i = 0; i < count; i++) {
    errors += (values[i] - wanted[i]) * (values[i] - wanted[i]);
    squares += wanted[i] * wanted[i];
  }
  print_message("%s: %.4f%% apart\n", name, 100 * sqrt(errors / squares));
  assert_near(sqrt(errors / squares), 0, limit);
}
