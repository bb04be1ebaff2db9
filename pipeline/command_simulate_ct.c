#include "arguments.h"
#include "simulate.h"

#include "device/random.h"
#include "formats/acquisition.h"
#include "formats/simulated.h"
#include "formats/text.h"

#define DEGREE (SINO_PI / 180)

enum {
  OUT,
  OVERWRITE,
  SEED,
  FRAME_RATE,
  COLUMNS,
  ROWS,
  GEOMETRY,
  VECTORS,
  PITCH,
  SOURCE_AXIS,
  SOURCE_DETECTOR,
  PIXEL,
  TILT,
  CENTER,
  CENTER_ROW,
  SHUFFLE,
  LOST,
  ANGLES,
  VIEWS,
  ANGLE_START,
  ANGLE_STEP,
  ARC,
  PHOTONS,
  NOISELESS,
  RINGS,
  DEAD_PIXELS,
  ZINGERS,
  FILL,
  VOIDS,
  INCLUSIONS,
  DEFECT_SIZE,
  CHANGE_AT,
  CHANGE_OVER,
  OPTIONS
};

static const SinoOptionSpec SPECS[OPTIONS] = {
    [OUT] = {"out", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
             "The scan. The truth goes to FILE.truth.json and FILE.truth.tif"},
    [OVERWRITE] = {"overwrite", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                   "Replace files that exist"},
    [SEED] = {"seed", 1, SINO_OPTION_INTEGER, "N", "1", 0, 1e15,
              "Picks the noise, the faults and the defects' places"},
    [FRAME_RATE] = {"frame-rate", 1, SINO_OPTION_NUMBER, "HZ", NULL, 1e-3, 1e7,
                    "Views a second, to sino://HOST:PORT (default: as fast as they are taken)"},
    [COLUMNS] = {"columns", 1, SINO_OPTION_INTEGER, "N", "384", 8, 16384, "Detector columns"},
    [ROWS] = {"rows", 1, SINO_OPTION_INTEGER, "N", "32", 1, 16384, "Detector rows"},
    [GEOMETRY] = {"geometry", 1, SINO_OPTION_CHOICE, "parallel|cone|helical", NULL, 0, 0,
                  "The beam (default: what other options imply)"},
    [VECTORS] = {"vectors", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                 "Twelve numbers for each view: source, detector centre, column step and row step"},
    [PITCH] = {"pitch", 1, SINO_OPTION_NUMBER, "P", "1", -4, 4,
               "A helix's rise in a turn, over the detector's height at the axis"},
    [SOURCE_AXIS] = {"source-axis", 1, SINO_OPTION_NUMBER, "MM", NULL, 1e-6, 1e9,
                     "From the source to the axis (default: half way to the detector)"},
    [SOURCE_DETECTOR] = {"source-detector", 1, SINO_OPTION_NUMBER, "MM", NULL, 1e-6, 1e9,
                         "From the source to the detector (default: four times its width)"},
    [PIXEL] = {"pixel", 1, SINO_OPTION_NUMBER, "MM", NULL, 1e-9, 1e3,
               "A detector pixel's size (default: 0.2, or none for a parallel beam)"},
    [TILT] = {"tilt", 1, SINO_OPTION_NUMBER, "DEG", "0", -45, 45,
              "The axis's lean on the detector"},
    [CENTER] = {"center", 1, SINO_OPTION_NUMBER, "COLUMN", NULL, 0, 16384,
                "The axis's column (default: the middle)"},
    [CENTER_ROW] = {"center-row", 1, SINO_OPTION_NUMBER, "ROW", NULL, -1e5, 1e5,
                    "The row of the central ray (default: the middle)"},
    [SHUFFLE] = {"shuffle", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                 "Store the views in a random order"},
    [LOST] = {"lost", 1, SINO_OPTION_NUMBER, "SHARE", "0", 0, 0.9,
              "Leave out this share of the views"},
    [ANGLES] = {"angles", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
                "A text file with each view's angle in degrees"},
    [VIEWS] = {"views", 1, SINO_OPTION_INTEGER, "N", "600", 1, 1e6, "Views"},
    [ANGLE_START] = {"angle-start", 1, SINO_OPTION_NUMBER, "DEG", "0", -1e6, 1e6,
                     "The first view's angle"},
    [ANGLE_STEP] = {"angle-step", 1, SINO_OPTION_NUMBER, "DEG", NULL, -360, 360,
                    "The turn from one view to the next"},
    [ARC] = {"arc", 1, SINO_OPTION_NUMBER, "DEG", NULL, -1e6, 1e6,
             "The views times that step (default: 180, for a cone 360, and for a helix 1080)"},
    [PHOTONS] = {"photons", 1, SINO_OPTION_NUMBER, "N", "30000", 10, SINO_DETECTOR_MAX_PHOTONS,
                 "Photons in an open pixel"},
    [NOISELESS] = {"noiseless", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0,
                   "Leave out the photon noise"},
    [RINGS] = {"rings", 1, SINO_OPTION_NUMBER, "SHARE", "0", 0, 0.5,
               "How far the pixels' gains stray from the flats', RMS"},
    [DEAD_PIXELS] = {"dead-pixels", 1, SINO_OPTION_INTEGER, "N", "0", 0, 1e6,
                     "Pixels that see no light"},
    [ZINGERS] = {"zingers", 1, SINO_OPTION_INTEGER, "N", "0", 0, 1e6,
                 "Saturated pixels in each view"},
    [FILL] = {"fill", 1, SINO_OPTION_NUMBER, "X", "1", 0.05, 10,
              "The phantom's width. From about 1.2 it overfills the detector"},
    [VOIDS] = {"voids", 1, SINO_OPTION_INTEGER, "N", NULL, 0, 60,
               "Scan a plain solid with this many voids, which may be 0"},
    [INCLUSIONS] = {"inclusions", 1, SINO_OPTION_INTEGER, "N", NULL, 0, 60,
                    "The same with inclusions, of twice its density"},
    [DEFECT_SIZE] = {"defect-size", 1, SINO_OPTION_RANGE, "LOW:HIGH", "3:12", 0.1, 1e4,
                     "Their diameters in voxels"},
    [CHANGE_AT] = {"change-at", 1, SINO_OPTION_INTEGER, "VIEW", NULL, 0, 1e6,
                   "One more void, of the largest size, appears in the solid at this view"},
    [CHANGE_OVER] = {"change-over", 1, SINO_OPTION_INTEGER, "VIEWS", "1", 1, 1e6,
                     "The views in which it grows to that size"},
};

