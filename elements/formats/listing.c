#include "formats/listing.h"
#include "job/stream.h"

#define DIGITS "0123456789"
#define WORD(words) "(?<![a-z])(" words ")(s|fields?|hst|end)?(?![a-z])"

enum { MAX_NUMBER_DIGITS = 18 };

typedef struct {
  GRegex *tiff, *reference, *views_folder;
  GHashTable *series; /* of arrays of SinoListed, by their path with # for each number */
  char *folder_name;
} Sorter;

static void clear_listed(gpointer listed) {
  g_free(((SinoListed *)listed)->path);
}

static GArray *new_files(void) {
  GArray *files = g_array_new(FALSE, FALSE, sizeof(SinoListed));
  g_array_set_clear_func(files, clear_listed);
  return files;
}

static const char *name_of(const char *path) {
  return strrchr(path, '/') + 1;
}

/* The `field`th run of digits in the file's name, from 1; or -1. */
static int64_t number_in(const char *path, int field) {
  const char *name = name_of(path);
  for (int i = 1; *(name += strcspn(name, DIGITS)); i++) {
    size_t digits = strspn(name, DIGITS);
    if (i == field)
      return g_ascii_strtoll(name + digits - MIN(digits, MAX_NUMBER_DIGITS), NULL, 10);
    name += digits;
  }
  return -1;
}

static char *series_of(const char *path) {
  GString *series = g_string_new_len(path, name_of(path) - path);
  for (const char *c = name_of(path); *c; c++)
    if (!g_ascii_isdigit(*c) || !g_ascii_isdigit(c[1]))
      g_string_append_c(series, g_ascii_isdigit(*c) ? '#' : *c);
  return g_string_free(series, FALSE);
}

/* The last telling word decides, as the sample's name comes first. */
static SinoFrameKind kind_of(const Sorter *sorter, const char *name) {
  size_t own = strlen(sorter->folder_name);
  if (g_str_has_prefix(name, sorter->folder_name) && !g_ascii_isalpha(name[own]))
    name += own;
  g_autoptr(GMatchInfo) match = NULL;
  SinoFrameKind kind = SINO_FRAME_VIEW;
  for (g_regex_match(sorter->reference, name, 0, &match); g_match_info_matches(match);
       g_match_info_next(match, NULL)) {
    g_autofree char *dark = g_match_info_fetch_named(match, "dark");
    kind = dark && *dark ? SINO_FRAME_DARK : SINO_FRAME_FLAT;
  }
  return kind;
}

static void add_file(Sorter *sorter, const char *path, SinoFrameKind kind) {
  char *series = series_of(path);
  GArray *files = g_hash_table_lookup(sorter->series, series);
  if (files)
    kind = sino_listed(files, 0)->kind;
  else if (kind == SINO_FRAME_VIEW)
    kind = kind_of(sorter, name_of(path));
  files = files ? g_array_ref(files) : new_files();
  g_array_append_vals(files, &(SinoListed){g_strdup(path), kind, -1}, 1);
  g_hash_table_insert(sorter->series, series, files);
}

/* Files in a folder of flats or darks are of that `kind`. Adds the paths of all else to `others`.
 */
static void add_folder(Sorter *sorter, const char *folder, SinoFrameKind kind, GPtrArray *others) {
  g_autoptr(GDir) entries = g_dir_open(folder, 0, NULL);
  for (const char *name = NULL; entries && (name = g_dir_read_name(entries));) {
    g_autofree char *path = g_build_filename(folder, name, NULL);
    if (*name != '.' && g_regex_match(sorter->tiff, name, 0, NULL))
      add_file(sorter, path, kind);
    else if (*name != '.' && others)
      g_ptr_array_add(others, g_steal_pointer(&path));
  }
}

