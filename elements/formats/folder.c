#include "formats/folder.h"
#include "formats/listing.h"
#include "formats/tiff_stack.h"

/* Numbers that lie further apart than this, on average, are times and not a count. */
enum { MAX_MEAN_GAP = 100 };

/* The first that opens stands for all, so that one bad file loses only itself. */
static SinoStack *open_model(const GArray *views, SinoError *error) {
  bool is_cut = false;
  SinoStack *model = sino_tiff_open(sino_listed(views, 0)->path, &is_cut, error);
  for (size_t i = 1; !model && i < views->len; i++)
    model = sino_tiff_open(sino_listed(views, i)->path, &is_cut, NULL);
  return model;
}

/* Adds those from `*next` on that were taken before the view of this number. */
static bool add_references(SinoContents *contents, const SinoListing *listing, size_t *next,
                           int64_t before, GPtrArray *warnings, SinoError *error) {
  for (; *next < listing->references->len; ++*next) {
    const SinoListed *file = sino_listed(listing->references, *next);
    if (listing->shares_counter && file->number > before)
      break;
    if (!sino_contents_add_tiff(contents, file->path, file->kind, 0, warnings, error) ||
        !sino_check_frames(contents->stream.name, contents->frames->len, 1, 1, error))
      return false;
  }
  return true;
}

static bool check_numbers(const GArray *views, bool *are_counts, GPtrArray *warnings,
                          SinoError *error) {
  for (size_t i = 1; i < views->len; i++)
    if (sino_listed(views, i)->number == sino_listed(views, i - 1)->number)
      return SINO_REFUSE(error, "%s and %s have the same number. Keep one scan in a folder.",
                         sino_listed(views, i - 1)->path, sino_listed(views, i)->path);
  const SinoListed *first = sino_listed(views, 0), *last = sino_listed(views, views->len - 1);
  *are_counts =
      last->number - first->number < MIN((int64_t)views->len * MAX_MEAN_GAP, SINO_MAX_FRAMES);
  if (!*are_counts)
    sino_warn(warnings, "the numbers from %s to %s do not count frames, so they only order them.",
              first->path, last->path);
  return true;
}

static bool add_views(SinoContents *contents, const SinoListing *listing, size_t *next_reference,
                      GPtrArray *warnings, SinoError *error) {
  const GArray *views = listing->views;
  g_autoptr(SinoStack) model = open_model(views, error);
  bool are_counts = false;
  if (!model || !check_numbers(views, &are_counts, warnings, error))
    return false;
  int64_t previous = sino_listed(views, 0)->number - 1, first_missing = 0;
  if (listing->naming.prefix && previous < SINO_MAX_FRAMES)
    previous = MIN(previous, 0);
  size_t number = 0, missing = 0;
  for (size_t i = 0; i < views->len; i++) {
    const SinoListed *file = sino_listed(views, i);
    size_t gap = are_counts ? sino_listing_gap(listing, previous, file->number) : 0;
    first_missing = missing ? first_missing : previous + 1;
    missing += gap, previous = file->number;
    number += gap * model->frames;
    if (!sino_check_frames(listing->naming.series, number + model->frames, model->rows,
                           model->columns, error) ||
        !add_references(contents, listing, next_reference, file->number, warnings, error))
      return false;
    guint before = contents->frames->len;
    if (model->frames == 1)
      sino_contents_add(contents, sino_tiff_like(file->path, model), SINO_FRAME_VIEW, number);
    else if (!sino_contents_add_tiff(contents, file->path, SINO_FRAME_VIEW, number, warnings,
                                     error))
      return false;
    number += contents->frames->len - before;
  }
  if (missing)
    sino_warn(warnings, "%s: %zu file%s missing, from number %" G_GINT64_FORMAT " on.",
              listing->naming.series, missing, missing == 1 ? " is" : "s are", first_missing);
  return true;
}

static void describe(SinoContents *contents) {
  contents->stream.format = "tiff-folder";
  contents->flats_place = " named like flat_0001.tif, nor a subfolder of flats";
  contents->may_lack_last = true;
}

bool sino_folder_read(SinoContents *contents, const SinoFolderRequest *request, GPtrArray *warnings,
                      SinoError *error) {
  g_autoptr(GError) why = NULL;
  g_autoptr(GDir) readable = g_dir_open(request->folder, 0, &why);
  if (!readable)
    return SINO_REFUSE(error, "%s.", why->message);
  if (request->follow || request->prefix)
    describe(contents);
  if (request->follow)
    return sino_folder_follow(contents, request, warnings, error);

  g_autoptr(SinoListing) listing =
      sino_listing_new(request->folder, &(SinoNaming){.prefix = request->prefix});
  if (!listing->views->len)
    return true;
  describe(contents);
  if (request->prefix)
    g_array_set_size(listing->references, 0);
  for (guint i = 0; !request->prefix && i < listing->other_series->len; i++)
    sino_listing_warn_of_other(listing, i, warnings);
  g_strlcpy(contents->stream.ct.frames_from, listing->naming.series, SINO_PART_BYTES);
  size_t next_reference = 0;
  return add_views(contents, listing, &next_reference, warnings, error) &&
         add_references(contents, listing, &next_reference, INT64_MAX, warnings, error);
}

static int by_name(gconstpointer a, gconstpointer b) {
  return strcmp(*(char *const *)a, *(char *const *)b);
}

static GPtrArray *names_like(const char *folder, const char *pattern) {
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name = NULL; entries && (name = g_dir_read_name(entries));)
    if (*name != '.' && g_regex_match_simple(pattern, name, G_REGEX_CASELESS | G_REGEX_RAW, 0))
      g_ptr_array_add(names, g_strdup(name));
  g_ptr_array_sort(names, by_name);
  return names;
}

char *sino_folder_find_master(const char *folder, SinoError *error) {
  static const char *const likeliest_first[] = {"\\.nxs?$", "master\\.h5$", "\\.(h5|hdf5?)$"};
  for (size_t i = 0; i < G_N_ELEMENTS(likeliest_first); i++) {
    g_autoptr(GPtrArray) names = names_like(folder, likeliest_first[i]);
    if (names->len == 1)
      return g_build_filename(folder, names->pdata[0], NULL);
    if (names->len) {
      g_ptr_array_add(names, NULL);
      g_autofree char *list = g_strjoinv(", ", (char **)names->pdata);
      sino_error_set(error, SINO_ERROR_INPUT, "%s has several HDF5 files. Give one of them: %s.",
                     folder, list);
      return NULL;
    }
  }
  sino_error_set(error, SINO_ERROR_INPUT,
                 "%s: this is a folder with no TIFF frames in it, and no HDF5 file.", folder);
  return NULL;
}
