/* Turns physical bounds into the searches of one window.
 *
 * A row should be as long as it can be while a track stays within a bin or two. No one length suits
 * every orbit, so there is a ladder of them. Each rung has a bank, and a pass for each number of
 * harmonics, over the frequencies at which the rung before it no longer holds every orbit. */
#pragma once

#include "pulsar/bank.h"

#include <math.h>

SINO_BEGIN_DECLS

enum { SINO_MAX_HARMONICS = 32, SINO_MAX_PASSES = 6, SINO_MAX_RUNGS = 20 };
enum { SINO_MAX_SAMPLES = 200000000 }; /* in a window: a DPS must fit one texture */

/* What the Hough transform adds up along a track: each cell's power, or a vote if it is bright. */
typedef enum { SINO_STATISTIC_POWER, SINO_STATISTIC_VOTES } SinoStatistic;

typedef struct {
  double spin_low_hz, spin_high_hz; /* of the fundamental */
  SinoOrbitBounds orbit;
  int harmonics;
  double false_alarms; /* per window, over all trials */
  size_t dm_count;
  size_t candidates; /* about how many faint tracks to climb, at most; 0 for none */
  SinoZapList zaps;  /* must outlive the ladder */
  SinoStatistic statistic;
} SinoSearchBounds;

/* Bins are those of the highest harmonic. */
typedef struct {
  int harmonics;
  size_t first_bin, end_bin;
  double voxels;     /* the pairs of a template and a bin that are tried */
  double log_trials; /* voxels times DMs, over this pass's share of the false alarms */
  /* On a sum of power less 1, or of votes: to be a detection as it is, and to be worth a climb. */
  float threshold, faint_threshold;
  double bright_share; /* the share of noise's cells that vote */
} SinoPass;

typedef struct {
  SinoDpsShape shape;
  SinoBank bank;
  SinoPass passes[SINO_MAX_PASSES];
  size_t pass_count;
} SinoRung;

typedef struct {
  SinoSearchBounds bounds;
  size_t samples;
  double tsamp_s;
  SinoRung rungs[SINO_MAX_RUNGS];
  size_t rung_count; /* 0 if the window is too short to hold any of the spin range */
  /* The orbits that accelerate hardest are searched with this many harmonics. It is less than was
   * asked for where more would take a very large bank, and add little on rows so short. */
  int fewest_harmonics;
  size_t candidates; /* about how many faint tracks noise will give */
} SinoLadder;

/* The passes share the false alarms equally. If there are climbs, those get this much of them. */
#define SINO_CLIMB_SHARE 0.7

/* Refuses bounds that no ladder can cover, naming what to narrow. */
bool sino_ladder_make(SinoLadder *ladder, const SinoSearchBounds *bounds, size_t samples,
                      double tsamp_s, SinoError *error);
void sino_ladder_clear(SinoLadder *ladder);

/* Part of the spin range. Parts that meet share no bin, and leave none out. */
typedef struct {
  double low_hz, high_hz;
} SinoSpins;

#define SINO_ALL_SPINS ((SinoSpins){0, INFINITY})

/* Narrows a pass's bins to those of these spins. It may be left with none. */
SinoPass sino_pass_within(const SinoRung *rung, SinoPass pass, SinoSpins spins);

/* The voxels of one DM, within these spins. */
double sino_ladder_voxels(const SinoLadder *ladder, SinoSpins spins);

SINO_END_DECLS