static void add_tree(Sorter *sorter, const char *folder) {
  g_autoptr(GPtrArray) others = g_ptr_array_new_with_free_func(g_free);
  add_folder(sorter, folder, SINO_FRAME_VIEW, others);
  for (guint i = 0; i < others->len; i++) {
    const char *name = name_of(others->pdata[i]);
    SinoFrameKind kind = kind_of(sorter, name);
    if (kind != SINO_FRAME_VIEW || g_regex_match(sorter->views_folder, name, 0, NULL))
      add_folder(sorter, others->pdata[i], kind, NULL);
  }
}

static int by_value(gconstpointer a, gconstpointer b) {
  int64_t left = *(const int64_t *)a, right = *(const int64_t *)b;
  return (left > right) - (left < right);
}

static int by_number(gconstpointer a, gconstpointer b) {
  const SinoListed *left = a, *right = b;
  int order = by_value(&left->number, &right->number);
  return order ? order : strcmp(left->path, right->path);
}

/* Names may also hold a date, an energy or an angle. The counter differs in the most files, and
 * over the least range. */
static int counting_field(const GArray *files) {
  g_autofree int64_t *numbers = g_new(int64_t, files->len);
  int best = 0;
  int64_t most = 0, least_range = 0;
  for (int field = 1; number_in(sino_listed(files, 0)->path, field) >= 0; field++) {
    for (size_t i = 0; i < files->len; i++)
      numbers[i] = number_in(sino_listed(files, i)->path, field);
    qsort(numbers, files->len, sizeof *numbers, by_value);
    int64_t distinct = 1, range = numbers[files->len - 1] - numbers[0];
    for (size_t i = 1; i < files->len; i++)
      distinct += numbers[i] != numbers[i - 1];
    if (distinct > most || (distinct == most && range <= least_range))
      best = field, most = distinct, least_range = range;
  }
  return best;
}

static void copy_numbered(GArray *to, const GArray *files, int field, SinoFrameKind kind) {
  for (size_t i = 0; i < files->len; i++) {
    const char *path = sino_listed(files, i)->path;
    g_array_append_vals(to, &(SinoListed){g_strdup(path), kind, number_in(path, field)}, 1);
  }
  g_array_sort(to, by_number);
}

static bool has_prefix(const char *path, const char *prefix) {
  if (!prefix || !g_str_has_prefix(name_of(path), prefix))
    return false;
  const char *number = name_of(path) + strlen(prefix);
  return g_ascii_isdigit(*number) && number[strspn(number, DIGITS)] == '.';
}

/* Higher is likelier to be the views, and 0 is not. A sample may be called "white_oak". */
static uint64_t rank_series(const SinoNaming *naming, const char *series, const GArray *files) {
  const SinoListed *first = sino_listed(files, 0);
  bool is_view = first->kind == SINO_FRAME_VIEW, is_numbered = number_in(first->path, 1) >= 0;
  if (naming->series)
    return g_str_equal(series, naming->series);
  if (has_prefix(first->path, naming->prefix))
    return UINT64_C(1) << 40 | files->len;
  if ((naming->is_growing || naming->prefix) && !(is_view && is_numbered))
    return 0;
  return (uint64_t)is_view << 36 | (uint64_t)files->len << 1 | is_numbered;
}

static const char *best_series(const Sorter *sorter, const SinoNaming *naming) {
  GHashTableIter each;
  gpointer series = NULL, files = NULL;
  const char *best = NULL;
  uint64_t highest = 0;
  for (g_hash_table_iter_init(&each, sorter->series);
       g_hash_table_iter_next(&each, &series, &files);) {
    uint64_t rank = rank_series(naming, series, files);
    if (rank > highest || (best && rank == highest && strcmp(series, best) < 0))
      best = series, highest = rank;
  }
  return best;
}

static void take_views(SinoListing *listing, const Sorter *sorter, const char *series) {
  const GArray *files = g_hash_table_lookup(sorter->series, series);
  if (!listing->naming.field)
    listing->naming.field = counting_field(files);
  copy_numbered(listing->views, files, listing->naming.field, SINO_FRAME_VIEW);
}

