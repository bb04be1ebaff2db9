/* Signs are as CIL's and TIGRE's readers have them. With frames as they are stored, the angles are
 * negated, a positive offset puts the axis at a higher column, and a positive roll makes that
 * column grow with the row. */
#include "formats/nikon.h"
#include "formats/text.h"

#include <math.h>

enum { MAX_PROJECTIONS = 1000000 };

typedef struct {
  const char *path;
  GHashTable *values; /* of [XTekCT], by key in lower case */
  SinoError error;    /* the first */
} Header;

static bool has_ending(const char *name, const char *ending) {
  size_t length = strlen(name), wanted = strlen(ending);
  return length >= wanted && g_ascii_strcasecmp(name + length - wanted, ending) == 0;
}

bool sino_nikon_is_header(const char *path) {
  return has_ending(path, ".xtekct");
}

/* Later reconstructions add to a scan's name, so the shortest is the scan's own. */
static char *find_by_ending(const char *folder, const char *ending) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  g_autofree char *best = NULL;
  for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
    if (*name != '.' && has_ending(name, ending) &&
        (!best || strlen(name) < strlen(best) ||
         (strlen(name) == strlen(best) && strcmp(name, best) < 0))) {
      g_free(best);
      best = g_strdup(name);
    }
  return best ? g_build_filename(folder, best, NULL) : NULL;
}

char *sino_nikon_find(const char *path) {
  if (g_file_test(path, G_FILE_TEST_IS_DIR))
    return find_by_ending(path, ".xtekct");
  return sino_nikon_is_header(path) ? g_strdup(path) : NULL;
}

static GHashTable *read_values(const char *path, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return NULL;
  g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  bool is_ours = false;
  for (GStrv each = lines; *each; each++) {
    char *line = sino_text_content(*each), *equals = strchr(line, '=');
    if (*line == '[')
      is_ours = g_regex_match_simple("^\\[\\s*XTekCT\\s*\\]", line, G_REGEX_CASELESS, 0);
    else if (is_ours && equals)
      g_hash_table_insert(values, g_strstrip(g_ascii_strdown(line, equals - line)),
                          g_strstrip(g_strdup(equals + 1)));
  }
  if (g_hash_table_size(values))
    return g_steal_pointer(&values);
  sino_error_set(error, SINO_ERROR_INPUT, "%s: no [XTekCT] section, so this is no Nikon header.",
                 path);
  return NULL;
}

static const char *text_of(const Header *header, const char *key, const char *otherwise) {
  g_autofree char *lower = g_ascii_strdown(key, -1);
  const char *text = g_hash_table_lookup(header->values, lower);
  return text ? text : otherwise;
}

/* Windows writes decimal commas in many countries. */
static double number_of(Header *header, const char *key, double otherwise) {
  g_autofree char *text = g_strdelimit(g_strdup(text_of(header, key, "")), ",", '.');
  double value = otherwise;
  if (*text && !(sino_parse_number(text, &value) && fabs(value) < 1e9)) {
    if (header->error.status == SINO_OK)
      sino_error_set(&header->error, SINO_ERROR_INPUT, "%s: %s is \"%.40s\", not a usable number.",
                     header->path, key, text_of(header, key, ""));
    return otherwise;
  }
  return value;
}

static double positive(Header *header, const char *key) {
  double value = number_of(header, key, NAN);
  return value > 1e-9 ? value : NAN;
}

static double count_of(Header *header, const char *key, double most) {
  double value = number_of(header, key, 0);
  if ((value < 0 || value > most || value != floor(value)) && header->error.status == SINO_OK)
    sino_error_set(&header->error, SINO_ERROR_INPUT, "%s: %s is %.10g, not a count up to %.0f.",
                   header->path, key, value, most);
  return CLAMP(value, 0, most);
}

