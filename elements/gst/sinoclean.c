/* Takes raw spectra, and gives levelled channels, less the interference that the options mask and
 * zero-dm ask it to remove. Counts masked samples, and notes the birdies that it subtracted. */
#include "gst/elements.h"
#include "pulsar/excise.h"

/* Longer than any pulsar's period, so that levelling leaves its pulses alone. */
#define LEVEL_MEMORY_S 30.0

enum { ZERO_DM_AUTO, ZERO_DM_OFF, ZERO_DM_ON }; /* the option's words */

typedef struct {
  SinoClean *clean;
  SinoExcise *excise; /* NULL if there is nothing for it to do */
  SinoCleaned cleaned;
  uint64_t excised, next_report;
} State;

static bool begin_excision(SinoStage *stage, SinoError *error) {
  static const char *const names[] = {"kept", "birdies subtracted", "subtracted"};
  State *state = stage->state;
  const SinoOptionValue *at = sino_job_settings(stage->job)->at;
  const SinoStream *stream = &stage->observation->stream;
  int zero_dm = (int)at[SINO_SET_ZERO_DM].value;
  if (stream->radio.band.nchans < SINO_EXCISE_FEWEST_CHANNELS)
    return zero_dm != ZERO_DM_ON ||
           SINO_REFUSE(error, "%s has under %d channels, too few for --zero-dm on. Drop it.",
                       stream->name, SINO_EXCISE_FEWEST_CHANNELS);

  SinoExcision excision = {.band = stream->radio.band,
                           .max_spectra = stage->plan->block,
                           .mask = at[SINO_SET_MASK].value != 0,
                           .zero_dm = zero_dm == ZERO_DM_ON ? SINO_ZERO_DM_ALL : SINO_ZERO_DM_KEEP,
                           .lowest_dm = g_array_index(stage->plan->pulsar.all_dms, double, 0),
                           .lowest_hz = at[SINO_SET_SPIN].value};
  if (zero_dm == ZERO_DM_AUTO)
    excision.zero_dm = sino_zero_dm_choose(&excision.band, excision.lowest_dm, excision.lowest_hz);
  sino_job_note(stage->job, "zero_dm", names[excision.zero_dm]);
  state->cleaned.zero_dm = excision.zero_dm;
  if (excision.mask)
    sino_clean_resist_outliers(state->clean);
  else if (excision.zero_dm == SINO_ZERO_DM_KEEP)
    return true;
  state->excise = sino_excise_create(stage->queue, &excision, error);
  return state->excise != NULL;
}

static bool begin(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  state->clean = sino_clean_create(stage->queue, &stage->observation->stream.radio.samples,
                                   (size_t)(LEVEL_MEMORY_S / stage->plan->seconds_each), error);
  return state->clean && begin_excision(stage, error);
}

/* Waits for the device, so it is done only a few times a hop. */
static bool report(SinoStage *stage, uint64_t end, SinoError *error) {
  State *state = stage->state;
  if (end < state->next_report)
    return true;
  state->next_report = end + stage->plan->hop / 8;
  if (state->excise &&
      !sino_excise_report(state->excise, &state->excised, &state->cleaned.birdies, error))
    return false;
  sino_job_set_cleaned(stage->job, &state->cleaned);
  return true;
}

static bool process(SinoStage *stage, GstBuffer *buffer, const SinoTag *tag, SinoError *error) {
  State *state = stage->state;
  size_t spectrum_bytes = (size_t)stage->observation->stream.radio.band.nchans * sizeof(float);
  g_autoptr(GstBuffer) output = NULL;
  const uint8_t *raw = sino_stage_read(stage, buffer, error);
  size_t raw_bytes = tag->count * sino_spectrum_bits(&stage->observation->stream.radio.samples) / 8;
  float *channels = sino_stage_write(stage, tag->count * spectrum_bytes,
                                     stage->plan->block * spectrum_bytes, &output, error);
  return raw && channels &&
         sino_clean_run(state->clean, raw, tag->marks_losses ? raw + raw_bytes : NULL, tag->count,
                        channels, error) &&
         (!state->excise || sino_excise_run(state->excise, channels, tag->count, error)) &&
         report(stage, tag->first + tag->count, error) &&
         sino_stage_push(stage, g_steal_pointer(&output), tag);
}

static void note_birdies(SinoStage *stage, const SinoBirdies *birdies) {
  g_autoptr(GString) text = g_string_new(NULL);
  for (uint32_t i = 0; i < birdies->count; i++) {
    char hz[G_ASCII_DTOSTR_BUF_SIZE];
    g_string_append_printf(text, "%s%s", i ? " " : "",
                           g_ascii_formatd(hz, sizeof hz, "%.3f", birdies->at[i].hz));
  }
  sino_job_note(stage->job, "birdies_hz", text->str);
}

static bool drain(SinoStage *stage, SinoError *error) {
  State *state = stage->state;
  if (!report(stage, state->next_report, error))
    return false;
  if (state->excise)
    note_birdies(stage, &state->cleaned.birdies);
  uint64_t excised = state->excised;
  uint64_t masked = 0, samples = sino_job_counted(stage->job, SINO_COUNTED_READ) *
                                 (uint64_t)stage->observation->stream.radio.band.nchans;
  if (!sino_clean_masked(state->clean, &masked, error))
    return false;
  sino_job_add(stage->job, SINO_COUNTED_MASKED, (int64_t)(masked + excised));
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  if (masked > samples / 2)
    sino_warn(warnings, "%.0f%% of %s is constant or not finite, and was given no weight.",
              100 * (double)masked / (double)samples, stage->observation->stream.name);
  if (excised > samples / 5)
    sino_warn(warnings, "%.0f%% of %s was masked as interference. --mask off keeps it.",
              100 * (double)excised / (double)samples, stage->observation->stream.name);
  sino_link_warn(stage->link, warnings);
  return true;
}

static void end(SinoStage *stage) {
  State *state = stage->state;
  sino_excise_destroy(state->excise);
  sino_clean_destroy(state->clean);
}

const SinoStageType sino_clean_type = {
    .info = {"sinoclean", "Spectrum cleaner", "Filter",
             "Unpacks spectra, levels each channel, and removes interference", SINO_CAPS_SPECTRA,
             SINO_CAPS_CHANNELS, SINO_OF_CLEAN, sizeof(State)},
    .is_urgent = true,
    .begin = begin,
    .process = process,
    .drain = drain,
    .end = end};
