#include "formats/catalogue_entries.h"
#include "job/values.h"

#include <math.h>

/* Each key's spellings. */
static const char *const NAMES[SINO_KEYS][2] = {
    {"PSR"}, {"PSRJ"}, {"PSRB"}, {"F0", "F"}, {"P0", "P"}, {"F1"}, {"P1"},      {"PEPOCH"},
    {"DM"},  {"RAJ"},  {"DECJ"}, {"PB"},      {"FB0"},     {"A1"}, {"ECC", "E"}};

SinoKey sino_key_of(const char *word) {
  for (SinoKey key = 0; word && key < SINO_KEYS; key++)
    for (int i = 0; i < 2 && NAMES[key][i]; i++)
      if (g_ascii_strcasecmp(word, NAMES[key][i]) == 0)
        return key;
  return SINO_KEYS;
}

bool sino_is_missing(const char *word) {
  static const char *const blanks[] = {"", "*", "-", "--", "nan", "na", "n/a", "null", "none"};
  for (size_t i = 0; i < G_N_ELEMENTS(blanks); i++)
    if (g_ascii_strcasecmp(word, blanks[i]) == 0)
      return true;
  return false;
}

/* 2.097(12)E-15 becomes 2.097E-15. */
static char *without_error(const char *word) {
  const char *open = strchr(word, '(');
  const char *close = open ? open + 1 + strspn(open + 1, G_CSET_DIGITS) : NULL;
  if (!close || *close != ')' || g_ascii_isdigit(close[1]))
    return g_strdup(word);
  return g_strdup_printf("%.*s%s", (int)(open - word), word, close + 1);
}

/* Takes Fortran's D for E. `half_digit` is half of the last digit's worth. */
static bool parse_number(const char *word, double *value, double *half_digit) {
  g_autofree char *text = g_strdelimit(without_error(word), "dDE", 'e');
  const char *point = strchr(text, '.'), *exponent = strchr(text, 'e');
  double decimals = point ? (double)strspn(point + 1, G_CSET_DIGITS) : 0;
  *half_digit = 0.5 * pow(10, (exponent ? g_ascii_strtod(exponent + 1, NULL) : 0) - decimals);
  return sino_parse_number(text, value);
}

bool sino_is_figure(const char *word) {
  return parse_number(word, &(double){0}, &(double){0});
}

/* Catalogues leave out the seconds, or the minutes too, of a rough position. An angle with too many
 * minutes or seconds is NaN. */
static bool parse_angle(const char *word, double *value) {
  g_autofree char *text = without_error(word);
  if (sino_parse_number(text, value) || sino_parse_sexagesimal(text, value))
    return true;
  *value = NAN;
  return strchr(text, ':') && !text[strspn(text, G_CSET_DIGITS "+-.:")];
}

static bool is_possible(SinoKey key, double value) {
  switch (key) {
  case SINO_KEY_F0:
  case SINO_KEY_P0:
  case SINO_KEY_PB:
  case SINO_KEY_FB0:
    return value > 0;
  case SINO_KEY_ECC:
    return value < 1;
  case SINO_KEY_RAJ:
    return fabs(value) <= 24;
  case SINO_KEY_DECJ:
    return fabs(value) <= 90;
  default:
    return true;
  }
}

static bool has_spin(const SinoEntry *entry) {
  return entry->has[SINO_KEY_F0] || entry->has[SINO_KEY_P0];
}

bool sino_entries_begins_another(const SinoEntries *entries, SinoKey key) {
  const SinoEntry *entry = &entries->entry;
  return entry->is_given[key] || (key <= SINO_KEY_PSRB && *entry->name && has_spin(entry));
}

