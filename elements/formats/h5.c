#include "formats/h5.h"
#include "formats/input.h"

#include <math.h>

#define SCAN_FORMATS "HDF5, TIFF or a Nikon .xtekct file."

enum { MAX_ATTRIBUTE_BYTES = 65536 };

typedef struct {
  SinoStack stack;
  hid_t dataset;
} Dataset;

SinoHdf5Lock *sino_hdf5_lock(void) {
  static GRecMutex lock;
  g_rec_mutex_lock(&lock);
  H5Eset_auto2(H5E_DEFAULT, NULL, NULL); /* it is set for each thread */
  return &lock;
}

void sino_hdf5_unlock(SinoHdf5Lock *lock) {
  H5Eclear2(H5E_DEFAULT); /* an error left on this thread's stack keeps HDF5 from closing at exit */
  g_rec_mutex_unlock(lock);
}

static herr_t keep_innermost(unsigned depth, const H5E_error2_t *entry, void *cause) {
  if (depth == 0)
    sino_error_set(cause, SINO_ERROR_INPUT, "%s", entry->desc ? entry->desc : "");
  return 0;
}

/* The library's own account of the call that just failed. */
static SinoError last_cause(void) {
  SinoError cause = {0};
  H5Ewalk2(H5E_DEFAULT, H5E_WALK_UPWARD, keep_innermost, &cause);
  return cause;
}

hid_t sino_hdf5_open(const char *path, SinoError *error) {
  g_autoptr(SinoInput) input = sino_input_open(path, NULL, error);
  SinoFileKind kind = SINO_FILE_OTHER;
  const char *what = NULL;
  if (!input || !sino_input_identify(input, &kind, &what, error))
    return -1;
  if (g_str_equal(path, "-") || sino_input_remaining(input) < 0) {
    sino_error_set(error, SINO_ERROR_INPUT, "%s: HDF5 cannot be read as a stream. Name a file.",
                   sino_input_name(input));
    return -1;
  }
  hid_t file = H5Fopen(path, H5F_ACC_RDONLY, H5P_DEFAULT);
  if (file >= 0)
    return file;
  SinoError cause = last_cause();
  if (kind == SINO_FILE_HDF5)
    sino_error_set(error, SINO_ERROR_INPUT,
                   "%s: this HDF5 file is cut off, damaged or still being written (%.200s).", path,
                   cause.message);
  else if (what)
    sino_error_set(error, SINO_ERROR_INPUT, "%s: this is %s. Expected " SCAN_FORMATS, path, what);
  else
    sino_error_set(error, SINO_ERROR_INPUT, "%s: unknown format. Expected " SCAN_FORMATS, path);
  return -1;
}

bool sino_hdf5_has(hid_t file, const char *dataset) {
  hid_t id = H5Dopen2(file, dataset, H5P_DEFAULT);
  return id >= 0 && H5Dclose(id) >= 0;
}

GArray *sino_hdf5_numbers(hid_t file, const char *path, const char *dataset, SinoError *error) {
  hid_t id = H5Dopen2(file, dataset, H5P_DEFAULT), space = H5Dget_space(id);
  hssize_t count = H5Sget_simple_extent_npoints(space);
  GArray *numbers = g_array_new(FALSE, TRUE, sizeof(double));
  bool ok = count >= 0 && count <= SINO_MAX_FRAMES;
  if (ok && count) {
    g_array_set_size(numbers, (guint)count);
    ok = H5Dread(id, H5T_NATIVE_DOUBLE, H5S_ALL, H5S_ALL, H5P_DEFAULT, numbers->data) >= 0;
  }
  H5Sclose(space);
  H5Dclose(id);
  if (ok)
    return numbers;
  g_array_unref(numbers);
  if (count > SINO_MAX_FRAMES)
    sino_error_set(error, SINO_ERROR_INPUT, "%s: %s has %lld numbers, and the limit is %d.", path,
                   dataset, (long long)count, SINO_MAX_FRAMES);
  else
    sino_error_set(error, SINO_ERROR_INPUT, "%s: %s is not a list of numbers.", path, dataset);
  return NULL;
}

char *sino_hdf5_attribute(hid_t file, const char *dataset, const char *attribute) {
  hid_t id = H5Aopen_by_name(file, dataset, attribute, H5P_DEFAULT, H5P_DEFAULT);
  if (id < 0)
    return NULL;
  hid_t type = H5Aget_type(id), space = H5Aget_space(id);
  bool one_string = H5Tget_class(type) == H5T_STRING && H5Sget_simple_extent_npoints(space) == 1;
  char *text = NULL, *held = NULL;
  if (one_string && H5Tis_variable_str(type) > 0) {
    if (H5Aread(id, type, (void *)&held) >= 0)
      text = g_strdup(held);
    H5free_memory(held);
  } else if (one_string && H5Tget_size(type) <= MAX_ATTRIBUTE_BYTES) {
    text = g_malloc0(H5Tget_size(type) + 1);
    H5Aread(id, type, text);
  }
  H5Sclose(space);
  H5Tclose(type);
  H5Aclose(id);
  return text;
}

