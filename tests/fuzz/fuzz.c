#include "fuzz.h"

#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/mman.h>
#include <unistd.h>

typedef struct {
  char *path; /* a link to the descriptor, unless it is on the disk */
  int fd;
} File;

static char *folder;
static GHashTable *files; /* by name */

GPtrArray *fuzz_parts(const uint8_t *data, size_t size) {
  const size_t mark_bytes = strlen(FUZZ_PART_MARK);
  const uint8_t *end = data + size, *mark = NULL;
  GPtrArray *parts = g_ptr_array_new_with_free_func((GDestroyNotify)g_bytes_unref);
  for (; (mark = memmem(data, (size_t)(end - data), FUZZ_PART_MARK, mark_bytes));
       data = mark + mark_bytes)
    g_ptr_array_add(parts, g_bytes_new(data, (size_t)(mark - data)));
  g_ptr_array_add(parts, g_bytes_new(data, (size_t)(end - data)));
  return parts;
}

char *fuzz_text(const uint8_t *data, size_t size) {
  return g_strndup((const char *)data, size);
}

static void remove_file(void *data) {
  File *file = data;
  g_unlink(file->path);
  close(file->fd);
  g_free(file->path);
  g_free(file);
}

static void remove_folder(void) {
  g_hash_table_unref(files);
  g_rmdir(folder);
}

static File *add_file(const char *name, gboolean is_on_disk) {
  File *file = g_new(File, 1);
  file->path = g_build_filename(folder, name, NULL);
  file->fd = is_on_disk ? open(file->path, O_RDWR | O_CREAT | O_CLOEXEC, 0600)
                        : memfd_create(name, MFD_CLOEXEC);
  g_autofree char *target = g_strdup_printf("/proc/self/fd/%d", file->fd);
  if (file->fd < 0 || (!is_on_disk && symlink(target, file->path) != 0))
    g_error("cannot make %s.", file->path);
  g_hash_table_insert(files, g_strdup(name), file);
  return file;
}

static File *find_file(const char *name, gboolean is_on_disk) {
  if (!files) {
    files = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, remove_file);
    folder = g_dir_make_tmp("sinoflow-fuzz-XXXXXX", NULL);
    if (!folder || atexit(remove_folder) != 0)
      g_error("cannot make a folder in %s.", g_get_tmp_dir());
  }
  File *file = g_hash_table_lookup(files, name);
  return file ? file : add_file(name, is_on_disk);
}

const char *fuzz_file(const char *name, const void *data, size_t size) {
  const File *file = find_file(name, FALSE);
  if (ftruncate(file->fd, (off_t)size) != 0 || pwrite(file->fd, data, size, 0) != (ssize_t)size)
    g_error("cannot fill %s.", file->path);
  return file->path;
}

const char *fuzz_disk_file(const char *name) {
  return find_file(name, TRUE)->path;
}
