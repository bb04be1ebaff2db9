/* Gives a scan's darks, flats and views, in that order. Counts views read and lost. */
#include "formats/dxchange.h"
#include "gst/elements.h"

typedef struct {
  SinoCtReader *reader;
} State;

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  (void)cancel;
  State *state = link->state;
  state->reader = sino_ct_open(sino_job_settings(link->job), warnings, error);
  return state->reader ? sino_ct_stream(state->reader) : NULL;
}

static bool read_block(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  State *state = link->state;
  const SinoPlan *plan = &link->observation->plan;
  SinoFrames frames;
  if (!sino_ct_read(state->reader, block, plan->block, &frames, warnings, error))
    return false;
  if (!frames.count)
    sino_job_add(link->job, SINO_COUNTED_LOST, (int64_t)sino_ct_lost(state->reader));
  *tag = (SinoTag){.first = frames.first, .count = frames.count, .frame_kind = frames.kind};
  if (frames.count && frames.kind == SINO_FRAME_VIEW)
    tag->shots = g_array_append_vals(g_array_new(FALSE, FALSE, sizeof(SinoShot)), frames.shots,
                                     (guint)frames.count);
  *bytes = frames.count * (plan->block_bytes / plan->block);
  return true;
}

static void close_input(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->reader, sino_ct_close);
}

const SinoSourceType sino_ctsrc_type = {
    .info = {"sinoctsrc", "CT source", "Source/File", "Reads a scan in DXchange HDF5", NULL,
             SINO_CAPS_FRAMES, SINO_OF_CT_SOURCE, sizeof(State)},
    .open = open_input,
    .read = read_block,
    .close = close_input};
