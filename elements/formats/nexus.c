#include "formats/hdf5_scans.h"

#include <math.h>

/* Links may lead in a circle. */
enum { MAX_DEPTH = 8, MAX_LINKS = 50000 };
enum { KEY_VIEW, KEY_FLAT, KEY_DARK };

typedef struct {
  char *path;
  int rank; /* -1 for a link that dangles */
  size_t length, values;
} Found;

typedef struct {
  hid_t file;
  GArray *found; /* of Found, the shallowest first */
  const char *frames_path;
  size_t frames, views;
} Search;

/* Higher is better, and 0 will not do. */
typedef int (*Score)(const Search *search, const Found *found);

static void clear_found(gpointer found) {
  g_free(((Found *)found)->path);
}

static void note_object(Search *search, const char *path, GQueue *groups) {
  hid_t id = H5Oopen(search->file, path, H5P_DEFAULT);
  Found found = {.rank = -1};
  H5I_type_t type = id < 0 ? H5I_BADID : H5Iget_type(id);
  if (type == H5I_GROUP)
    g_queue_push_tail(groups, g_strconcat(path, "/", NULL));
  if (type == H5I_DATASET) {
    hid_t space = H5Dget_space(id);
    hsize_t sides[H5S_MAX_RANK] = {0};
    found.rank = H5Sget_simple_extent_dims(space, sides, NULL);
    found.length = sides[0];
    found.values = (size_t)H5Sget_simple_extent_npoints(space);
    H5Sclose(space);
  }
  if (id >= 0)
    H5Oclose(id);
  if (id < 0 || found.rank > 0) {
    found.path = g_strdup(path);
    g_array_append_val(search->found, found);
  }
}

static size_t depth_of(const char *path) {
  size_t depth = 0;
  for (; *path; path++)
    depth += *path == '/';
  return depth;
}

/* HDF5's own visitor does not follow soft and external links. */
static void list_datasets(Search *search) {
  GQueue groups = G_QUEUE_INIT;
  g_queue_push_tail(&groups, g_strdup("/"));
  for (size_t links = 0; groups.length;) {
    g_autofree char *group = g_queue_pop_head(&groups);
    char name[SINO_PART_BYTES];
    for (hsize_t i = 0; depth_of(group) <= MAX_DEPTH && links < MAX_LINKS &&
                        H5Lget_name_by_idx(search->file, group, H5_INDEX_NAME, H5_ITER_INC, i, name,
                                           sizeof name, H5P_DEFAULT) > 0;
         i++, links++) {
      g_autofree char *path = g_strconcat(group, name, NULL);
      note_object(search, path, &groups);
    }
  }
}

