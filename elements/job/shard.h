/* One node's part of a job. docs/shards.md says how the work is divided. */
#pragma once

#include "job/json.h"
#include "job/settings.h"

enum { SINO_MOST_SHARDS = 100000 };

/* Of the `shard` member of a summary, and of the files of peaks beside it. */
enum { SINO_SHARD_VERSION = 1 };

/* A `count` of 0 is a job that is not sharded. */
typedef struct {
  size_t index, count;
} SinoShard;

/* Reads the shard option: I/N, or auto for the rank that MPI or Slurm has given this process. */
bool sino_shard_parse(const SinoOptions *settings, SinoShard *shard, SinoError *error);

/* Where a shard's share of some items starts. Shares differ by one at most. */
static inline size_t sino_shard_start(SinoShard shard, size_t items) {
  return shard.count ? items * shard.index / shard.count : 0;
}

static inline size_t sino_shard_end(SinoShard shard, size_t items) {
  return shard.count ? items * (shard.index + 1) / shard.count : items;
}

/* Adds what a merge needs: the shard's place, and the options that shape its results. Their paths
 * are made absolute. */
void sino_shard_describe(SinoShard shard, const SinoOptions *settings, SinoJobKind kind,
                         JsonObject *object);
