/* Gives raw spectra from files or standard input, an observation at a time. Counts samples read and
 * lost. */
#include "formats/sequence.h"
#include "gst/elements.h"
#include "job/digest.h"

typedef struct {
  SinoSequence *sequence;
  uint64_t position;
} State;

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  State *state = link->state;
  state->sequence = sino_sequence_open(sino_job_settings(link->job), cancel, warnings, error);
  if (!state->sequence)
    return NULL;
  const SinoStream *stream = NULL;
  for (size_t i = 0; (stream = sino_sequence_stream(state->sequence, i)); i++)
    if (!sino_radio_check_power(stream, error))
      return NULL;
  return sino_sequence_stream(state->sequence, 0);
}

static const SinoStream *upcoming(SinoLink *link, size_t ahead) {
  return sino_sequence_stream(((State *)link->state)->sequence, ahead);
}

static void advance(SinoLink *link) {
  State *state = link->state;
  sino_sequence_advance(state->sequence);
  state->position = 0;
}

static bool read_block(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  State *state = link->state;
  const SinoObservation *observation = link->observation;
  uint64_t lost = 0;
  if (!sino_sequence_read(state->sequence, block, observation->plan.block, &tag->count, &lost,
                          warnings, error))
    return false;
  sino_job_add(link->job, SINO_COUNTED_LOST, (int64_t)lost);
  tag->first = state->position;
  state->position += tag->count;
  size_t bits = sino_spectrum_bits(&observation->stream.radio.samples);
  *bytes = sino_divide_up(tag->count * bits, 8);
  /* Of so little that it is settled before the first search, which may be of half a hop. */
  size_t digested = observation->plan.hop / 2;
  uint64_t digest = tag->first ? sino_job_digest(link->job) : SINO_DIGEST_START;
  sino_job_set_digest(link->job, sino_digest_add(digest, block, *bytes, tag->first * bits / 8,
                                                 digested * bits / 8));
  return true;
}

static void close_input(SinoLink *link) {
  g_clear_pointer(&((State *)link->state)->sequence, sino_sequence_close);
}

const SinoSourceType sino_radiosrc_type = {
    .info = {"sinoradiosrc", "Radio source", "Source/File",
             "Reads SIGPROC, PSRFITS, PSRDADA and PRESTO data from files or standard input", NULL,
             SINO_CAPS_SPECTRA, SINO_OF_RADIO_SOURCE, sizeof(State)},
    .open = open_input,
    .read = read_block,
    .upcoming = upcoming,
    .advance = advance,
    .close = close_input};
