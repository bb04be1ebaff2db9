/* The results folders of all the shards of one job, as a merge reads them. */
#pragma once

#include "job/shard.h"

typedef struct {
  char *folder;
  JsonObject *summary;
  SinoShard shard;
} SinoShardFolder;

/* `list` names folders, as the input option names files. Each is a shard's, or holds shard-0 and so
 * on. Returns an array of SinoShardFolder in order, or refuses any that are not one whole set. */
GArray *sino_shards_open(const char *list, SinoError *error);

/* Sets the options with which the shards ran, where `settings` has none of its own. */
bool sino_shards_recall(const GArray *shards, SinoJobKind *kind, SinoOptions *settings,
                        SinoError *error);

/* Of the input's last observation, as sino_digest_text() gives it. "" for a live stream. */
const char *sino_shard_digest(const SinoShardFolder *folder);

/* The folder within `out` that --shard auto gives a shard. The caller frees it. */
char *sino_shard_folder(const char *out, size_t index);
