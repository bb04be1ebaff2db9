/* Gives a series that is made on the device: window after window of fresh noise, each with one
 * injected pulsar. */
#include "gst/elements.h"
#include "job/draws.h"

typedef struct {
  SinoStream stream;
  uint64_t position;
} State;

static const SinoStream *open_draws(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  (void)cancel, (void)warnings;
  State *state = link->state;
  SinoOptions *settings = sino_job_settings(link->job);
  if (!sino_draws_prepare(settings, error))
    return NULL;
  SinoPulsarScene scene = sino_draw(settings, 0);
  state->stream = (SinoStream){.kind = SINO_JOB_PULSAR,
                               .format = "simulated",
                               .name = "the draws",
                               .radio = {.samples = {1, 32, false, 1, 1},
                                         .band = scene.band,
                                         .spectra = scene.spectra * sino_draw_count(settings),
                                         .barycentric = true,
                                         .dm = scene.dm,
                                         .beam = -1,
                                         .ra_deg = NAN,
                                         .dec_deg = NAN}};
  return &state->stream;
}

static bool make_block(SinoLink *link, SinoQueue *queue, void *block, size_t *bytes, SinoTag *tag,
                       SinoError *error) {
  State *state = link->state;
  const SinoPlan *plan = &link->observation->plan;
  if (state->position == state->stream.radio.spectra)
    return true;
  if (plan->pulsar.series.downsample > 1)
    return SINO_REFUSE(error, "a draw does not fit in memory as it is. Raise --tsamp or --memory.");
  SinoPulsarScene scene = sino_draw(sino_job_settings(link->job), state->position / plan->window);
  uint64_t first = state->position % plan->window;
  tag->first = state->position;
  tag->count = MIN(plan->block, plan->window - first);
  state->position += tag->count;
  *bytes = tag->count * sizeof(float);
  return sino_simulate_pulsar(queue, &scene, first, tag->count, block, error);
}

const SinoSourceType sino_drawsrc_type = {
    .info = {"sinodrawsrc", "Injected pulsars", "Source",
             "Simulates windows of noise on the device, each with one pulsar", NULL,
             SINO_CAPS_SPECTRA, SINO_OF_DRAW_SOURCE, sizeof(State)},
    .open = open_draws,
    .make = make_block};