char *sino_hdf5_link_target(hid_t file, const char *link) {
  char value[4096] = "";
  const char *target = NULL, *object = NULL;
  H5L_info_t info;
  if (H5Lget_info(file, link, &info, H5P_DEFAULT) < 0 || info.type != H5L_TYPE_EXTERNAL ||
      info.u.val_size > sizeof value ||
      H5Lget_val(file, link, value, sizeof value, H5P_DEFAULT) < 0 ||
      H5Lunpack_elink_val(value, info.u.val_size, NULL, &target, &object) < 0)
    return NULL;
  return g_strdup(target);
}

GArray *sino_hdf5_angles(hid_t file, const char *path, const char *dataset, SinoError *error) {
  g_autofree char *units = sino_hdf5_attribute(file, dataset, "units");
  bool in_radians = units && g_ascii_strncasecmp(g_strstrip(units), "rad", 3) == 0;
  if (!in_radians && units && *units && g_ascii_strncasecmp(units, "deg", 3) != 0 &&
      !g_str_equal(units, "°")) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "%s: %s is in \"%.40s\". Give --angles or --angle-step.", path, dataset, units);
    return NULL;
  }
  GArray *angles = sino_hdf5_numbers(file, path, dataset, error);
  for (guint i = 0; angles && !in_radians && i < angles->len; i++)
    g_array_index(angles, double, i) *= SINO_PI / 180;
  return angles;
}

static double unit_size(const char *units, SinoMeasure measure) {
  static const struct {
    SinoMeasure measure;
    const char *pattern;
    double size;
  } known[] = {{SINO_IN_MM, "^(m|met(er|re)s?)$", 1e3},
               {SINO_IN_MM, "^(cm|centimet(er|re)s?)$", 10},
               {SINO_IN_MM, "^(mm|millimet(er|re)s?)$", 1},
               {SINO_IN_MM, "^([uµμ]m|microns?|micromet(er|re)s?)$", 1e-3},
               {SINO_IN_MM, "^(nm|nanomet(er|re)s?)$", 1e-6},
               {SINO_IN_KEV, "^kev$", 1},
               {SINO_IN_KEV, "^ev$", 1e-3},
               {SINO_IN_KEV, "^(j|joules?)$", 1 / 1.602176634e-16}};
  for (size_t i = 0; i < G_N_ELEMENTS(known) && g_utf8_validate(units, -1, NULL); i++)
    if (known[i].measure == measure &&
        g_regex_match_simple(known[i].pattern, units, G_REGEX_CASELESS, 0))
      return known[i].size;
  return NAN;
}

double sino_hdf5_measure(hid_t file, const char *group, const char *const *datasets,
                         SinoMeasure measure) {
  for (; *datasets; datasets++) {
    g_autofree char *dataset = g_strconcat(group, "/", *datasets, NULL);
    g_autofree char *units = sino_hdf5_attribute(file, dataset, "units");
    g_autoptr(GArray) numbers = units ? sino_hdf5_numbers(file, "", dataset, NULL) : NULL;
    double value = numbers && numbers->len
                       ? g_array_index(numbers, double, 0) * unit_size(g_strstrip(units), measure)
                       : NAN;
    if (value > 1e-9 && value < 1e9)
      return value;
  }
  return NAN;
}

static bool check_filters(const SinoStack *stack, hid_t creation, SinoError *error) {
  for (int i = 0; i < H5Pget_nfilters(creation); i++) {
    char name[64] = "";
    H5Z_filter_t filter =
        H5Pget_filter2(creation, (unsigned)i, NULL, NULL, NULL, sizeof name, name, NULL);
    if (H5Zfilter_avail(filter) <= 0)
      return SINO_REFUSE(error,
                         "%s needs HDF5 filter %d (%s). Install it, and set HDF5_PLUGIN_PATH.",
                         stack->name, filter, name);
  }
  return true;
}

/* HDF5 reads a virtual dataset's missing sources as zeros, and says nothing. */
static bool check_sources(const SinoStack *stack, const char *path, hid_t creation,
                          SinoError *error) {
  size_t count = 0;
  if (H5Pget_layout(creation) != H5D_VIRTUAL || H5Pget_virtual_count(creation, &count) < 0)
    return true;
  g_autofree char *folder = g_path_get_dirname(path);
  for (size_t i = 0; i < count; i++) {
    char source[4096] = "";
    H5Pget_virtual_filename(creation, i, source, sizeof source);
    g_autofree char *base =
        g_path_is_absolute(source) ? g_path_get_basename(source) : g_strdup(source);
    g_autofree char *beside = g_build_filename(folder, base, NULL);
    if (!strchr(source, '%') && !g_str_equal(source, ".") &&
        !g_file_test(source, G_FILE_TEST_EXISTS) && !g_file_test(beside, G_FILE_TEST_EXISTS))
      return SINO_REFUSE(error, "%s takes frames from %s, which is missing.", stack->name, source);
  }
  return true;
}

