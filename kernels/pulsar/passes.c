#include "pulsar/passes.h"
#include "device/backend.h"
#include "pulsar/hough.h"
#include "pulsar/significance.h"
#include "pulsar/votes.h"

#include <math.h>
#include <stdlib.h>

enum { PEAKS_PER_PASS = 8192, SEPARATION_BINS = 8 };

struct SinoPasses {
  SinoQueue *queue;
  const SinoLadder *ladder;
  SinoSpins spins;
  SinoHough *plans[SINO_MAX_RUNGS]; /* each is made when first needed */
  SinoHalf *votes;                  /* device memory, for the largest spectrum */
  SinoPeak peaks[PEAKS_PER_PASS], rescored[PEAKS_PER_PASS];
  SinoCandidate candidates[2 * SINO_MAX_PASSES * PEAKS_PER_PASS];
  size_t count;
};

typedef struct {
  const SinoRung *rung;
  const SinoPass *pass;
  SinoHough *plan;
  SinoDps power, votes;
  size_t dm_index;
} Search;

SinoPasses *sino_passes_create(SinoQueue *queue, const SinoLadder *ladder, SinoSpins spins,
                               SinoError *error) {
  SinoPasses *passes = sino_calloc(1, sizeof *passes, error);
  if (!passes)
    return NULL;
  passes->queue = queue;
  passes->ladder = ladder;
  passes->spins = spins;
  size_t cells = 0;
  for (const SinoRung *rung = ladder->rungs; rung < ladder->rungs + ladder->rung_count; rung++)
    cells = SINO_MAX(cells, rung->shape.rows * rung->shape.bins);
  if (ladder->bounds.statistic == SINO_STATISTIC_POWER || !cells)
    return passes;
  passes->votes = sino_device_alloc(queue->device, cells * sizeof(SinoHalf), error);
  if (passes->votes)
    return passes;
  free(passes);
  return NULL;
}

void sino_passes_destroy(SinoPasses *passes) {
  if (!passes)
    return;
  for (size_t rung = 0; rung < SINO_MAX_RUNGS; rung++)
    sino_hough_destroy(passes->plans[rung]);
  sino_device_free(passes->queue->device, passes->votes);
  free(passes);
}

static double terms_of(const Search *search) {
  return (double)search->rung->shape.rows * search->pass->harmonics;
}

/* A peak at the edge of the spins must beat its neighbours beyond it, as in a search of them all.
 */
static bool find_peaks(SinoPasses *passes, const Search *search, const SinoDps *dps,
                       float threshold, size_t *found, SinoError *error) {
  const SinoPass *pass = search->pass, own = sino_pass_within(search->rung, *pass, passes->spins);
  SinoHoughQuery query = {
      pass->harmonics, SINO_MAX(own.first_bin, pass->first_bin + SEPARATION_BINS) - SEPARATION_BINS,
      SINO_MIN(own.end_bin + SEPARATION_BINS, pass->end_bin), threshold, SEPARATION_BINS};
  size_t count = 0;
  bool ok =
      own.first_bin == own.end_bin ||
      sino_hough_search(search->plan, dps, &query, passes->peaks, PEAKS_PER_PASS, &count, error);
  *found = 0;
  for (const SinoPeak *peak = passes->peaks; ok && peak < passes->peaks + count; peak++)
    if (peak->bin >= own.first_bin && peak->bin < own.end_bin)
      passes->peaks[(*found)++] = *peak;
  return ok;
}

/* Sums another spectrum along the tracks that were found. */
static bool rescore(SinoPasses *passes, const Search *search, const SinoDps *dps, size_t found,
                    SinoError *error) {
  memcpy(passes->rescored, passes->peaks, found * sizeof(SinoPeak));
  return sino_hough_rescore(search->plan, dps, search->pass->harmonics, passes->rescored, found,
                            error);
}