/* New headers give the offset at the axis. Old ones give it on the detector's top and bottom. */
static SinoScanner read_scanner(Header *header) {
  SinoScanner scanner = {.kind = SINO_BEAM_CONE,
                         .rows = (int)count_of(header, "DetectorPixelsY", SINO_MAX_SIDE),
                         .columns = (int)count_of(header, "DetectorPixelsX", SINO_MAX_SIDE),
                         .pixel = positive(header, "DetectorPixelSizeX"),
                         .source_axis = positive(header, "SrcToObject"),
                         .source_detector = positive(header, "SrcToDetector")};
  double top = number_of(header, "CentreOfRotationTop", 0),
         bottom = number_of(header, "CentreOfRotationBottom", top),
         at_axis = number_of(header, "ObjectOffsetX", 0), roll = number_of(header, "ObjectRoll", 0);
  double offset =
      at_axis != 0 ? at_axis / sino_axis_pixel(&scanner) : 0.5 * (top + bottom) / scanner.pixel;
  /* Scanners write 0 when they have not measured it. */
  scanner.center = offset != 0 ? 0.5 * (scanner.columns - 1) + offset : NAN;
  double lean = atan2(bottom - top, scanner.rows * scanner.pixel);
  scanner.tilt_rad = roll != 0 || isnan(lean) ? roll * SINO_DEGREE : lean;
  return scanner;
}

static void warn_of_unused(Header *header, GPtrArray *warnings) {
  static const char *const keys[] = {"ObjectTilt", "DetectorOffsetX", "DetectorOffsetY"};
  for (size_t i = 0; i < G_N_ELEMENTS(keys); i++)
    if (number_of(header, keys[i], 0) != 0)
      sino_warn(warnings, "%s: %s is %s, and is not applied. Give the geometry with --vectors.",
                header->path, keys[i], text_of(header, keys[i], ""));
  if (fabs(positive(header, "DetectorPixelSizeY") / positive(header, "DetectorPixelSizeX") - 1) >
      1e-3)
    sino_warn(warnings, "%s: the pixels are not square. Give the geometry with --vectors.",
              header->path);
}

/* After their headings, both kinds of list have a view's number and then its angle on each line. */
static GArray *read_angle_list(const char *path) {
  g_auto(GStrv) lines = sino_text_lines(path, NULL);
  g_autoptr(GRegex) record = g_regex_new("^\\s*([0-9]+)[:\\s]+(\\S+)", 0, 0, NULL);
  GArray *angles = g_array_new(FALSE, FALSE, sizeof(double));
  for (GStrv line = lines; line && *line; line++) {
    g_autoptr(GMatchInfo) match = NULL;
    double degrees = 0;
    if (!g_regex_match(record, *line, 0, &match)) {
      if (strstr(*line, "Angle")) /* what came before its heading was the exposure */
        g_array_set_size(angles, 0);
      continue;
    }
    g_autofree char *text = g_strdelimit(g_match_info_fetch(match, 2), ",", '.');
    if (sino_parse_number(text, &degrees))
      g_array_append_vals(angles, &(double){degrees * SINO_DEGREE}, 1);
  }
  return angles;
}

static double turn_of(const GArray *angles) {
  double turn = 0;
  for (guint i = 1; i < angles->len; i++)
    turn += remainder(g_array_index(angles, double, i) - g_array_index(angles, double, i - 1),
                      2 * SINO_PI);
  return turn;
}

