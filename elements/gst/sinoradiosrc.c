/* Gives raw spectra from a file or standard input. Counts samples read and lost. */
#include "formats/radio.h"
#include "gst/elements.h"

typedef struct {
  SinoRadioReader *reader;
  uint64_t position;
} State;

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  State *state = link->state;
  state->reader = sino_radio_open(sino_job_settings(link->job), cancel, warnings, error);
  return state->reader ? sino_radio_stream(state->reader) : NULL;
}

static bool read_block(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  State *state = link->state;
  const SinoObservation *observation = link->observation;
  if (!sino_radio_read(state->reader, block, observation->plan.block, &tag->count, warnings, error))
    return false;
  if (!tag->count)
    sino_job_add(link->job, SINO_COUNTED_LOST, (int64_t)sino_radio_lost(state->reader));
  tag->first = state->position;
  state->position += tag->count;
  *bytes = sino_divide_up(tag->count * sino_spectrum_bits(&observation->stream.radio.samples), 8);
  return true;
}

static void close_input(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->reader, sino_radio_close);
}

const SinoSourceType sino_radiosrc_type = {
    .info = {"sinoradiosrc", "Radio source", "Source/File",
             "Reads SIGPROC .fil and .tim, and PRESTO .dat, from a file or standard input", NULL,
             SINO_CAPS_SPECTRA, SINO_OF_RADIO_SOURCE, sizeof(State)},
    .open = open_input,
    .read = read_block,
    .close = close_input};
