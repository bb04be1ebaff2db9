/* Files that appear whole or not at all. */
#pragma once

#include "device/error.h"

#include <glib.h>

/* In the name of every draft. */
#define SINO_DRAFT_MARK ".sinoflow-draft-"

/* A hidden file beside its final path. */
typedef struct {
  char *path, *temporary;
  int fd;
} SinoDraft;

SinoDraft *sino_draft_new(const char *path, SinoError *error);
/* Removes the draft, unless it was committed. */
void sino_draft_free(SinoDraft *draft);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoDraft, sino_draft_free)

/* Syncs the draft to disk, and gives it its final name. */
bool sino_draft_commit(SinoDraft *draft, SinoError *error);

/* `name` is for the error. */
bool sino_write_all(int fd, const char *name, const void *bytes, size_t length, SinoError *error);

/* A whole file at once, through a draft. */
bool sino_write_file(const char *path, const void *bytes, size_t length, SinoError *error);

/* Each replaces `path` in one step: the first with a hard link, and the second with a symbolic link
 * to `target`, which is relative to it. On a disk that has no links, they copy. */
bool sino_file_duplicate(const char *from, const char *path, SinoError *error);
bool sino_file_link(const char *target, const char *path, SinoError *error);

/* Fails, with errno as the cause. */
bool sino_cannot_write(const char *name, SinoError *error);