static void read_angles(SinoContents *contents, Header *header, const char *folder, bool may_list,
                        GPtrArray *warnings) {
  guint views = (guint)count_of(header, "Projections", MAX_PROJECTIONS);
  double step = number_of(header, "AngularStep", NAN), start = number_of(header, "InitialAngle", 0);
  g_autofree char *measured = may_list ? find_by_ending(folder, "_ctdata.txt") : NULL;
  g_autofree char *older = may_list ? find_by_ending(folder, ".ang") : NULL;
  const char *path = measured ? measured : older;
  g_autoptr(GArray) list = path ? read_angle_list(path) : NULL;
  if (list && list->len && (!views || list->len == views || list->len == views + 1)) {
    /* An .ang file runs against the header's step, unless other software wrote it. */
    double sign = measured || turn_of(list) * step > 0 ? -1 : 1;
    for (guint i = 0; i < list->len; i++)
      g_array_index(list, double, i) *= sign;
    contents->angles_rad = g_array_ref(g_array_set_size(list, views ? views : list->len));
  } else if (views && !isnan(step)) {
    if (list)
      sino_warn(warnings, "%s has %u angles for %u views, so the header's step is used.", path,
                list->len, views);
    contents->angles_rad = sino_even_angles(-start * SINO_DEGREE, -step * SINO_DEGREE, views);
    path = header->path;
  }
  if (contents->angles_rad)
    g_strlcpy(contents->stream.ct.angles_from, path, SINO_PART_BYTES);
}

/* A scanner may close the circle with one frame more than it counts. */
static void drop_closing_view(SinoContents *contents) {
  GArray *frames = contents->frames;
  if (frames->len && contents->angles_rad &&
      g_array_index(frames, SinoStoredFrame, frames->len - 1).number == contents->angles_rad->len)
    g_array_set_size(frames, frames->len - 1);
}

static bool fit_to_frames(SinoScanner *scanner, const SinoScanner *frames, const char *path,
                          const SinoOptions *settings, SinoError *error) {
  if (!frames->rows || (frames->rows == scanner->rows && frames->columns == scanner->columns))
    return true;
  if (scanner->rows && scanner->columns && !settings->at[SINO_SET_PIXEL].given &&
      !settings->at[SINO_SET_VECTORS].given)
    return SINO_REFUSE(error,
                       "%s describes %d x %d pixels, but the frames have %d x %d. Give the size of "
                       "theirs with --pixel.",
                       path, scanner->rows, scanner->columns, frames->rows, frames->columns);
  scanner->rows = frames->rows, scanner->columns = frames->columns, scanner->center = NAN;
  return true;
}

bool sino_nikon_read(SinoContents *contents, const char *path, SinoFolderRequest request,
                     const SinoOptions *settings, GPtrArray *warnings, SinoError *error) {
  g_autoptr(GHashTable) values = read_values(path, error);
  if (!values)
    return false;
  Header header = {path, values};
  SinoCtStream *ct = &contents->stream.ct;
  SinoScanner scanner = read_scanner(&header);
  g_autofree char *beside = g_path_get_dirname(path);
  ct->flat_counts = fmax(positive(&header, "WhiteLevel"), 0);
  if (!settings->at[SINO_SET_VECTORS].given)
    warn_of_unused(&header, warnings);
  read_angles(contents, &header, beside, !request.follow, warnings);
  if (header.error.status != SINO_OK)
    return SINO_REFUSE(error, "%s", header.error.message);
  if (!sino_check_frames(path, 0, (uint64_t)scanner.rows, (uint64_t)scanner.columns, error))
    return false;

  g_autofree char *named = g_strdelimit(
      g_build_filename(beside, text_of(&header, "InputFolderName", ""), NULL), "\\", '/');
  g_autofree char *prefix =
      g_strconcat(text_of(&header, "Name", ""), text_of(&header, "InputSeparator", "_"), NULL);
  request.folder = g_file_test(named, G_FILE_TEST_IS_DIR) ? named : beside;
  request.prefix = prefix;
  if (!sino_folder_read(contents, &request, warnings, error) ||
      !fit_to_frames(&scanner, &ct->scanner, path, settings, error))
    return false;
  ct->scanner = scanner;
  drop_closing_view(contents);
  contents->stream.format = "xtekct";
  contents->angles_place = " (Projections and AngularStep)";
  contents->flats_place = ", and no WhiteLevel";
  return true;
}
