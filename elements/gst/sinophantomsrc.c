/* Gives 16-bit frames of a ball on the axis, as fast as the graph takes them, to measure its speed.
 * Every view of it is the same, so on CUDA each block of pinned memory is filled only once. */
#include "gst/elements.h"
#include "simulate/phantom.h"

#include <math.h>

#define OPEN_COUNTS 50000

typedef struct {
  SinoStream stream;
  uint16_t *frame;
  GHashTable *filled; /* blocks */
  uint64_t given;
} State;

static size_t frame_pixels(const SinoScanner *scanner) {
  return sino_sampling_pixels(sino_sampling_whole(scanner));
}

static uint16_t *draw_frame(const SinoScanner *scanner) {
  double radius = 0.35 * scanner->columns * sino_axis_pixel(scanner);
  SinoPhantom ball = {
      2,
      {{{0, 0, 0}, {radius, radius, radius}, 0, 0.5 / radius},
       {{0, 0, 0.1 * radius}, sino_scaled(radius, (SinoVector){0.4, 0.4, 0.4}), 0, 0.5 / radius}}};
  SinoPose pose = sino_pose(scanner, sino_sampling_whole(scanner), &(SinoShot){0});
  g_autofree float *integrals = g_new(float, frame_pixels(scanner));
  uint16_t *frame = g_new(uint16_t, frame_pixels(scanner));
  sino_phantom_project(&ball, &pose, scanner->kind == SINO_BEAM_PARALLEL, scanner->rows,
                       scanner->columns, integrals);
  for (size_t i = 0; i < frame_pixels(scanner); i++)
    frame[i] = (uint16_t)lrintf(OPEN_COUNTS * expf(-integrals[i]));
  return frame;
}

static const SinoStream *open_input(SinoLink *link, GCancellable *cancel, GPtrArray *warnings,
                                    SinoError *error) {
  (void)cancel, (void)warnings, (void)error;
  State *state = link->state;
  const SinoOptions *settings = sino_job_settings(link->job);
  int side = (int)settings->at[SINO_SET_FRAME_SIZE].value;
  SinoScanner scanner = {
      .kind = settings->at[SINO_SET_PHANTOM_CONE].value != 0 ? SINO_BEAM_CONE : SINO_BEAM_PARALLEL,
      .rows = side,
      .columns = side,
      .pixel = 0.1,
      .source_axis = 0.2 * side,
      .source_detector = 0.4 * side,
      .center = 0.5 * (side - 1),
      .center_row = 0.5 * (side - 1)};
  state->frame = draw_frame(&scanner);
  state->filled = g_hash_table_new(NULL, NULL);
  scanner.center = NAN;
  state->stream = (SinoStream){
      .kind = SINO_JOB_CT,
      .format = "phantom",
      .name = "phantom",
      .ct = {.scanner = scanner,
             .has_size = true,
             .is_live = true,
             .angle_span_deg = NAN,
             .flat_counts = OPEN_COUNTS,
             .angle_step_rad = 2 * SINO_PI / sino_option_or(settings, SINO_SET_WINDOW_VIEWS, 1),
             .energy_kev = NAN,
             .distance_mm = NAN}};
  return &state->stream;
}

static bool read_frame(SinoLink *link, void *block, size_t *bytes, SinoTag *tag,
                       GPtrArray *warnings, SinoError *error) {
  (void)warnings, (void)error;
  State *state = link->state;
  const SinoCtStream *ct = &state->stream.ct;
  SinoSampling sampling = sino_ct_pass(&link->observation->plan.ct, 0)->sampling;
  if ((double)state->given >= sino_job_settings(link->job)->at[SINO_SET_FRAMES].value)
    return true;
  *bytes = link->observation->plan.block_bytes;
  if (sino_device_info(sino_job_device(link->job))->backend == SINO_BACKEND_CPU ||
      g_hash_table_add(state->filled, block))
    memcpy(block, state->frame + (size_t)sampling.top * (size_t)ct->scanner.columns, *bytes);
  SinoShot shot = {.angle_rad = ct->angle_step_rad * (double)state->given};
  tag->first = state->given++;
  tag->count = 1;
  tag->shots = g_array_append_val(g_array_new(FALSE, FALSE, sizeof shot), shot);
  return true;
}

static void close_input(SinoLink *link) {
  State *state = link->state;
  g_clear_pointer(&state->filled, g_hash_table_unref);
  g_clear_pointer(&state->frame, g_free);
}

const SinoSourceType sino_phantomsrc_type = {
    .info = {"sinophantomsrc", "CT test source", "Source",
             "Gives frames of a ball from memory, a turn for each window, to measure speed", NULL,
             SINO_CAPS_FRAMES, SINO_OF_PHANTOM_SOURCE, sizeof(State)},
    .open = open_input,
    .read = read_frame,
    .close = close_input};