static bool read_shape(SinoStack *stack, hid_t dataset, SinoError *error) {
  hid_t space = H5Dget_space(dataset), type = H5Dget_type(dataset);
  int rank = H5Sget_simple_extent_ndims(space);
  hsize_t sides[3] = {1, 1, 1};
  if (rank == 2 || rank == 3)
    H5Sget_simple_extent_dims(space, sides + 3 - rank, NULL);
  H5T_class_t kind = H5Tget_class(type);
  stack->fits_u16 =
      kind == H5T_INTEGER && H5Tget_size(type) <= 2 && H5Tget_sign(type) == H5T_SGN_NONE;
  H5Sclose(space);
  H5Tclose(type);
  stack->frames = sides[0], stack->rows = sides[1], stack->columns = sides[2];
  if (rank < 2 || rank > 3 || (kind != H5T_INTEGER && kind != H5T_FLOAT))
    return SINO_REFUSE(error, "%s is not a stack of numbers, as (frame, row, column).",
                       stack->name);
  return sino_check_frames(stack->name, sides[0], sides[1], sides[2], error);
}

/* A chunk that spans many frames would be decompressed again for each block that is read. */
static void cache_a_layer_of_chunks(Dataset *self, hid_t file, const char *dataset,
                                    hid_t creation) {
  const SinoStack *stack = &self->stack;
  hsize_t chunk[3];
  if (H5Pget_layout(creation) != H5D_CHUNKED || H5Pget_chunk(creation, 3, chunk) != 3 ||
      chunk[0] == 1)
    return;
  double bytes = 8.0 * (double)chunk[0] * (double)(stack->rows + chunk[1]) *
                 (double)(stack->columns + chunk[2]);
  hid_t access = H5Pcreate(H5P_DATASET_ACCESS);
  H5Pset_chunk_cache(access, 100003, (size_t)MIN(bytes, 0x1p29), 1);
  H5Dclose(self->dataset);
  self->dataset = H5Dopen2(file, dataset, access);
  H5Pclose(access);
}

static bool read_frames(SinoStack *stack, SinoStackPart part, void *pixels, SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  hid_t dataset = ((Dataset *)stack)->dataset, stored = H5Dget_space(dataset);
  hsize_t start[] = {part.first, part.top, 0}, sides[] = {part.count, part.rows, stack->columns};
  int rank = H5Sget_simple_extent_ndims(stored);
  hid_t wanted = H5Screate_simple(rank, sides + 3 - rank, NULL);
  H5Sselect_hyperslab(stored, H5S_SELECT_SET, start + 3 - rank, NULL, sides + 3 - rank, NULL);
  bool ok = H5Dread(dataset, part.type == SINO_PIXEL_U16 ? H5T_NATIVE_UINT16 : H5T_NATIVE_FLOAT,
                    wanted, stored, H5P_DEFAULT, pixels) >= 0;
  SinoError cause = last_cause();
  H5Sclose(wanted);
  H5Sclose(stored);
  return ok || SINO_REFUSE(error, "%s is damaged at frame %zu (%.200s).", stack->name, part.first,
                           cause.message);
}

static void release(SinoStack *stack) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  H5Dclose(((Dataset *)stack)->dataset);
}

SinoStack *sino_hdf5_stack(hid_t file, const char *path, const char *dataset, SinoError *error) {
  hid_t id = H5Dopen2(file, dataset, H5P_DEFAULT);
  if (id < 0) {
    g_autofree char *target = sino_hdf5_link_target(file, dataset);
    if (target)
      sino_error_set(error, SINO_ERROR_INPUT,
                     "%s: %s takes frames from %s, which is missing or lacks them.", path, dataset,
                     target);
    else
      sino_error_set(error, SINO_ERROR_INPUT, "%s: no frames in %s. Name them with --data-path.",
                     path, dataset);
    return NULL;
  }
  Dataset *self = g_new(Dataset, 1);
  *self = (Dataset){
      {g_strdup_printf("%s: %s", path, dataset), .read = read_frames, .release = release}, id};
  g_autoptr(SinoStack) stack = &self->stack;
  hid_t creation = H5Dget_create_plist(id);
  bool ok = read_shape(stack, id, error) && check_filters(stack, creation, error) &&
            check_sources(stack, path, creation, error);
  if (ok)
    cache_a_layer_of_chunks(self, file, dataset, creation);
  H5Pclose(creation);
  return ok ? g_steal_pointer(&stack) : NULL;
}