static bool matches(const char *pattern, const char *path) {
  return g_regex_match_simple(pattern, path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
}

/* The top group, or "" for a dataset at the root. */
static char *entry_of(const char *path) {
  const char *end = *path ? strchr(path + 1, '/') : NULL;
  return g_strndup(path, end ? (size_t)(end - path) : 0);
}

static bool in_same_entry(const char *a, const char *b) {
  g_autofree char *left = entry_of(a), *right = entry_of(b);
  return g_str_equal(left, right);
}

/* A detector's name is that of its group under the instrument, and of its NXdata group. */
static bool in_like_group(const char *a, const char *b) {
  g_autofree char *left = g_path_get_dirname(a), *right = g_path_get_dirname(b);
  g_autofree char *left_name = g_path_get_basename(left), *right_name = g_path_get_basename(right);
  return g_str_equal(left_name, right_name);
}

static bool is_list(const Found *found) {
  return found->rank > 0 && found->values == found->length;
}

/* ESRF's image_key_control also marks the views that were taken only for alignment. */
static int score_keys(const Search *search, const Found *found) {
  if (!is_list(found) || !strstr(found->path, "/image_key") ||
      !in_same_entry(found->path, search->frames_path))
    return 0;
  return 1 + g_str_has_suffix(found->path, "_control") +
         2 * in_like_group(found->path, search->frames_path) +
         4 * (found->length == search->frames);
}

static int score_angles(const Search *search, const Found *found) {
  if (!is_list(found) || !matches("theta|angle|omega|(?<![a-z])(rot|phi(?![a-z]))", found->path))
    return 0;
  bool is_standard = g_str_has_suffix(found->path, "/rotation_angle"),
       fits = found->length == search->frames || found->length == search->views,
       is_near = in_same_entry(found->path, search->frames_path);
  if (!fits && !(is_standard && is_near))
    return 0;
  g_autoptr(GArray) angles = sino_hdf5_angles(search->file, "", found->path, NULL);
  bool turns = false;
  for (guint i = 1; angles && i < angles->len; i++)
    turns =
        turns || fabs(g_array_index(angles, double, i) - g_array_index(angles, double, 0)) > 0.01;
  if (!turns && !is_standard)
    return 0;
  return 1 + in_like_group(found->path, search->frames_path) +
         2 * !matches("(_set|min|max|demand|nominal)$", found->path) + 4 * is_standard + 8 * fits +
         16 * is_near;
}

static const Found *best(const Search *search, Score score) {
  const Found *winner = NULL;
  int highest = 0;
  for (guint i = 0; i < search->found->len; i++) {
    const Found *found = &g_array_index(search->found, Found, i);
    int points = score(search, found);
    if (points > highest)
      winner = found, highest = points;
  }
  return winner;
}

/* A link that dangles wins where it should have led to the frames, so that its file is named. */
static int score_frames(const Search *search, const Found *found) {
  bool is_standard = g_str_has_suffix(found->path, "/instrument/detector/data"),
       is_data = g_str_has_suffix(found->path, "/data");
  if (found->rank != 3 && !(found->rank < 0 && is_data))
    return 0;
  Search with_it = {search->file, search->found, found->path, found->length};
  const Found *keys = best(&with_it, score_keys);
  bool has_keys = keys && in_like_group(keys->path, found->path);
  if (found->rank < 0)
    return is_standard ? 1 << 10 : 1 + has_keys + 2 * matches("/(imag|cam|pco|det)", found->path);
  int size = (int)g_bit_storage(found->values);
  return 8 + size + 128 * is_data + 256 * (keys && keys->length == found->length) +
         (is_standard << 11);
}

static const char *named_or_best(const Search *search, const char *named, Score score) {
  const Found *found = named ? NULL : best(search, score);
  return found ? found->path : named;
}

static void warn_of_other_scans(const Search *search, const char *path, GPtrArray *warnings) {
  for (guint i = 0; i < search->found->len; i++) {
    const Found *found = &g_array_index(search->found, Found, i);
    if (found->rank == 3 && g_str_has_suffix(found->path, "/instrument/detector/data") &&
        !in_same_entry(found->path, search->frames_path)) {
      sino_warn(warnings, "%s has several scans, and %s is read. Give --data-path %s for the next.",
                path, search->frames_path, found->path);
      return;
    }
  }
}

/* Lists the frames that are there, and returns the key of each that was promised. */
static GArray *sort_frames(SinoContents *contents, hid_t file, SinoStack *stack,
                           const char *keys_path, SinoError *error) {
  const char *path = contents->stream.name;
  g_autoptr(GArray) keys = keys_path ? sino_hdf5_numbers(file, path, keys_path, error)
                                     : sino_even_angles(KEY_VIEW, 0, stack->frames);
  if (!keys)
    return NULL;
  if (keys->len < stack->frames) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "%s has %zu frames, but %s has %u keys. Give --key-path.", stack->name,
                   stack->frames, keys_path, keys->len);
    return NULL;
  }
  for (size_t i = 0, number = 0; i < stack->frames; i++) {
    double key = g_array_index(keys, double, i);
    SinoFrameKind kind = key == KEY_FLAT   ? SINO_FRAME_FLAT
                         : key == KEY_DARK ? SINO_FRAME_DARK
                                           : SINO_FRAME_VIEW;
    if (kind != SINO_FRAME_VIEW || key == KEY_VIEW)
      g_array_append_vals(contents->frames, &(SinoStoredFrame){stack, i, kind, number}, 1);
    number += key == KEY_VIEW;
  }
  return g_steal_pointer(&keys);
}