/* Refuses any option from `first` to `last`. */
static bool check_unused(const SinoOptions *options, size_t first, size_t last, const char *reason,
                         SinoError *error) {
  for (size_t i = first; i <= last; i++)
    if (options->at[i].given)
      return SINO_REFUSE(error, "--%s does not go with %s. Drop it.", SPECS[i].name, reason);
  return true;
}

static SinoBeamKind kind_of(const SinoOptions *options) {
  const SinoOptionValue *at = options->at;
  bool has_source = at[SOURCE_AXIS].given || at[SOURCE_DETECTOR].given || at[VECTORS].given;
  SinoBeamKind implied = has_source ? SINO_BEAM_CONE : SINO_BEAM_PARALLEL;
  return (SinoBeamKind)sino_option_or(options, GEOMETRY,
                                      at[PITCH].given ? SINO_BEAM_HELICAL : implied);
}

static bool check_options(const SinoOptions *options, SinoError *error) {
  const SinoOptionValue *at = options->at;
  SinoBeamKind kind = kind_of(options);
  if (at[CENTER].given && at[CENTER].value > at[COLUMNS].value - 1)
    return SINO_REFUSE(error, "--center %g is off the detector's %g columns.", at[CENTER].value,
                       at[COLUMNS].value);
  if (at[PITCH].value == 0)
    return SINO_REFUSE(error, "--pitch 0 is a circle. Leave it out.");
  if (at[CHANGE_OVER].given && !at[CHANGE_AT].given)
    return SINO_REFUSE(error, "--change-over needs --change-at.");
  for (size_t i = DEAD_PIXELS; i <= ZINGERS; i++)
    if (at[i].value > at[ROWS].value * at[COLUMNS].value)
      return SINO_REFUSE(error, "--%s is more than the detector's pixels. Lower it.",
                         SPECS[i].name);
  return (!at[VECTORS].given || check_unused(options, PITCH, ARC, "--vectors", error)) &&
         (!at[ANGLES].given || check_unused(options, VIEWS, ARC, "--angles", error)) &&
         (!at[ANGLE_STEP].given || check_unused(options, ARC, ARC, "--angle-step", error)) &&
         (kind != SINO_BEAM_CONE ||
          check_unused(options, PITCH, PITCH, "--geometry cone", error)) &&
         (kind != SINO_BEAM_PARALLEL ||
          check_unused(options, PITCH, SOURCE_DETECTOR, "--geometry parallel", error));
}

