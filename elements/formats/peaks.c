#include "formats/peaks.h"
#include "job/digest.h"
#include "pulsar/hough.h"

#include <math.h>

enum { F0, PB, A1, TASC, DM, ROWS, HARMONICS, EXCESS, LOG_EXPECTED, FIELDS };

static void append_number(GString *text, double number, const char *after) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(text, "%s%s", g_ascii_dtostr(digits, sizeof digits, number), after);
}

static GString *heading_of(const SinoObservation *observation, uint64_t digest) {
  const SinoRadioStream *radio = &observation->stream.radio;
  const SinoPulsarPlan *plan = &observation->plan.pulsar;
  GString *text = g_string_new(NULL);
  g_string_printf(text,
                  "sinoflow peaks %d: %u DMs, %zu bits, downsampled by %zu, from %" G_GUINT64_FORMAT
                  " spectra of %d channels at MJD ",
                  SINO_SHARD_VERSION, plan->all_dms->len, 8 * plan->series.sample_bytes,
                  plan->series.downsample, radio->spectra, radio->band.nchans);
  append_number(text, isnan(radio->start.fraction) ? 0 : sino_mjd_after(radio->start, 0), ", ");
  g_string_append_printf(text, "digest %s\n",
                         sino_digest_text(digest, (char[SINO_DIGEST_TEXT_BYTES]){0}));
  return text;
}

GBytes *sino_peaks_text(const SinoObservation *observation, uint64_t digest,
                        const GArray *candidates) {
  GString *text = heading_of(observation, digest);
  for (guint i = 0; i < candidates->len; i++) {
    const SinoCandidate *peak = &g_array_index(candidates, SinoCandidate, i);
    const double fields[FIELDS] = {peak->orbit.f0_hz,
                                   peak->orbit.pb_s,
                                   peak->orbit.a1_lts,
                                   peak->orbit.tasc_s,
                                   (double)(observation->plan.pulsar.first_dm + peak->dm_index),
                                   (double)peak->rows,
                                   peak->harmonics,
                                   peak->excess,
                                   peak->log_expected};
    for (int field = 0; field < FIELDS; field++)
      append_number(text, fields[field], field + 1 < FIELDS ? " " : "\n");
  }
  g_string_append_printf(text, "end\n");
  return g_string_free_to_bytes(text);
}

static bool is_within(double value, double least, double most) {
  return value >= least && value <= most;
}

/* Moves `*line` on to the next. */
static bool parse_peak(char **line, const SinoPulsarPlan *plan, GArray *candidates) {
  double at[FIELDS];
  for (int field = 0; field < FIELDS; field++) {
    char *start = *line;
    at[field] = g_ascii_strtod(start, line);
    if (*line == start || !isfinite(at[field]) || *(*line)++ != (field + 1 < FIELDS ? ' ' : '\n'))
      return false;
  }
  double nyquist_hz = 0.5 / plan->ladder->tsamp_s;
  if (!is_within(at[F0], 0, 2 * nyquist_hz) || !(at[PB] > 0) ||
      !is_within(at[A1], 0, at[PB] / (2 * SINO_PI)) || !is_within(at[DM], 0, plan->dms->len - 1) ||
      !is_within(at[ROWS], 1, SINO_HOUGH_MAX_ROWS) ||
      !is_within(at[HARMONICS], 1, SINO_MAX_HARMONICS))
    return false;
  SinoCandidate peak = {{at[F0], at[PB], at[A1], at[TASC]},
                        (size_t)at[DM],
                        (size_t)at[ROWS],
                        (int)at[HARMONICS],
                        at[EXCESS],
                        at[LOG_EXPECTED]};
  g_array_append_val(candidates, peak);
  return true;
}

bool sino_peaks_parse(const char *name, char *text, const SinoObservation *observation,
                      uint64_t digest, GArray *candidates, SinoError *error) {
  g_autoptr(GString) heading = heading_of(observation, digest);
  if (!g_str_has_prefix(text, heading->str))
    return SINO_REFUSE(
        error, "%s is of another search or input. It has \"%.*s\", and not \"%.*s\".", name,
        (int)MIN(strcspn(text, "\n"), 150), text, (int)heading->len - 1, heading->str);
  size_t number = 2;
  for (char *line = text + heading->len; strcmp(line, "end\n") != 0; number++)
    if (!parse_peak(&line, &observation->plan.pulsar, candidates))
      return SINO_REFUSE(error, "%s:%zu: this is damaged or cut short. Run its shard again.", name,
                         number);
  return true;
}
