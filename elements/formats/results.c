#include "formats/results.h"
#include "formats/file.h"
#include "formats/peaks.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

/* Patterns of names within the folder. */
#define UUID "[[:xdigit:]]{8}(-[[:xdigit:]]{4}){3}-[[:xdigit:]]{12}"
#define VOLUME_SUFFIX "\\.(tif|h5|nrrd)"
#define LINKED "preview\\.png|volume" VOLUME_SUFFIX
#define SERIES "series"
#define OF_SERIES SERIES "/volume-[0-9]+-[0-9]+" VOLUME_SUFFIX
#define SUBFOLDER "[0-9]+-" UUID
#define HISTORY "history"
#define PAGE HISTORY "/[0-9]+"
#define PEAKS SINO_PEAKS_FOLDER "/[0-9]+-[0-9]+-[0-9]+\\.txt"
#define OUR_FOLDER SUBFOLDER "|(" SUBFOLDER "/)?" SERIES "|" HISTORY "|" PAGE "|" SINO_PEAKS_FOLDER
#define LISTS "(" PAGE "/)?(detections|candidates)\\.jsonl|" PAGE "/observations\\.jsonl"
#define OF_SCAN LINKED "|" OF_SERIES "|summary\\.json"
#define RESULT "(" SUBFOLDER "/)?(" OF_SCAN ")|" LISTS "|" PEAKS "|" UUID "\\.(png|par|tim)"

struct SinoResults {
  char *folder;
  int lock;
};

static bool in_use(const char *folder, SinoError *error) {
  return SINO_REFUSE(error, "%s: another sinoflow is writing there. Choose another --out.", folder);
}

bool sino_results_check(const char *folder, SinoError *error) {
  g_autofree char *existing = g_strdup(folder);
  while (!g_file_test(existing, G_FILE_TEST_EXISTS) && !g_str_equal(existing, ".")) {
    g_autofree char *child = existing;
    existing = g_path_get_dirname(child);
  }
  if (!g_file_test(existing, G_FILE_TEST_IS_DIR))
    return SINO_REFUSE(error, "--out %s: %s is not a folder.", folder, existing);
  if (g_access(existing, W_OK | X_OK) != 0)
    return SINO_FAIL(error, "--out %s: cannot write in %s: %s.", folder, existing,
                     g_strerror(errno));
  int fd = open(folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  bool locked = fd >= 0 && flock(fd, LOCK_SH | LOCK_NB) != 0 && errno == EWOULDBLOCK;
  if (fd >= 0)
    close(fd);
  return !locked || in_use(folder, error);
}

/* Names are bytes, in any encoding. */
static GRegex *pattern_new(const char *pattern) {
  g_autofree char *whole = g_strdup_printf("\\A(%s)\\z", pattern);
  return g_regex_new(whole, G_REGEX_RAW, 0, NULL);
}

/* The names within `folder` that match, looking also into the folders that hold results. */
static GPtrArray *list(const char *folder, const char *pattern) {
  g_autoptr(GRegex) wanted = pattern_new(pattern), ours = pattern_new(OUR_FOLDER);
  g_autoptr(GPtrArray) folders = g_ptr_array_new_with_free_func(g_free);
  GPtrArray *names = g_ptr_array_new_with_free_func(g_free);
  g_ptr_array_add(folders, g_strdup(""));
  for (guint i = 0; i < folders->len; i++) {
    g_autofree char *path = g_build_filename(folder, folders->pdata[i], NULL);
    g_autoptr(GDir) listing = g_dir_open(path, 0, NULL);
    for (const char *base = NULL; listing && (base = g_dir_read_name(listing));) {
      g_autofree char *name = g_build_filename(folders->pdata[i], base, NULL);
      if (g_regex_match(ours, name, 0, NULL))
        g_ptr_array_add(folders, g_strdup(name));
      if (g_regex_match(wanted, name, 0, NULL))
        g_ptr_array_add(names, g_strdup(name));
    }
  }
  return names;
}

bool sino_results_include(const char *folder, const char *path) {
  GStatBuf file, result;
  if (g_stat(path, &file) != 0)
    return false;
  g_autoptr(GPtrArray) names = list(folder, RESULT);
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *other = g_build_filename(folder, names->pdata[i], NULL);
    if (g_stat(other, &result) == 0 && result.st_dev == file.st_dev && result.st_ino == file.st_ino)
      return true;
  }
  return false;
}

/* Moves files into the folder `to`, or deletes them if that is NULL. */
static bool move_away(const SinoResults *results, const GPtrArray *names, const char *to,
                      SinoError *error) {
  for (guint i = 0; i < names->len; i++) {
    g_autofree char *path = sino_results_path(results, names->pdata[i]),
                    *kept = to ? g_build_filename(to, names->pdata[i], NULL) : NULL,
                    *parent = to ? g_path_get_dirname(kept) : NULL;
    if (to ? g_mkdir_with_parents(parent, 0777) != 0 || g_rename(path, kept) != 0
           : g_unlink(path) != 0)
      return SINO_FAIL(error, "%s: cannot clear this earlier result away: %s.", path,
                       g_strerror(errno));
  }
  return true;
}