/* The standard has an angle for every frame. Some files have one for every view. */
static void read_angles(SinoContents *contents, const Search *search, const char *dataset,
                        const GArray *keys) {
  GArray *angles = contents->angles_rad =
      sino_hdf5_angles(search->file, contents->stream.name, dataset, &contents->bad_angles);
  g_strlcpy(contents->stream.ct.angles_from, dataset, SINO_PART_BYTES);
  if (!angles || angles->len == search->views)
    return;
  guint kept = 0;
  for (guint i = 0; i < angles->len; i++)
    if (i >= keys->len || g_array_index(keys, double, i) == KEY_VIEW)
      g_array_index(angles, double, kept++) = g_array_index(angles, double, i);
  g_array_set_size(angles, kept);
}

static void read_instrument(SinoCtStream *ct, hid_t file, const char *beside) {
  static const char *const energies[] = {"instrument/beam/incident_energy", "beam/incident_energy",
                                         "instrument/monochromator/energy", NULL};
  g_autofree char *detector = g_path_get_dirname(beside), *entry = entry_of(beside);
  double pixel =
      sino_hdf5_measure(file, entry, (const char *[]){"sample/x_pixel_size", NULL}, SINO_IN_MM);
  ct->scanner.pixel =
      isnan(pixel)
          ? sino_hdf5_measure(file, detector, (const char *[]){"x_pixel_size", NULL}, SINO_IN_MM)
          : pixel;
  ct->distance_mm =
      sino_hdf5_measure(file, detector, (const char *[]){"distance", NULL}, SINO_IN_MM);
  ct->energy_kev = sino_hdf5_measure(file, entry, energies, SINO_IN_KEV);
}

bool sino_nexus_read(SinoContents *contents, hid_t file, const SinoOptions *settings,
                     GPtrArray *warnings, SinoError *error) {
  const char *path = contents->stream.name, *named = settings->at[SINO_SET_DATA_PATH].text;
  SinoCtStream *ct = &contents->stream.ct;
  g_autoptr(GArray) found = g_array_new(FALSE, FALSE, sizeof(Found));
  g_array_set_clear_func(found, clear_found);
  g_autofree char *rooted = named ? g_build_path("/", "/", named, NULL) : NULL;
  Search search = {file, found};
  list_datasets(&search);
  search.frames_path = named_or_best(&search, rooted, score_frames);
  if (!search.frames_path)
    return SINO_REFUSE(error,
                       "%s: no frames in /exchange/data, nor any dataset of (frame, row, column). "
                       "Name them with --data-path.",
                       path);
  SinoStack *stack = sino_hdf5_stack(file, path, search.frames_path, error);
  if (!stack)
    return false;
  g_ptr_array_add(contents->stacks, stack);
  if (!stack->frames || !stack->rows || !stack->columns)
    return SINO_REFUSE(error, "%s is empty.", stack->name);
  sino_contents_set_shape(contents, stack);
  if (!named)
    warn_of_other_scans(&search, path, warnings);

  search.frames = stack->frames;
  const char *keys_path = named_or_best(&search, settings->at[SINO_SET_KEY_PATH].text, score_keys);
  g_autoptr(GArray) keys = sort_frames(contents, file, stack, keys_path, error);
  if (!keys)
    return false;
  search.views = sino_contents_count(contents, SINO_FRAME_VIEW);
  const char *angles_path =
      named_or_best(&search, settings->at[SINO_SET_ANGLE_PATH].text, score_angles);
  if (angles_path)
    read_angles(contents, &search, angles_path, keys);
  read_instrument(ct, file, keys_path && *keys_path == '/' ? keys_path : search.frames_path);
  contents->stream.format = "nxtomo";
  contents->angles_place = " were found, and --angle-path names none";
  contents->flats_place =
      keys_path ? " (image key 1)" : ", as no image_key was found for --key-path";
  g_strlcpy(ct->frames_from, search.frames_path, SINO_PART_BYTES);
  g_strlcpy(ct->keys_from, keys_path ? keys_path : "", SINO_PART_BYTES);
  return true;
}
