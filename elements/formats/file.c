#include "formats/file.h"

#include <errno.h>
#include <fcntl.h>
#include <glib/gstdio.h>
#include <unistd.h>

static bool cannot_write(const char *name, SinoError *error) {
  return SINO_FAIL(error, "%s: cannot write: %s.", name, g_strerror(errno));
}

SinoDraft *sino_draft_new(const char *path, SinoError *error) {
  g_autofree char *folder = g_path_get_dirname(path), *base = g_path_get_basename(path);
  SinoDraft *draft = g_new(SinoDraft, 1);
  draft->path = g_strdup(path);
  draft->temporary = g_strdup_printf("%s/.%s" SINO_DRAFT_MARK "XXXXXX", folder, base);
  draft->fd = g_mkstemp_full(draft->temporary, O_RDWR | O_CLOEXEC, 0666);
  if (draft->fd < 0) {
    cannot_write(path, error);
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
    return cannot_write(draft->path, error);
  close(draft->fd);
  draft->fd = -1;
  return true;
}

bool sino_write_all(int fd, const char *name, const void *bytes, size_t length, SinoError *error) {
  for (size_t done = 0; done < length;) {
    ssize_t written = write(fd, (const char *)bytes + done, length - done);
    if (written < 0 && errno != EINTR)
      return cannot_write(name, error);
    done += (size_t)MAX(written, 0);
  }
  return true;
}

bool sino_write_file(const char *path, const void *bytes, size_t length, SinoError *error) {
  g_autoptr(SinoDraft) draft = sino_draft_new(path, error);
  return draft && sino_write_all(draft->fd, path, bytes, length, error) &&
         sino_draft_commit(draft, error);
}
