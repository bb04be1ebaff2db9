/* Gives the volume that a scan's shards have made between them, slice by slice. Of the scan itself
 * it reads only the description, for the plan. Its counts are those of the shards. */
#include "formats/scan.h"
#include "formats/shards.h"
#include "formats/tiff_stack.h"
#include "gst/elements.h"
#include "job/digest.h"

#include <math.h>

typedef struct {
  SinoCtReader *reader;
  GArray *shards;
  size_t opened; /* shards */
  SinoStack *volume;
  size_t taken;    /* of its slices */
  uint64_t digest; /* of those */
  SinoTag tag;     /* of the next slice */
} State;

static const SinoShardFolder *shard_at(const State *state, size_t index) {
  return &g_array_index(state->shards, SinoShardFolder, index);
}

/* What the shards saw in the scan holds for the volume that they made. */
static void take_warnings(const State *state, GPtrArray *warnings) {
  for (guint i = 0; i < state->shards->len; i++) {
    JsonArray *said = sino_json_get_array(shard_at(state, i)->summary, "warnings");
    for (guint j = 0; said && j < json_array_get_length(said); j++) {
      const char *text = json_node_get_string(json_array_get_element(said, j));
      if (text && !g_ptr_array_find_with_equal_func(warnings, text, g_str_equal, NULL))
        sino_warn(warnings, "%s", text);
    }
  }
}

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  State *state = link->state;
  const SinoOptions *settings = sino_job_settings(link->job);
  state->shards = sino_shards_open(settings->at[SINO_SET_SHARDS].text, error);
  state->reader =
      state->shards ? sino_ct_open_cancellable(settings, cancel, warnings, error) : NULL;
  if (!state->reader || !sino_ct_check(state->reader, error))
    return NULL;
  const SinoStream *stream = sino_ct_stream(state->reader);
  char digest[SINO_DIGEST_TEXT_BYTES];
  if (!g_str_equal(sino_digest_text(sino_ct_digest(state->reader), digest),
                   sino_shard_digest(shard_at(state, 0)))) {
    sino_error_set(error, SINO_ERROR_INPUT, "%s is of another input than %s.",
                   shard_at(state, 0)->folder, stream->name);
    return NULL;
  }
  take_warnings(state, warnings);
  return stream;
}

/* The whole volume, as a shard's summary has it. The centre is NaN if it has none. */
static SinoTag volume_of(const SinoShardFolder *shard, SinoGrid grid) {
  double first = sino_json_get_number(shard->summary, "volume_first_view");
  double views = sino_json_get_number(shard->summary, "volume_views");
  if (!(first >= 0 && first < 0x1p53 && views >= 1 && views <= SINO_MAX_VIEWS))
    return (SinoTag){.center = NAN};
  grid.first_z = sino_json_get_number(shard->summary, "volume_first_z");
  return (SinoTag){.first = (uint64_t)first,
                   .count = (size_t)views,
                   .center = sino_json_get_number(shard->summary, "volume_center"),
                   .grid = grid,
                   .slices = 1,
                   .seen_radius = sino_json_get_number(shard->summary, "volume_seen_radius")};
}

static void take_results(SinoJob *job, const SinoShardFolder *shard, const SinoTag *volume) {
  sino_job_measure(job, "center", volume->center);
  sino_job_report(job, "weights", sino_json_get_text(shard->summary, "weights"));
  sino_job_add_counts(job, SINO_JOB_CT, sino_json_get_object(shard->summary, "counts"));
}

static bool open_shard(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const SinoGrid *grid = &link->observation->plan.ct.grid;
  const SinoShardFolder *shard = shard_at(state, state->opened);
  SinoTag volume = volume_of(shard, *grid);
  if (!isfinite(volume.center + volume.grid.first_z + volume.seen_radius))
    return SINO_REFUSE(error, "%s made no volume. Run that shard again.", shard->folder);
  if (!state->opened++) {
    state->tag = volume;
    take_results(link->job, shard, &volume);
  }
  if (volume.first != state->tag.first || volume.count != state->tag.count ||
      fabs(volume.center - state->tag.center) > 0.05)
    return SINO_REFUSE(error,
                       "%s has other views or another centre than shard 0. Give every shard the "
                       "same --memory, or give --center, and let each run to its end.",
                       shard->folder);
  g_autofree char *path = g_build_filename(shard->folder, "volume.tif", NULL);
  size_t slices = sino_shard_end(shard->shard, (size_t)grid->slices) - state->tag.first_slice;
  bool is_cut = false;
  g_clear_pointer(&state->volume, sino_stack_free);
  state->volume = sino_tiff_open(path, &is_cut, error);
  state->taken = 0;
  state->digest = SINO_DIGEST_START;
  return state->volume &&
         ((!is_cut && state->volume->frames == slices &&
           state->volume->rows == (size_t)grid->size &&
           state->volume->columns == (size_t)grid->size) ||
          SINO_REFUSE(error, "%s does not have the %zu slices of %d x %d that the plan gives it.",
                      path, slices, grid->size, grid->size));
}

static bool check_digest(const State *state, SinoError *error) {
  const SinoShardFolder *shard = shard_at(state, state->opened - 1);
  char digest[SINO_DIGEST_TEXT_BYTES];
  return g_str_equal(sino_digest_text(state->digest, digest),
                     sino_json_get_text(shard->summary, "volume_digest")) ||
         SINO_REFUSE(error, "%s has another volume.tif than it wrote. Run that shard again.",
                     shard->folder);
}

static bool read_slice(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  (void)warnings;
  State *state = link->state;
  size_t size = (size_t)link->observation->plan.ct.grid.size;
  if (!state->volume || state->taken == state->volume->frames) {
    if (state->opened == state->shards->len)
      return true;
    if (!open_shard(link, error))
      return false;
  }
  SinoStackPart slice = {state->taken++, 1, 0, size, SINO_PIXEL_F32};
  if (!state->volume->read(state->volume, slice, block, error))
    return false;
  *bytes = size * size * sizeof(float);
  state->digest = sino_digest_add(state->digest, block, *bytes, 0, *bytes);
  if (state->taken == state->volume->frames && !check_digest(state, error))
    return false;
  *tag = state->tag;
  state->tag.first_slice++;
  return true;
}

static void close_input(SinoLink *link) {
  State *state = link->state;
  g_clear_pointer(&state->volume, sino_stack_free);
  g_clear_pointer(&state->reader, sino_ct_close);
  g_clear_pointer(&state->shards, g_array_unref);
}

const SinoSourceType sino_slabsrc_type = {
    .info = {"sinoslabsrc", "CT shard source", "Source/File",
             "Joins the slabs of a scan's shards into one volume", NULL, SINO_CAPS_VOLUME,
             SINO_OF_SLAB_SOURCE | SINO_OF_CT_SOURCE | SINO_OF_CORRECT | SINO_OF_WINDOW |
                 SINO_OF_RECONSTRUCT,
             sizeof(State)},
    .counts_itself = true,
    .open = open_input,
    .read = read_slice,
    .close = close_input};
