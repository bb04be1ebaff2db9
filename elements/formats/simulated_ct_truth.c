#include "formats/simulated.h"

#include <math.h>

static const char *const BEAMS[] = {"parallel", "cone", "helical"};

static void add_triple(JsonObject *object, const char *name, double a, double b, double c) {
  JsonArray *array = sino_json_array(object, name);
  json_array_add_double_element(array, a);
  json_array_add_double_element(array, b);
  json_array_add_double_element(array, c);
}

static JsonObject *add_object(JsonArray *array) {
  JsonObject *object = json_object_new();
  json_array_add_object_element(array, object);
  return object;
}

/* Adds each number to the geometry, and to the options unless vectors stand for them all. */
static void add_geometry(JsonObject *truth, const SinoScanner *scanner, bool has_size,
                         const char *vectors) {
  double pitch = 2 * SINO_PI * scanner->feed_per_rad / (scanner->rows * sino_axis_pixel(scanner));
  const struct {
    const char *option, *name;
    double value;
  } numbers[] = {{"source-axis", "source_axis_mm", scanner->source_axis},
                 {"source-detector", "source_detector_mm", scanner->source_detector},
                 {"pixel", "pixel_mm", has_size ? scanner->pixel : NAN},
                 {"pitch", "pitch", scanner->kind == SINO_BEAM_HELICAL ? pitch : NAN},
                 {"tilt", "tilt_deg", scanner->tilt_rad * 180 / SINO_PI},
                 {"center-row", "center_row", scanner->center_row},
                 {"center", "center", scanner->center}};
  JsonObject *geometry = sino_json_object(truth, "geometry");
  JsonArray *options = sino_json_array(truth, "options");
  sino_json_text(geometry, "beam", BEAMS[scanner->kind]);
  json_array_add_string_element(options, "--geometry");
  json_array_add_string_element(options, BEAMS[scanner->kind]);
  if (vectors) {
    g_autofree char *printable = sino_printable(vectors);
    json_array_add_string_element(options, "--vectors");
    json_array_add_string_element(options, printable);
  }
  for (size_t i = 0; i < G_N_ELEMENTS(numbers); i++) {
    sino_json_number(geometry, numbers[i].name, numbers[i].value);
    if (vectors || isnan(numbers[i].value))
      continue;
    char text[G_ASCII_DTOSTR_BUF_SIZE];
    g_autofree char *flag = g_strconcat("--", numbers[i].option, NULL);
    json_array_add_string_element(options, flag);
    json_array_add_string_element(options,
                                  g_ascii_formatd(text, sizeof text, "%.12g", numbers[i].value));
  }
}

static void add_ellipsoids(JsonArray *array, const SinoPhantom *phantom) {
  for (const SinoEllipsoid *part = phantom->parts; part < phantom->parts + phantom->count; part++) {
    JsonObject *object = add_object(array);
    add_triple(object, "middle", part->middle.x, part->middle.y, part->middle.z);
    add_triple(object, "half_axes", part->half_axes.x, part->half_axes.y, part->half_axes.z);
    sino_json_number(object, "turn_deg", part->turn_rad * 180 / SINO_PI);
    sino_json_number(object, "density", part->density);
  }
}

static void add_defects(JsonArray *array, const SinoPhantomScan *scan) {
  const SinoGrid *grid = &scan->grid;
  for (size_t i = 1; scan->is_solid && i < scan->phantom.count; i++) {
    const SinoEllipsoid *ball = &scan->phantom.parts[i];
    bool changes = scan->defects.has_change && i + 1 == scan->phantom.count;
    double middle = 0.5 * (grid->size - 1);
    JsonObject *object = add_object(array);
    sino_json_text(object, "type", changes ? "change" : ball->density < 0 ? "void" : "inclusion");
    add_triple(object, "voxel", (ball->middle.z - grid->first_z) / grid->voxel,
               middle - ball->middle.y / grid->voxel, middle + ball->middle.x / grid->voxel);
    sino_json_number(object, "diameter_voxels", 2 * ball->half_axes.x / grid->voxel);
    if (changes) {
      sino_json_count(object, "first_view", scan->defects.change_view);
      sino_json_count(object, "growth_views", scan->defects.growth_views);
    }
  }
}

static void add_dead_pixels(JsonArray *array, const SinoDetector *detector, size_t columns) {
  for (size_t i = 0; i < detector->dead_pixels; i++) {
    size_t pixel = sino_detector_dead_pixel(detector, i);
    JsonArray *place = json_array_new();
    json_array_add_int_element(place, (gint64)(pixel / columns));
    json_array_add_int_element(place, (gint64)(pixel % columns));
    json_array_add_array_element(array, place);
  }
}

JsonObject *sino_scan_truth(const SinoPhantomScan *scan, bool has_size, const char *volume,
                            const char *vectors) {
  JsonObject *truth = json_object_new();
  g_autofree char *base = g_path_get_basename(volume);
  sino_json_text(truth, "type", "phantom");
  sino_json_number(truth, "center", scan->scanner.center);
  sino_json_text(truth, "volume", base);
  sino_json_count(truth, "seed", scan->detector.seed);
  sino_json_text(truth, "unit", has_size ? "mm" : "pixel");
  add_geometry(truth, &scan->scanner, has_size, vectors);
  JsonObject *grid = sino_json_object(truth, "grid");
  sino_json_count(grid, "size", (uint64_t)scan->grid.size);
  sino_json_count(grid, "slices", (uint64_t)scan->grid.slices);
  sino_json_number(grid, "voxel", scan->grid.voxel);
  sino_json_number(grid, "first_z", scan->grid.first_z);
  add_defects(sino_json_array(truth, "defects"), scan);
  add_dead_pixels(sino_json_array(truth, "dead_pixels"), &scan->detector,
                  (size_t)scan->scanner.columns);
  add_ellipsoids(sino_json_array(truth, "ellipsoids"), &scan->phantom);
  return truth;
}
