#include "formats/contents.h"
#include "formats/folder.h"
#include "formats/hdf5_scans.h"
#include "formats/input.h"
#include "formats/nikon.h"
#include "formats/tiff_stack.h"

#include <math.h>

static const double MOST_COUNTS = 1e30;

SinoContents *sino_contents_new(const char *name) {
  SinoContents *contents = g_new(SinoContents, 1);
  *contents =
      (SinoContents){.stream = {.kind = SINO_JOB_CT,
                                .ct = {.scanner = {.pixel = NAN,
                                                   .source_axis = NAN,
                                                   .source_detector = NAN,
                                                   .center = NAN},
                                       .angle_step_rad = NAN,
                                       .angle_span_deg = NAN,
                                       .energy_kev = NAN,
                                       .distance_mm = NAN}},
                     .stacks = g_ptr_array_new_with_free_func((GDestroyNotify)sino_stack_free),
                     .frames = g_array_new(FALSE, FALSE, sizeof(SinoStoredFrame)),
                     .fits_u16 = true,
                     .angles_place = "",
                     .flats_place = ""};
  g_strlcpy(contents->stream.name, name, sizeof contents->stream.name);
  return contents;
}

void sino_contents_free(SinoContents *contents) {
  if (contents->feed.free)
    contents->feed.free(contents->feed.self);
  g_ptr_array_unref(contents->stacks);
  g_array_unref(contents->frames);
  g_clear_pointer(&contents->angles_rad, g_array_unref);
  g_clear_pointer(&contents->stream.ct.shots, g_array_unref);
  g_free(contents);
}

void sino_contents_set_shape(SinoContents *contents, const SinoStack *stack) {
  contents->stream.ct.scanner.rows = (int)stack->rows;
  contents->stream.ct.scanner.columns = (int)stack->columns;
  contents->fits_u16 = contents->fits_u16 && stack->fits_u16;
}

void sino_contents_add(SinoContents *contents, SinoStack *stack, SinoFrameKind kind,
                       size_t number) {
  g_ptr_array_add(contents->stacks, stack);
  for (size_t i = 0; i < stack->frames; i++)
    g_array_append_vals(contents->frames, &(SinoStoredFrame){stack, i, kind, number + i}, 1);
  if (kind == SINO_FRAME_VIEW)
    sino_contents_set_shape(contents, stack);
}

bool sino_contents_add_tiff(SinoContents *contents, const char *path, SinoFrameKind kind,
                            size_t number, GPtrArray *warnings, SinoError *error) {
  bool is_cut = false;
  SinoStack *stack = sino_tiff_open(path, &is_cut, error);
  if (stack)
    sino_contents_add(contents, stack, kind, number);
  if (stack && is_cut)
    sino_warn(warnings, "%s is cut off after %zu frames.", path, stack->frames);
  contents->may_lack_last |= is_cut && kind == SINO_FRAME_VIEW;
  return stack != NULL;
}

GArray *sino_even_angles(double start, double step, size_t count) {
  GArray *angles = g_array_new(FALSE, FALSE, sizeof(double));
  for (size_t i = 0; i < count; i++)
    g_array_append_vals(angles, &(double){start + step * (double)i}, 1);
  return angles;
}

static SinoStoredFrame *frame_at(const SinoContents *contents, size_t index) {
  return &g_array_index(contents->frames, SinoStoredFrame, index);
}

size_t sino_contents_count(const SinoContents *contents, SinoFrameKind kind) {
  size_t count = 0;
  for (size_t i = 0; i < contents->frames->len; i++)
    count += frame_at(contents, i)->kind == kind;
  return count;
}

static bool read_hdf5(SinoContents *contents, const char *path, const SinoOptions *settings,
                      GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoHdf5Lock) G_GNUC_UNUSED lock = sino_hdf5_lock();
  hid_t file = sino_hdf5_open(path, error);
  if (file < 0)
    return false;
  bool ok = H5Lexists(file, "exchange", H5P_DEFAULT) > 0 && !settings->at[SINO_SET_KEY_PATH].given
                ? sino_dxchange_read(contents, file, settings, error)
                : sino_nexus_read(contents, file, settings, warnings, error);
  H5Fclose(file);
  return ok;
}