static void take_others(SinoListing *listing, const Sorter *sorter, const char *views) {
  bool rivals_all = listing->views->len == 1; /* such as stacks, which need no numbers */
  GHashTableIter each;
  gpointer series = NULL, files = NULL;
  for (g_hash_table_iter_init(&each, sorter->series);
       g_hash_table_iter_next(&each, &series, &files);) {
    SinoFrameKind kind = sino_listed(files, 0)->kind;
    if (series != views && kind != SINO_FRAME_VIEW)
      copy_numbered(listing->references, files, counting_field(files), kind);
    else if (series != views && (rivals_all || number_in(sino_listed(files, 0)->path, 1) >= 0))
      g_ptr_array_add(listing->other_series, g_strdup(series));
  }
  listing->shares_counter = true;
  for (size_t i = 0, view = 0; i < listing->references->len; i++) {
    int64_t number = sino_listed(listing->references, i)->number;
    while (view < listing->views->len && sino_listed(listing->views, view)->number < number)
      view++;
    if (number < 0 || (i && number == sino_listed(listing->references, i - 1)->number) ||
        (view < listing->views->len && sino_listed(listing->views, view)->number == number))
      listing->shares_counter = false;
  }
}

static GRegex *new_regex(const char *pattern) {
  return g_regex_new(pattern, G_REGEX_CASELESS | G_REGEX_RAW, 0, NULL);
}

SinoListing *sino_listing_new(const char *folder, const SinoNaming *naming) {
  g_autoptr(GRegex) tiff = new_regex("\\.tiff?$");
  g_autoptr(GRegex) reference = new_regex("(?<dark>" WORD("dark|df|di|dc") "|drk_)|" WORD(
      "flat|white|bright|open.?beam|ref|ff|ob|io") "|bak_");
  g_autoptr(GRegex) views_folder = new_regex("^(proj|projection|tomo|radio|view|raw|data)s?$");
  g_autoptr(GHashTable) all =
      g_hash_table_new_full(g_str_hash, g_str_equal, g_free, (GDestroyNotify)g_array_unref);
  g_autofree char *whole = g_canonicalize_filename(folder, NULL);
  g_autofree char *folder_name = g_path_get_basename(whole);
  Sorter sorter = {tiff, reference, views_folder, all, folder_name};
  add_tree(&sorter, folder);

  SinoListing *listing = g_new(SinoListing, 1);
  *listing = (SinoListing){new_files(), new_files(), .naming = *naming,
                           .other_series = g_ptr_array_new_with_free_func(g_free)};
  const char *series = best_series(&sorter, naming);
  if (series)
    take_views(listing, &sorter, series);
  take_others(listing, &sorter, series);
  listing->naming.series = g_strdup(series ? series : naming->series);
  return listing;
}

void sino_listing_free(SinoListing *listing) {
  g_array_unref(listing->views);
  g_array_unref(listing->references);
  g_free(listing->naming.series);
  g_ptr_array_unref(listing->other_series);
  g_free(listing);
}

void sino_listing_warn_of_other(const SinoListing *listing, size_t index, GPtrArray *warnings) {
  sino_warn(warnings, "%s is read, and %s is left out.", listing->naming.series,
            (const char *)listing->other_series->pdata[index]);
}

int64_t sino_listing_number(const SinoListing *listing, const char *path) {
  return number_in(path, listing->naming.field);
}

size_t sino_listing_gap(const SinoListing *listing, int64_t before, int64_t after) {
  int64_t missing = after - before - 1;
  for (size_t i = 0; missing > 0 && listing->shares_counter && i < listing->references->len; i++) {
    int64_t number = sino_listed(listing->references, i)->number;
    missing -= number > before && number < after;
  }
  return (size_t)MAX(missing, 0);
}
