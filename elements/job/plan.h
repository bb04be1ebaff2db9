/* The whole job's plan, from its options and its stream's description. */
#pragma once

#include "job/plan_ct.h"
#include "job/shard.h"
#include "job/stream.h"
#include "pulsar/ladder.h"
#include "pulsar/series.h"

/* Raw blocks that may wait between the source and the first kernel. */
enum { SINO_QUEUED_BLOCKS = 2 };

/* While a window is searched, series may wait for a hop, or this fraction of a window if less. */
enum { SINO_AHEAD_PARTS = 8 };

typedef struct {
  GArray *all_dms;           /* doubles, ascending; NaN for a series of unknown DM */
  GArray *dms;               /* those that this shard keeps, from `first_dm` on */
  size_t first_dm, most_dms; /* the second is of any shard */
  bool may_share;            /* sums over subbands */
  SinoSpins spins;           /* that this shard searches */
  GArray *zaps;              /* of SinoZap, or NULL */
  SinoSeriesFormat series;   /* the window and hop are multiples of its downsampling */
  SinoLadder *ladder;        /* of a full window; see sino_ladder_new() */
  size_t dps_bytes;          /* enough for any rung of any window */
} SinoPulsarPlan;

/* Lengths are in spectra or in views. */
typedef struct {
  size_t block, window, hop;
  size_t block_bytes;  /* as the source reads it, at most */
  double seconds_each; /* of real time */
  size_t memory_bytes, budget_bytes;
  SinoShard shard;
  SinoPulsarPlan pulsar;
  SinoCtPlan ct;
} SinoPlan;

/* Refuses a plan that does not fit the memory option, naming what to change. */
bool sino_plan_make(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                    const SinoDeviceInfo *device, GPtrArray *warnings, SinoError *error);
void sino_plan_clear(SinoPlan *plan);

/* Adds the settings that the plan really uses. */
void sino_plan_describe(const SinoPlan *plan, const SinoStream *stream, JsonObject *object);

/* The length of a live stream's block at `position`. One ends wherever a hop can be searched, so
 * that no trigger waits for a block to fill. */
size_t sino_plan_live_block(const SinoPlan *plan, const SinoBand *band, uint64_t position);

/* Whether the options of a CT job call for a preview at each hop, even from a file. */
bool sino_ct_previews(const SinoOptions *settings);

/* A ladder that is counted by references. */
SinoLadder *sino_ladder_new(const SinoSearchBounds *bounds, size_t samples, double tsamp_s,
                            SinoError *error);
SinoLadder *sino_ladder_ref(SinoLadder *ladder);
void sino_ladder_unref(SinoLadder *ladder);

/* The halves of the above, for plan.c. */
bool sino_plan_pulsar(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                      GPtrArray *warnings, SinoError *error);
bool sino_plan_ct(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                  SinoBackend backend, GPtrArray *warnings, SinoError *error);
void sino_plan_describe_pulsar(const SinoPlan *plan, JsonObject *object);
void sino_plan_describe_ct(const SinoPlan *plan, const SinoCtStream *stream, JsonObject *object);

/* The steps that give a shard its part: DMs before the memory is fitted, and the others after. */
void sino_plan_shard_dms(SinoPlan *plan);
void sino_plan_shard_spins(SinoPlan *plan);
bool sino_plan_shard_slabs(SinoPlan *plan, const SinoOptions *settings, const SinoCtStream *stream,
                           SinoError *error);

/* Sets the window and hop from what was asked, which is 0 where nothing was. `length` is 0 for a
 * stream with no known end. */
bool sino_plan_window(SinoPlan *plan, double window, double hop, uint64_t length, SinoError *error);