/* Folders go only if they are empty. The inner ones are listed last. */
static void tidy(const SinoResults *results, const char *pattern, int (*discard)(const char *)) {
  g_autoptr(GPtrArray) names = list(results->folder, pattern);
  for (guint i = names->len; i-- > 0;) {
    g_autofree char *path = sino_results_path(results, names->pdata[i]);
    discard(path);
  }
}

static bool clear_earlier(const SinoResults *results, bool overwrite, SinoError *error) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *name = g_date_time_format(now, "earlier/%Y%m%dT%H%M%S.%fZ"),
                  *earlier = sino_results_path(results, name);
  g_autoptr(GPtrArray) names = list(results->folder, RESULT);
  tidy(results, "(.*/)?\\..*\\" SINO_DRAFT_MARK ".*", unlink); /* of a run that was killed */
  if (!move_away(results, names, overwrite ? NULL : earlier, error))
    return false;
  tidy(results, OUR_FOLDER, rmdir);
  return true;
}

static bool claim(SinoResults *results, bool overwrite, SinoError *error) {
  if (g_mkdir_with_parents(results->folder, 0777) == 0)
    results->lock = open(results->folder, O_RDONLY | O_DIRECTORY | O_CLOEXEC);
  if (results->lock < 0)
    return SINO_FAIL(error, "%s: cannot make this folder: %s.", results->folder, g_strerror(errno));
  if (flock(results->lock, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK)
    return in_use(results->folder, error);
  return clear_earlier(results, overwrite, error);
}

SinoResults *sino_results_open(const char *folder, bool overwrite, SinoError *error) {
  SinoResults *results = g_new(SinoResults, 1);
  *results = (SinoResults){g_strdup(folder), -1};
  if (!claim(results, overwrite, error))
    g_clear_pointer(&results, sino_results_close);
  return results;
}

void sino_results_close(SinoResults *results) {
  if (results->lock >= 0)
    close(results->lock);
  g_free(results->folder);
  g_free(results);
}

char *sino_results_path(const SinoResults *results, const char *name) {
  return g_build_filename(results->folder, name, NULL);
}

bool sino_results_write(const SinoResults *results, const char *name, const void *bytes,
                        size_t length, SinoError *error) {
  g_autofree char *path = sino_results_path(results, name);
  return sino_write_file(path, bytes, length, error);
}

char *sino_results_series_name(uint64_t first_view, size_t views, const char *suffix) {
  return g_strdup_printf(SERIES "/volume-%012" G_GUINT64_FORMAT "-%012" G_GUINT64_FORMAT "%s",
                         first_view, first_view + views - 1, suffix);
}

char *sino_results_scan_name(unsigned number, const char *id) {
  return g_strdup_printf("%06u-%s", number, id);
}

char *sino_results_page_name(unsigned number) {
  return g_strdup_printf(HISTORY "/%06u", number);
}

bool sino_results_make_folder(const SinoResults *results, const char *name, SinoError *error) {
  g_autofree char *path = sino_results_path(results, name);
  return g_mkdir_with_parents(path, 0777) == 0 || sino_cannot_write(path, error);
}

bool sino_results_link(const SinoResults *results, const char *subfolder, const char *name,
                       SinoError *error) {
  g_autofree char *target = g_build_filename(subfolder, name, NULL),
                  *path = sino_results_path(results, name);
  return sino_file_link(target, path, error);
}

/* Files are duplicated and then replaced, so that a viewer never finds them missing. */
bool sino_results_move_scan(const SinoResults *results, const char *subfolder, SinoError *error) {
  if (!sino_results_make_folder(results, subfolder, error))
    return false;
  g_autofree char *to = sino_results_path(results, subfolder);
  g_autoptr(GPtrArray) series = list(results->folder, OF_SERIES),
                       names = list(results->folder, LINKED "|summary\\.json");
  for (guint i = 0; i < names->len; i++) {
    const char *name = names->pdata[i];
    g_autofree char *path = sino_results_path(results, name),
                    *kept = g_build_filename(to, name, NULL);
    if (g_file_test(path, G_FILE_TEST_IS_SYMLINK)) /* an earlier try got this far */
      continue;
    if (!sino_file_duplicate(path, kept, error) ||
        (!g_str_equal(name, "summary.json") && !sino_results_link(results, subfolder, name, error)))
      return false;
  }
  if (!move_away(results, series, to, error))
    return false;
  tidy(results, SERIES, rmdir);
  return true;
}