static bool read_file(SinoContents *contents, const char *path, const SinoOptions *settings,
                      GPtrArray *warnings, SinoError *error) {
  SinoFileKind kind = SINO_FILE_OTHER;
  const char *what = NULL;
  if (g_file_test(path, G_FILE_TEST_IS_REGULAR)) {
    g_autoptr(SinoInput) input = sino_input_open(path, NULL, error);
    if (!input || !sino_input_identify(input, &kind, &what, error))
      return false;
  }
  if (kind != SINO_FILE_TIFF)
    return read_hdf5(contents, path, settings, warnings, error);
  contents->stream.format = "tiff";
  return sino_contents_add_tiff(contents, path, SINO_FRAME_VIEW, 0, warnings, error);
}

static bool read_any(SinoContents *contents, const char *path, const SinoOptions *settings,
                     GCancellable *cancel, GPtrArray *warnings, SinoError *error) {
  bool is_folder = g_file_test(path, G_FILE_TEST_IS_DIR),
       follow = settings->at[SINO_SET_FOLLOW].value != 0;
  if (follow && !is_folder && !sino_nikon_is_header(path))
    return SINO_REFUSE(error, "%s is not a folder, and --follow reads one.", path);
  SinoFolderRequest request = {path, NULL, follow, cancel};
  g_autofree char *header = sino_nikon_find(path);
  if (follow && !header) { /* a scanner may write its header with its first frame */
    sino_folder_await(&request);
    header = sino_nikon_find(path);
  }
  if (header)
    return sino_nikon_read(contents, header, request, settings, warnings, error);
  if (!is_folder)
    return read_file(contents, path, settings, warnings, error);
  if (!sino_folder_read(contents, &request, warnings, error))
    return false;
  if (contents->frames->len || follow)
    return true;
  g_autofree char *master = sino_folder_find_master(path, error);
  if (master)
    g_strlcpy(contents->stream.name, master, sizeof contents->stream.name);
  return master && read_file(contents, master, settings, warnings, error);
}

SinoContents *sino_contents_open(const char *path, const SinoOptions *settings,
                                 GCancellable *cancel, GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoContents) contents = sino_contents_new(path);
  return read_any(contents, path, settings, cancel, warnings, error) ? g_steal_pointer(&contents)
                                                                     : NULL;
}

static void drop_frames(SinoContents *contents, SinoFrameKind kind) {
  guint kept = 0;
  for (size_t i = 0; i < contents->frames->len; i++)
    if (frame_at(contents, i)->kind != kind)
      *frame_at(contents, kept++) = *frame_at(contents, i);
  g_array_set_size(contents->frames, kept);
}

/* In an input with no frames of that kind, the main frames are taken. */
static bool take_references(SinoContents *contents, SinoFrameKind kind, const char *path,
                            GPtrArray *warnings, SinoError *error) {
  g_autoptr(SinoOptions) defaults = sino_settings_new();
  g_autoptr(SinoContents) other = sino_contents_open(path, defaults, NULL, warnings, error);
  if (!other)
    return false;
  SinoFrameKind stored =
      sino_contents_count(other, kind) || other->declares_none[kind] ? kind : SINO_FRAME_VIEW;
  if (!sino_contents_count(other, stored) && (kind == SINO_FRAME_FLAT || stored != kind))
    return SINO_REFUSE(error, "%s has no %s frames.", path,
                       kind == SINO_FRAME_FLAT ? "flat" : "dark");
  guint taken = 0;
  for (size_t i = 0; i < other->frames->len; i++) {
    SinoStoredFrame frame = *frame_at(other, i);
    if (frame.kind != stored)
      continue;
    frame.kind = kind;
    g_array_insert_val(contents->frames, taken++, frame);
  }
  g_ptr_array_extend_and_steal(contents->stacks, other->stacks);
  other->stacks = g_ptr_array_new();
  return true;
}

