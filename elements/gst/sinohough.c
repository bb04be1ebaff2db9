/* Takes dynamic power spectra, and gives each window's candidates: the tracks that are significant
 * after all trials, and the faint ones that are worth a climb. Only these peaks come to the host,
 * and a narrow band of one spectrum if the job shows previews. With `merge`, it takes shards'
 * peaks.
 */
#include "formats/peaks.h"
#include "formats/shards.h"
#include "gst/elements.h"
#include "job/excerpt.h"
#include "pulsar/passes.h"
#include "pulsar/sift.h"

enum { MAX_CANDIDATES = 100000 }; /* a window's most significant are kept */

typedef struct {
  SinoLadder *ladder;
  SinoPasses *passes;
  GArray *candidates;
  GArray *shards; /* in a merge */
  GBytes *excerpt;
  double excerpt_log_expected; /* of the candidate that it shows */
} State;

static void forget_ladder(State *state) {
  g_clear_pointer(&state->passes, sino_passes_destroy);
  g_clear_pointer(&state->ladder, sino_ladder_unref);
}

static bool follow_ladder(SinoStage *stage, SinoLadder *ladder, SinoError *error) {
  State *state = stage->state;
  if (state->ladder != ladder) {
    forget_ladder(state);
    state->ladder = sino_ladder_ref(ladder);
    state->passes = sino_passes_create(stage->queue, ladder, stage->plan->pulsar.spins, error);
  }
  return state->passes != NULL;
}

/* Shows the window's best candidate so far, or else the middle of the spin range. The candidates
 * from `first` on are of this spectrum. */
static bool keep_excerpt(SinoStage *stage, const SinoDps *dps, const SinoTag *tag, guint first,
                         SinoError *error) {
  State *state = stage->state;
  const SinoSearchBounds *bounds = &tag->ladder->bounds;
  SinoCandidate best = {.orbit.f0_hz = 0.5 * (bounds->spin_low_hz + bounds->spin_high_hz),
                        .log_expected = G_MAXDOUBLE};
  for (guint i = first; i < state->candidates->len; i++)
    if (g_array_index(state->candidates, SinoCandidate, i).log_expected < best.log_expected)
      best = g_array_index(state->candidates, SinoCandidate, i);
  if (state->excerpt && best.log_expected >= state->excerpt_log_expected)
    return true;
  g_bytes_unref(state->excerpt);
  state->excerpt = sino_excerpt_new(stage->queue, dps, tag->ladder->rungs[tag->rung].shape.bin_hz,
                                    tag->dm_index, best.orbit.f0_hz, error);
  state->excerpt_log_expected = best.log_expected;
  return state->excerpt != NULL;
}

static void keep_best(GArray *candidates) {
  if (candidates->len <= 2 * MAX_CANDIDATES)
    return;
  g_array_sort(candidates, sino_candidate_compare);
  g_array_set_size(candidates, MAX_CANDIDATES);
}

static bool search(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  const SinoRung *rung = &tag->ladder->rungs[tag->rung];
  SinoDps dps = {sino_stage_read(stage, buffer, error), rung->shape.rows, rung->shape.bins};
  const SinoCandidate *found = NULL;
  size_t count = 0;
  if (!dps.power || !follow_ladder(stage, tag->ladder, error) ||
      !sino_passes_run(state->passes, tag->rung, tag->dm_index, dps.power, &found, &count, error))
    return false;
  guint first = state->candidates->len;
  g_array_append_vals(state->candidates, found, (guint)count);
  if (sino_is_watched(sino_job_settings(stage->job)) &&
      !keep_excerpt(stage, &dps, tag, first, error))
    return false;
  keep_best(state->candidates);
  return true;
}

static bool read_peaks(SinoStage *stage, const SinoTag *window, SinoError *error) {
  State *state = stage->state;
  g_autofree char *name = sino_peaks_name(stage->job, window->first, window->count);
  for (guint i = 0; i < state->shards->len; i++) {
    const char *folder = g_array_index(state->shards, SinoShardFolder, i).folder;
    g_autofree char *path = g_build_filename(folder, name, NULL), *text = NULL;
    if (!g_file_get_contents(path, &text, NULL, NULL))
      return SINO_REFUSE(error, "%s cannot be read. Was its shard cut short, or of another input?",
                         path);
    if (!sino_peaks_parse(path, text, stage->observation, sino_job_digest(stage->job),
                          state->candidates, error))
      return false;
    keep_best(state->candidates);
  }
  return true;
}

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  const char *shards = sino_job_settings(stage->job)->at[SINO_SET_SHARDS].text;
  state->candidates = g_array_new(FALSE, FALSE, sizeof(SinoCandidate));
  state->shards = shards ? sino_shards_open(shards, error) : NULL;
  return state->shards || !shards;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  if (!tag->ends_window)
    return search(stage, buffer, tag, error);
  if (state->shards && !read_peaks(stage, tag, error))
    return false;
  GArray *candidates = state->candidates;
  bool can_merge = stage->plan->shard.count && !sino_input_is_live(sino_job_settings(stage->job));
  g_autoptr(GBytes) excerpt = g_steal_pointer(&state->excerpt);
  g_autoptr(GBytes) peaks =
      can_merge ? sino_peaks_text(stage->observation, sino_job_digest(stage->job), candidates)
                : NULL;
  SinoTag window = *tag;
  window.excerpt = excerpt;
  window.peaks = peaks;
  GstBuffer *output =
      candidates->len
          ? gst_buffer_new_memdup(candidates->data, candidates->len * sizeof(SinoCandidate))
          : gst_buffer_new();
  g_array_set_size(candidates, 0);
  return sino_stage_push(stage, output, &window);
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  forget_ladder(state);
  g_array_unref(state->candidates);
  g_clear_pointer(&state->shards, g_array_unref);
  g_bytes_unref(state->excerpt);
}

const SinoStageType sino_hough_type = {
    .info = {"sinohough", "Sinusoidal Hough transform", "Filter/Analyzer",
             "Sums harmonics, then sums power or counts votes along every orbit within bounds",
             SINO_CAPS_DPS, SINO_CAPS_CANDIDATES, SINO_OF_HOUGH, sizeof(State)},
    .begin = begin,
    .process = process,
    .end = end};