static SinoScanner scanner_of(const SinoOptions *options) {
  const SinoOptionValue *at = options->at;
  SinoScanner scanner = {.kind = kind_of(options),
                         .rows = (int)at[ROWS].value,
                         .columns = (int)at[COLUMNS].value,
                         .source_axis = NAN,
                         .source_detector = NAN,
                         .center = sino_option_or(options, CENTER, 0.5 * (at[COLUMNS].value - 1)),
                         .center_row =
                             sino_option_or(options, CENTER_ROW, 0.5 * (at[ROWS].value - 1)),
                         .tilt_rad = at[TILT].value * DEGREE};
  scanner.pixel = sino_option_or(options, PIXEL, scanner.kind == SINO_BEAM_PARALLEL ? 1 : 0.2);
  if (scanner.kind == SINO_BEAM_PARALLEL)
    return scanner;
  double usual = 2 * sino_option_or(options, SOURCE_AXIS, 2 * scanner.columns * scanner.pixel);
  scanner.source_detector = sino_option_or(options, SOURCE_DETECTOR, usual);
  scanner.source_axis = sino_option_or(options, SOURCE_AXIS, scanner.source_detector / 2);
  if (scanner.kind == SINO_BEAM_HELICAL)
    scanner.feed_per_rad =
        at[PITCH].value * scanner.rows * sino_axis_pixel(&scanner) / (2 * SINO_PI);
  return scanner;
}

static bool read_vectors(const char *path, SinoScanner *scanner, GArray *shots, SinoError *error) {
  g_autoptr(GArray) listed = sino_read_vectors(path, scanner, error);
  return listed && g_array_append_vals(shots, listed->data, listed->len);
}

static bool list_angles(const SinoOptions *options, GArray *shots, SinoError *error) {
  static const double arcs_deg[] = {
      [SINO_BEAM_PARALLEL] = 180, [SINO_BEAM_CONE] = 360, [SINO_BEAM_HELICAL] = 1080};
  const SinoOptionValue *at = options->at;
  g_autoptr(GArray) listed = at[ANGLES].given ? sino_text_table(at[ANGLES].text, 1, error) : NULL;
  if (at[ANGLES].given && !listed)
    return false;
  double arc_deg = sino_option_or(options, ARC, arcs_deg[kind_of(options)]),
         step_deg = sino_option_or(options, ANGLE_STEP, arc_deg / at[VIEWS].value);
  for (guint i = 0; i < (listed ? listed->len : (guint)at[VIEWS].value); i++) {
    double degrees =
        listed ? g_array_index(listed, double, i) : at[ANGLE_START].value + i * step_deg;
    g_array_append_vals(shots, &(SinoShot){.angle_rad = degrees * DEGREE}, 1);
  }
  return true;
}

/* Loses and shuffles views. A helix is level in the middle of those that are left. */
static void disorder(const SinoOptions *options, SinoScanner *scanner, GArray *shots) {
  uint64_t seed = sino_random_mix((uint64_t)options->at[SEED].value);
  SinoShot *at = (SinoShot *)shots->data;
  guint kept = 0, wanted = shots->len - (guint)(options->at[LOST].value * shots->len);
  double low = INFINITY, high = -INFINITY;
  for (guint i = 0; i < shots->len; i++) {
    if (sino_random_uniform(seed, i) * (shots->len - i) >= wanted - kept)
      continue;
    SinoShot shot = at[i];
    size_t slot = options->at[SHUFFLE].value != 0 ? sino_random_bits(~seed, i) % (kept + 1) : kept;
    at[kept++] = at[slot];
    at[slot] = shot;
    low = fmin(low, shot.angle_rad), high = fmax(high, shot.angle_rad);
  }
  g_array_set_size(shots, kept);
  scanner->level_angle_rad = (low + high) / 2;
}

