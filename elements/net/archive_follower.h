/* Brings one publisher, or one journal file, into an archive. */
#pragma once

#include "net/archive.h"

typedef struct {
  const SinoKeys *keys; /* may be NULL */
  const char *replay;   /* NULL to learn it */
  double silence_s;
  bool once; /* stop on holding what a publisher had when it first answered */
  GCancellable *cancel;
  SinoNote note;
} SinoFollowing;

typedef struct SinoFollower SinoFollower;

/* `origin` is a PUB address, a journal, or a folder that holds one. What `how` points to must
 * outlive it. */
SinoFollower *sino_follower_new(const char *origin, const SinoFollowing *how, SinoError *error);
void sino_follower_free(SinoFollower *follower);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoFollower, sino_follower_free)

bool sino_origin_is_address(const char *origin);

/* Returns when it is done or cancelled, so give each its own thread. If the archive fails, it
 * cancels the others. */
bool sino_follower_run(SinoFollower *follower, SinoArchive *archive, SinoError *error);

uint64_t sino_follower_malformed(const SinoFollower *follower);
