#include "simulate/phantom_scan.h"
#include "device/random.h"

enum { PLACEMENT_TRIES = 10000 };

static SinoGrid default_grid(const SinoPhantomScan *scan) {
  const SinoScanner *scanner = &scan->scanner;
  double low = INFINITY, high = -INFINITY, voxel = sino_axis_pixel(scanner);
  for (size_t i = 0; i < scan->views; i++) {
    SinoPose pose = sino_pose(scanner, sino_sampling_whole(scanner), &scan->shots[i]);
    double z = scanner->kind == SINO_BEAM_PARALLEL ? 0 : pose.source.z;
    low = fmin(low, z), high = fmax(high, z);
  }
  double middle_z = (low + high) / 2 + (0.5 * (scanner->rows - 1) - scanner->center_row) * voxel;
  int slices = scanner->kind == SINO_BEAM_HELICAL
                   ? (int)fmin(fmax(round((high - low) / voxel), 1), 1e9)
                   : scanner->rows;
  return (SinoGrid){scanner->columns, slices, voxel, middle_z - 0.5 * (slices - 1) * voxel};
}

/* A full turn sees as far as the detector's wider side. */
static double seen_radius(const SinoPhantomScan *scan) {
  double low = INFINITY, high = -INFINITY, narrow = 0, wide = 0;
  for (size_t i = 0; i < scan->views; i++)
    low = fmin(low, scan->shots[i].angle_rad), high = fmax(high, scan->shots[i].angle_rad);
  sino_reach(&scan->scanner, sino_sampling_whole(&scan->scanner), &narrow, &wide);
  bool is_full = (high - low) * (1 + 3 / (double)scan->views) >= 2 * SINO_PI;
  double voxel = scan->grid.voxel;
  return fmax(fmin(is_full ? wide : narrow, 0.5 * scan->grid.size * voxel), voxel);
}

static bool is_clear(const SinoPhantom *phantom, SinoVector middle, double radius, double voxel) {
  for (size_t i = 1; i < phantom->count; i++) {
    SinoVector apart = sino_along(middle, -1, phantom->parts[i].middle);
    if (sqrt(sino_dot(apart, apart)) < 1.5 * (radius + phantom->parts[i].half_axes.x) + 3 * voxel)
      return false;
  }
  return true;
}

/* Keeps it well inside the solid, and away from the top and bottom, which a cone sees poorly. */
static bool add_ball(SinoPhantomScan *scan, double diameter, double contrast) {
  SinoPhantom *phantom = &scan->phantom;
  double voxel = scan->grid.voxel, radius = 0.5 * diameter * voxel,
         reach = 0.8 * phantom->parts[0].half_axes.y - radius,
         rise = fmax(0.3 * scan->grid.slices * voxel - radius, 0);
  uint64_t seed = sino_random_bits(~scan->detector.seed, phantom->count);
  for (uint64_t i = 0; i < PLACEMENT_TRIES && reach > 0 && phantom->count < SINO_PHANTOM_MAX_PARTS;
       i++) {
    double away = reach * sqrt(sino_random_uniform(seed, 3 * i)),
           turn_rad = 2 * SINO_PI * sino_random_uniform(seed, 3 * i + 1);
    SinoVector middle = {away * cos(turn_rad), away * sin(turn_rad),
                         rise * (2 * sino_random_uniform(seed, 3 * i + 2) - 1)};
    if (is_clear(phantom, middle, radius, voxel)) {
      phantom->parts[phantom->count++] = (SinoEllipsoid){
          middle, {radius, radius, radius}, 0, contrast * phantom->parts[0].density};
      return true;
    }
  }
  return false;
}

static bool add_balls(SinoPhantomScan *scan, size_t count, double contrast) {
  const SinoDefects *defects = &scan->defects;
  double step = (defects->largest - defects->smallest) / fmax((double)count - 1, 1);
  for (size_t i = 0; i < count; i++)
    if (!add_ball(scan, defects->largest - (double)i * step, contrast))
      return false;
  return true;
}

bool sino_phantom_scan_build(SinoPhantomScan *scan, SinoError *error) {
  const SinoDefects *defects = &scan->defects;
  const SinoGrid grid = scan->grid = default_grid(scan);
  double radius = scan->fill * seen_radius(scan), half_height = 0.5 * grid.slices * grid.voxel;
  if (scan->scanner.kind != SINO_BEAM_PARALLEL && radius > scan->scanner.source_axis)
    return SINO_REFUSE(error, "the phantom would reach the source. Lower --fill.");
  scan->phantom = scan->is_solid ? sino_phantom_solid(radius, fmax(half_height, radius))
                                 : sino_phantom_features(radius, half_height);
  if (!add_balls(scan, defects->voids, -1) || !add_balls(scan, defects->inclusions, 1) ||
      !add_balls(scan, defects->has_change, -1))
    return SINO_REFUSE(error, "the part has no room for these defects. Ask for fewer, lower "
                              "--defect-size, or raise --columns or --rows.");
  for (size_t i = 0; i < scan->phantom.count; i++)
    scan->phantom.parts[i].middle.z += grid.first_z + half_height - grid.voxel / 2;
  return true;
}

SinoPhantom sino_phantom_scan_state(const SinoPhantomScan *scan, size_t view) {
  const SinoDefects *defects = &scan->defects;
  SinoPhantom phantom = scan->phantom;
  if (!defects->has_change)
    return phantom;
  double growth = ((double)view + 1 - (double)defects->change_view) / (double)defects->growth_views;
  SinoVector *half_axes = &phantom.parts[phantom.count - 1].half_axes;
  *half_axes = sino_scaled(fmin(growth, 1), *half_axes);
  phantom.count -= growth <= 0;
  return phantom;
}
