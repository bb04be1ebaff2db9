#include "formats/hdf5_scans.h"

#include <math.h>

#define ROTATION "/process/acquisition/rotation/"
#define INSTRUMENT "/measurement/instrument"

static bool is_linked(hid_t file, const char *dataset) {
  return H5Lexists(file, dataset, H5P_DEFAULT) > 0;
}

static bool read_references(SinoContents *contents, hid_t file, const char *dataset,
                            SinoFrameKind kind, SinoError *error) {
  if (!sino_hdf5_has(file, dataset))
    return true;
  g_autoptr(SinoStack) stack = sino_hdf5_stack(file, contents->stream.name, dataset, error);
  bool *none = &contents->declares_none[kind];
  if (!stack)
    return false;
  *none = !stack->frames || !stack->rows || !stack->columns;
  /* One blank frame is the format's way to say "none". */
  if (!*none && stack->frames == 1 && !sino_stack_is_blank(stack, 0, none, error))
    return false;
  if (!*none)
    sino_contents_add(contents, g_steal_pointer(&stack), kind, 0);
  return true;
}

static double first_number(hid_t file, const char *dataset) {
  g_autoptr(GArray) numbers = sino_hdf5_numbers(file, "", dataset, NULL);
  return numbers && numbers->len ? g_array_index(numbers, double, 0) : NAN;
}

static void read_angles(SinoContents *contents, hid_t file, const char *named, size_t views) {
  const char *dataset = named ? named : "/exchange/theta";
  double start = first_number(file, ROTATION "rotation_start"),
         step = first_number(file, ROTATION "rotation_step");
  if (named || sino_hdf5_has(file, dataset)) {
    contents->angles_rad =
        sino_hdf5_angles(file, contents->stream.name, dataset, &contents->bad_angles);
  } else if (!isnan(start + step)) {
    contents->angles_rad = sino_even_angles(start * SINO_DEGREE, step * SINO_DEGREE, views);
    dataset = ROTATION "rotation_step";
  }
  if (contents->angles_rad)
    g_strlcpy(contents->stream.ct.angles_from, dataset, SINO_PART_BYTES);
}

/* The camera's own pixel is not the scan's where a lens lies between them. */
static double read_pixel_mm(hid_t file) {
  static const char *const at_sample[] = {
      "detector/actual_pixel_size_x", "detector/x_actual_pixel_size",
      "detection_system/objective/resolution", "objective/resolution", NULL};
  static const char *const of_camera[] = {"detector/pixel_size_x", "detector/x_pixel_size",
                                          "detector/pixel_size", NULL};
  double pixel = sino_hdf5_measure(file, INSTRUMENT, at_sample, SINO_IN_MM);
  if (!isnan(pixel))
    return pixel;
  pixel = sino_hdf5_measure(file, INSTRUMENT, of_camera, SINO_IN_MM);
  double lens = fmax(first_number(file, INSTRUMENT "/detection_system/objective/magnification"),
                     first_number(file, INSTRUMENT "/objective/magnification"));
  return lens > 1e-3 && lens < 1e6 ? pixel / lens : pixel;
}

static void read_instrument(SinoCtStream *ct, hid_t file) {
  static const char *const energies[] = {"monochromator/energy", "source/beam_energy", NULL};
  static const char *const distances[] = {"sample/detector_distance", "detector/distance", NULL};
  ct->scanner.pixel = read_pixel_mm(file);
  ct->energy_kev = sino_hdf5_measure(file, INSTRUMENT, energies, SINO_IN_KEV);
  ct->distance_mm = sino_hdf5_measure(file, INSTRUMENT, distances, SINO_IN_MM);
}

bool sino_dxchange_read(SinoContents *contents, hid_t file, const SinoOptions *settings,
                        SinoError *error) {
  const char *named = settings->at[SINO_SET_DATA_PATH].text,
             *dataset = named ? named : "/exchange/data";
  contents->stream.format = "dxchange";
  contents->angles_place = " in /exchange/theta";
  contents->flats_place = " in /exchange/data_white";
  g_strlcpy(contents->stream.ct.frames_from, dataset, SINO_PART_BYTES);
  if (!read_references(contents, file, "/exchange/data_dark", SINO_FRAME_DARK, error) ||
      !read_references(contents, file, "/exchange/data_white", SINO_FRAME_FLAT, error))
    return false;
  if (!named && contents->frames->len && !is_linked(file, dataset))
    return true;
  SinoStack *views = sino_hdf5_stack(file, contents->stream.name, dataset, error);
  if (!views)
    return false;
  sino_contents_add(contents, views, SINO_FRAME_VIEW, 0);
  read_angles(contents, file, settings->at[SINO_SET_ANGLE_PATH].text, views->frames);
  read_instrument(&contents->stream.ct, file);
  return (views->frames && views->rows && views->columns) ||
         SINO_REFUSE(error, "%s is empty.", views->name);
}
