#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <sys/sendfile.h>
#include <unistd.h>

bool sino_cannot_write(const char *name, SinoError *error) {
  return SINO_FAIL(error, "%s: cannot write: %s.", name, g_strerror(errno));
}

SinoDraft *sino_draft_new(const char *path, SinoError *error) {
  g_autofree char *folder = g_path_get_dirname(path), *base = g_path_get_basename(path);
  SinoDraft *draft = g_new(SinoDraft, 1);
  draft->path = g_strdup(path);
  draft->temporary = g_strdup_printf("%s/.%s" SINO_DRAFT_MARK "XXXXXX", folder, base);
  draft->fd = g_mkstemp_full(draft->temporary, O_RDWR | O_CLOEXEC, 0666);
  if (draft->fd < 0) {
    sino_cannot_write(path, error);
    g_clear_pointer(&draft, sino_draft_free);
  }
  return draft;
}

void sino_draft_free(SinoDraft *draft) {
  if (draft->fd >= 0) {
    close(draft->fd);
    g_unlink(draft->temporary);
  }
  g_free(draft->path);
  g_free(draft->temporary);
  g_free(draft);
}

bool sino_draft_commit(SinoDraft *draft, SinoError *error) {
  if (fsync(draft->fd) != 0 || g_rename(draft->temporary, draft->path) != 0)
    return sino_cannot_write(draft->path, error);
  close(draft->fd);
  draft->fd = -1;
  return true;
}

bool sino_write_all(int fd, const char *name, const void *bytes, size_t length, SinoError *error) {
  for (size_t done = 0; done < length;) {
    ssize_t written = write(fd, (const char *)bytes + done, length - done);
    if (written < 0 && errno != EINTR)
      return sino_cannot_write(name, error);
    done += (size_t)MAX(written, 0);
  }
  return true;
}

bool sino_write_file(const char *path, const void *bytes, size_t length, SinoError *error) {
  g_autoptr(SinoDraft) draft = sino_draft_new(path, error);
  return draft && sino_write_all(draft->fd, path, bytes, length, error) &&
         sino_draft_commit(draft, error);
}

static bool copy_file(const char *from, const char *path, SinoError *error) {
  g_autoptr(SinoDraft) draft = sino_draft_new(path, error);
  if (!draft)
    return false;
  int source = open(from, O_RDONLY | O_CLOEXEC);
  ssize_t sent = source < 0 ? -1 : 1;
  while (sent > 0)
    sent = sendfile(draft->fd, source, NULL, 1 << 30);
  bool ok = sent == 0 ? sino_draft_commit(draft, error) : sino_cannot_write(path, error);
  if (source >= 0)
    close(source);
  return ok;
}

/* Neither kind of link can replace a file, so it is made under a draft's name. */
static bool put_link(int (*make)(const char *, const char *), const char *target,
                     const char *path) {
  g_autoptr(SinoDraft) draft = sino_draft_new(path, &(SinoError){0});
  return draft && g_unlink(draft->temporary) == 0 && make(target, draft->temporary) == 0 &&
         g_rename(draft->temporary, path) == 0;
}

bool sino_file_duplicate(const char *from, const char *path, SinoError *error) {
  return put_link(link, from, path) || copy_file(from, path, error);
}

bool sino_file_link(const char *target, const char *path, SinoError *error) {
  g_autofree char *folder = g_path_get_dirname(path),
                  *from = g_build_filename(folder, target, NULL);
  return put_link(symlink, target, path) || sino_file_duplicate(from, path, error);
}