static bool take_shots(const SinoOptions *options, SinoScanner *scanner, GArray *shots,
                       SinoError *error) {
  const char *vectors = options->at[VECTORS].text;
  if (scanner->source_detector < scanner->source_axis)
    return SINO_REFUSE(
        error, "--source-detector is less than --source-axis. Both are measured from the source.");
  if (!(vectors ? read_vectors(vectors, scanner, shots, error)
                : list_angles(options, shots, error)))
    return false;
  if (!shots->len)
    return SINO_REFUSE(error, "%s lists no views.", vectors ? vectors : options->at[ANGLES].text);
  if (!vectors)
    disorder(options, scanner, shots);
  return sino_option_or(options, CHANGE_AT, 0) < shots->len ||
         SINO_REFUSE(error, "--change-at is past the last of the %u views. Lower it.", shots->len);
}

static SinoPhantomScan scan_of(const SinoOptions *options, const SinoScanner *scanner,
                               const GArray *shots) {
  const SinoOptionValue *at = options->at;
  return (SinoPhantomScan){
      .scanner = *scanner,
      .views = shots->len,
      .shots = (const SinoShot *)shots->data,
      .detector = {(size_t)scanner->rows * (size_t)scanner->columns, at[PHOTONS].value,
                   at[NOISELESS].value == 0, (uint64_t)at[SEED].value, at[RINGS].value,
                   (size_t)at[DEAD_PIXELS].value, (size_t)at[ZINGERS].value},
      .is_solid = at[VOIDS].given || at[INCLUSIONS].given || at[CHANGE_AT].given,
      .defects = {(size_t)sino_option_or(options, VOIDS, 0),
                  (size_t)sino_option_or(options, INCLUSIONS, 0), at[DEFECT_SIZE].value,
                  at[DEFECT_SIZE].high, at[CHANGE_AT].given,
                  (size_t)sino_option_or(options, CHANGE_AT, 0), (size_t)at[CHANGE_OVER].value},
      .fill = at[FILL].value};
}

bool sino_simulate_ct(char **argv, SinoError *error) {
  static const SinoUsage usage = {
      "simulate ct", "[FILE]",
      "Writes a scan of a phantom as DXchange HDF5, and the true volume.\n"
      "For sino://HOST:PORT it sends the scan, and prints the truth.",
      1, true};
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  const SinoOptionValue *at = options->at;
  g_autofree char *operand = NULL;
  if (!sino_parse_arguments(argv, &usage, options, &operand, error))
    return false;
  const char *path = sino_simulate_path(operand, &at[OUT], at[OVERWRITE].given, error);
  if (path && g_str_equal(path, "-"))
    return SINO_REFUSE(error,
                       "HDF5 cannot be written as a stream. Name a file, or sino://HOST:PORT.");
  SinoScanner scanner = scanner_of(options);
  g_autoptr(GArray) shots = g_array_new(FALSE, FALSE, sizeof(SinoShot));
  if (!path || !check_options(options, error) || !take_shots(options, &scanner, shots, error))
    return false;
  SinoPhantomScan scan = scan_of(options, &scanner, shots);
  if (!sino_phantom_scan_build(&scan, error))
    return false;

  bool has_size = scanner.kind != SINO_BEAM_PARALLEL || at[PIXEL].given || at[VECTORS].given;
  g_autofree char *volume = g_strconcat(path, ".truth.tif", NULL);
  g_autoptr(JsonObject) truth = sino_scan_truth(&scan, has_size, volume, at[VECTORS].text);
  if (g_str_has_prefix(path, "sino://")) {
    sino_json_text(truth, "volume", NULL);
    return sino_simulate_write_truth("-", truth, error) &&
           sino_send_scan(path, &scan, truth, sino_option_or(options, FRAME_RATE, INFINITY), error);
  }
  return sino_write_scan(path, &scan, error) &&
         sino_write_phantom(volume, &scan, has_size, error) &&
         sino_simulate_write_truth(path, truth, error);
}