/* `peak` is a sum of power. */
static SinoCandidate *add_candidate(SinoPasses *passes, const Search *search,
                                    const SinoPeak *peak) {
  const SinoRung *rung = search->rung;
  const SinoPass *pass = search->pass;
  double terms = terms_of(search);
  passes->candidates[passes->count] =
      (SinoCandidate){.orbit = sino_template_orbit(&rung->bank.templates[peak->track], &rung->shape,
                                                   peak->bin, pass->harmonics),
                      .dm_index = search->dm_index,
                      .rows = rung->shape.rows,
                      .harmonics = pass->harmonics,
                      .excess = peak->sum,
                      .log_expected = sino_log_chance(peak->sum + terms, terms) + pass->log_trials};
  return &passes->candidates[passes->count++];
}

static bool sum_power(SinoPasses *passes, const Search *search, SinoError *error) {
  size_t found = 0;
  if (!find_peaks(passes, search, &search->power, search->pass->faint_threshold, &found, error))
    return false;
  for (size_t i = 0; i < found; i++)
    add_candidate(passes, search, &passes->peaks[i]);
  return true;
}

/* Votes alone decide whether a track is significant. Among those that are, power tells more. */
static void add_voted(SinoPasses *passes, const Search *search, const SinoPeak *peak, float votes) {
  const SinoPass *pass = search->pass;
  SinoCandidate *candidate = add_candidate(passes, search, peak);
  double log_expected =
      sino_log_vote_chance(votes, terms_of(search), pass->bright_share) + pass->log_trials;
  if (votes < pass->threshold || log_expected < candidate->log_expected)
    candidate->log_expected = log_expected;
}

/* Every track near a bright pulsar's has every vote, so the peak of the votes can be far from it.
 * This adds the peaks of power whose votes are significant. */
static bool add_brightest(SinoPasses *passes, const Search *search, SinoError *error) {
  const SinoPass *pass = search->pass;
  double terms = terms_of(search);
  double log_chance = log(passes->ladder->bounds.false_alarms) - pass->log_trials;
  size_t found = 0;
  if (!find_peaks(passes, search, &search->power,
                  (float)(sino_sum_for_chance(log_chance, terms) - terms), &found, error) ||
      !rescore(passes, search, &search->votes, found, error))
    return false;
  for (size_t i = 0; i < found; i++)
    if (passes->rescored[i].sum > pass->threshold)
      add_voted(passes, search, &passes->peaks[i], passes->rescored[i].sum);
  return true;
}

static bool count_votes(SinoPasses *passes, const Search *search, SinoError *error) {
  const SinoPass *pass = search->pass;
  size_t found = 0;
  if (!sino_votes_cast(passes->queue, &search->power, pass->bright_share, passes->votes, error) ||
      !find_peaks(passes, search, &search->votes, pass->faint_threshold, &found, error) ||
      !rescore(passes, search, &search->power, found, error))
    return false;
  for (size_t i = 0; i < found; i++)
    add_voted(passes, search, &passes->rescored[i], passes->peaks[i].sum);
  return !found || passes->peaks[0].sum < pass->threshold || add_brightest(passes, search, error);
}

bool sino_passes_run(SinoPasses *passes, size_t rung, size_t dm_index, const SinoHalf *power,
                     const SinoCandidate **candidates, size_t *count, SinoError *error) {
  const SinoRung *own = &passes->ladder->rungs[rung];
  if (!passes->plans[rung])
    passes->plans[rung] = sino_hough_create(passes->queue, &own->bank, own->shape.rows, error);
  Search search = {.rung = own,
                   .plan = passes->plans[rung],
                   .power = {power, own->shape.rows, own->shape.bins},
                   .votes = {passes->votes, own->shape.rows, own->shape.bins},
                   .dm_index = dm_index};
  bool ok = search.plan != NULL;
  passes->count = 0;
  for (search.pass = own->passes; ok && search.pass < own->passes + own->pass_count; search.pass++)
    ok = passes->votes ? count_votes(passes, &search, error) : sum_power(passes, &search, error);
  *candidates = passes->candidates;
  *count = passes->count;
  return ok;
}