static bool take_darks(SinoContents *contents, const char *dark, GPtrArray *warnings,
                       SinoError *error) {
  double counts = 0;
  if (!sino_parse_number(dark, &counts))
    return take_references(contents, SINO_FRAME_DARK, dark, warnings, error);
  if (!(counts >= 0 && counts < MOST_COUNTS))
    return SINO_REFUSE(error, "--dark must be a file, or a number of counts from 0 up.");
  const SinoScanner *scanner = &contents->stream.ct.scanner;
  SinoStack *level = sino_stack_new_level("--dark", (size_t)scanner->rows, (size_t)scanner->columns,
                                          (float)counts);
  g_ptr_array_add(contents->stacks, level);
  g_array_prepend_vals(contents->frames, &(SinoStoredFrame){level, 0, SINO_FRAME_DARK}, 1);
  return true;
}

/* Counts may be stored in any type, so the middle row of a view is looked at. */
static bool has_whole_numbers(const SinoContents *contents) {
  size_t first = 0;
  while (first < contents->frames->len && frame_at(contents, first)->kind != SINO_FRAME_VIEW)
    first++;
  if (contents->fits_u16 || first == contents->frames->len)
    return contents->fits_u16;
  const SinoStoredFrame *view = frame_at(contents, first);
  g_autofree float *row = g_new(float, view->stack->columns);
  SinoStackPart middle = {view->index, 1, view->stack->rows / 2, 1, SINO_PIXEL_F32};
  bool is_whole = view->stack->read(view->stack, middle, row, &(SinoError){0});
  for (size_t i = 0; is_whole && i < view->stack->columns; i++)
    is_whole = row[i] == floorf(row[i]);
  return is_whole && !sino_frame_is_blank(row, view->stack->columns, SINO_PIXEL_F32);
}

static bool check_references(SinoContents *contents, SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  size_t rows = (size_t)ct->scanner.rows, columns = (size_t)ct->scanner.columns;
  for (size_t i = 0; i < contents->frames->len; i++) {
    const SinoStack *stack = frame_at(contents, i)->stack;
    if (stack->rows != rows || stack->columns != columns)
      return SINO_REFUSE(error, "%s has frames of %zu x %zu, but the views are %zu x %zu.",
                         stack->name, stack->rows, stack->columns, rows, columns);
    contents->fits_u16 = contents->fits_u16 && stack->fits_u16;
  }
  ct->pixel_type = contents->fits_u16 ? SINO_PIXEL_U16 : SINO_PIXEL_F32;
  ct->flats = sino_contents_count(contents, SINO_FRAME_FLAT);
  ct->darks = sino_contents_count(contents, SINO_FRAME_DARK);
  return true;
}

bool sino_contents_set_references(SinoContents *contents, const SinoOptions *settings,
                                  GPtrArray *warnings, SinoError *error) {
  SinoCtStream *ct = &contents->stream.ct;
  const char *flat = settings->at[SINO_SET_FLAT].text, *dark = settings->at[SINO_SET_DARK].text;
  ct->is_attenuation = settings->at[SINO_SET_VALUES].value != 0;
  if (ct->is_attenuation && (flat || dark))
    return SINO_REFUSE(error, "--flat and --dark do not go with --values attenuation.");
  if (ct->is_attenuation &&
      (ct->flat_counts > 0 || sino_contents_count(contents, SINO_FRAME_FLAT)) &&
      has_whole_numbers(contents))
    sino_warn(warnings,
              "%s has flats, and its views are whole numbers, so they look like counts. If they "
              "are, leave out --values attenuation.",
              contents->stream.name);
  contents->ignores[SINO_FRAME_FLAT] = flat || ct->is_attenuation;
  contents->ignores[SINO_FRAME_DARK] = dark || ct->is_attenuation;
  for (SinoFrameKind kind = SINO_FRAME_DARK; kind < SINO_FRAME_VIEW; kind++)
    if (contents->ignores[kind])
      drop_frames(contents, kind);

  double counts = 0;
  bool is_level = flat && sino_parse_number(flat, &counts);
  if (is_level && !(counts > 0 && counts < MOST_COUNTS))
    return SINO_REFUSE(error, "--flat must be a file, or a number of counts above 0.");
  if (contents->ignores[SINO_FRAME_FLAT])
    ct->flat_counts = is_level ? counts : 0;
  return (!flat || is_level || take_references(contents, SINO_FRAME_FLAT, flat, warnings, error)) &&
         (!dark || take_darks(contents, dark, warnings, error)) &&
         check_references(contents, error);
}