static bool store_number(SinoEntries *entries, SinoKey key, const char *word, double scale) {
  SinoEntry *entry = &entries->entry;
  double value = 0, half_digit = 0;
  bool is_angle = key == SINO_KEY_RAJ || key == SINO_KEY_DECJ;
  if (!(is_angle ? parse_angle(word, &value) : parse_number(word, &value, &half_digit)))
    return SINO_REFUSE(entries->error, "%s:%zu: \"%.40s\" is not a valid %s. Correct or remove it.",
                       entries->path, entries->line, word, NAMES[key][0]);
  entry->values[key] = value * scale;
  if (!is_possible(key, value * scale)) {
    entry->impossible = key;
    entry->impossible_line = entries->line;
  } else if (key == SINO_KEY_F0 || (key == SINO_KEY_P0 && !entry->has[SINO_KEY_F0]))
    entry->rounding = fmin(half_digit / value, 0.01);
  return true;
}

bool sino_entries_store(SinoEntries *entries, SinoKey key, const char *word, double scale) {
  SinoEntry *entry = &entries->entry;
  if (!word)
    return SINO_REFUSE(entries->error, "%s:%zu: %s has no value. Is the file cut off?",
                       entries->path, entries->line, NAMES[key][0]);
  entry->first_line = entry->first_line ? entry->first_line : entries->line;
  entry->is_given[key] = true;
  if (sino_is_missing(word))
    return true;
  entry->has[key] = true;
  if (key > SINO_KEY_PSRB)
    return store_number(entries, key, word, scale);
  if (!*entry->name)
    g_strlcpy(entry->name, word, sizeof entry->name);
  return true;
}

static SinoKnownPulsar pulsar_of(const SinoEntry *entry) {
  double at[SINO_KEYS];
  for (SinoKey key = 0; key < SINO_KEYS; key++)
    at[key] = entry->has[key] ? entry->values[key] : NAN;
  double f0_hz = entry->has[SINO_KEY_F0] ? at[SINO_KEY_F0] : 1 / at[SINO_KEY_P0];
  double p1 = at[SINO_KEY_P1] * (fabs(at[SINO_KEY_P1]) > 1e-7 ? 1e-15 : 1); /* TEMPO's unit */
  double epoch = at[SINO_KEY_PEPOCH];
  SinoKnownPulsar pulsar = {
      .f0_hz = f0_hz,
      .f1_hz_per_s = entry->has[SINO_KEY_F1] ? at[SINO_KEY_F1] : -p1 * f0_hz * f0_hz,
      .epoch_mjd = epoch > 2400000.5 ? epoch - 2400000.5 : epoch,
      .rounding = entry->rounding,
      .pb_s = entry->has[SINO_KEY_PB] ? 86400 * at[SINO_KEY_PB] : 1 / at[SINO_KEY_FB0],
      .a1_lts = at[SINO_KEY_A1],
      .eccentricity = at[SINO_KEY_ECC],
      .dm = at[SINO_KEY_DM],
      .ra_deg = 15 * at[SINO_KEY_RAJ],
      .dec_deg = at[SINO_KEY_DECJ]};
  if (*entry->name)
    g_strlcpy(pulsar.name, entry->name, sizeof pulsar.name);
  else
    g_snprintf(pulsar.name, sizeof pulsar.name, "line %zu", entry->first_line);
  return pulsar;
}

static void skip(SinoEntries *entries) {
  const SinoEntry *entry = &entries->entry;
  if (entries->skipped++)
    return;
  bool is_impossible = entry->impossible_line != 0;
  entries->skipped_line = is_impossible ? entry->impossible_line : entry->first_line;
  g_snprintf(entries->skipped_why, sizeof entries->skipped_why, "%s has %s %s",
             *entry->name ? entry->name : "a pulsar", is_impossible ? "an impossible" : "no",
             is_impossible ? NAMES[entry->impossible][0] : "F0 or P0");
}

void sino_entries_finish(SinoEntries *entries) {
  SinoEntry *entry = &entries->entry;
  if (has_spin(entry) && !entry->impossible_line) {
    SinoKnownPulsar pulsar = pulsar_of(entry);
    g_array_append_val(entries->pulsars, pulsar);
  } else if (entry->first_line)
    skip(entries);
  *entry = (SinoEntry){0};
}
