#include "formats/results.h"
#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/file.h>
#include <unistd.h>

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

static bool is_result(const char *name) {
  static const char *const names[] = {"summary.json", "detections.jsonl", "candidates.jsonl",
                                      "volume.tif",   "preview.png",      NULL};
  if (!(g_str_has_suffix(name, ".png") || g_str_has_suffix(name, ".par")) ||
      g_strv_contains(names, name))
    return g_strv_contains(names, name);
  g_autofree char *id = g_strndup(name, strlen(name) - strlen(".png"));
  return g_uuid_string_is_valid(id);
}

static char *make_earlier_folder(const SinoResults *results) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *name = g_date_time_format(now, "earlier/%Y%m%dT%H%M%S.%fZ");
  char *folder = sino_results_path(results, name);
  g_mkdir_with_parents(folder, 0777); /* a failure shows when a file is moved there */
  return folder;
}

static bool clear_earlier(const SinoResults *results, bool overwrite, SinoError *error) {
  g_autoptr(GDir) listing = g_dir_open(results->folder, 0, NULL);
  g_autofree char *earlier = NULL;
  for (const char *name = NULL; listing && (name = g_dir_read_name(listing));) {
    g_autofree char *path = sino_results_path(results, name);
    if (name[0] == '.' && strstr(name, SINO_DRAFT_MARK))
      g_unlink(path); /* of a run that was killed */
    if (!is_result(name))
      continue;
    if (!overwrite && !earlier)
      earlier = make_earlier_folder(results);
    g_autofree char *kept = overwrite ? NULL : g_build_filename(earlier, name, NULL);
    if ((overwrite ? g_unlink(path) : g_rename(path, kept)) != 0)
      return SINO_FAIL(error, "%s: cannot clear this earlier result away: %s.", path,
                       g_strerror(errno));
  }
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
