#include "formats/catalogue.h"
#include "formats/text.h"
#include "job/values.h"

#include <math.h>

typedef enum { PSR, PSRJ, PSRB, F0, P0, F1, P1, PEPOCH, DM, RAJ, DECJ, PB, FB0, A1, ECC, KEYS } Key;

/* Each key's spellings. */
static const char *const NAMES[KEYS][2] = {
    {"PSR"}, {"PSRJ"}, {"PSRB"}, {"F0", "F"}, {"P0", "P"}, {"F1"}, {"P1"},      {"PEPOCH"},
    {"DM"},  {"RAJ"},  {"DECJ"}, {"PB"},      {"FB0"},     {"A1"}, {"ECC", "E"}};

enum { NAME_COLUMN, F0_COLUMN, DM_COLUMN, COLUMNS };

typedef struct {
  const char *path;
  size_t line; /* from 1 */
  GArray *pulsars;
  bool has_heading;
  guint columns[COLUMNS]; /* where a list has each */
  SinoError *error;
} Reader;

/* One pulsar's values as they were given. */
typedef struct {
  size_t first_line; /* 0 while it is empty */
  bool has[KEYS];
  char name[64];
  double values[KEYS], rounding;
} Entry;

static Key key_of(const char *word) {
  for (Key key = 0; word && key < KEYS; key++)
    for (int i = 0; i < 2 && NAMES[key][i]; i++)
      if (g_ascii_strcasecmp(word, NAMES[key][i]) == 0)
        return key;
  return KEYS;
}

static GStrv words_of(const char *line, const char *separators) {
  GStrv words = g_strsplit_set(line, separators, 0), kept = words;
  for (GStrv word = words; *word; word++)
    if (**word)
      *kept++ = *word;
    else
      g_free(*word);
  *kept = NULL;
  return words;
}

/* Takes Fortran's D for E. `half_digit` is half of the last digit's worth. */
static bool parse_number(const char *word, double *value, double *half_digit) {
  g_autofree char *text = g_strdelimit(g_strdup(word), "dDE", 'e');
  const char *point = strchr(text, '.'), *exponent = strchr(text, 'e');
  double decimals = point ? (double)strspn(point + 1, G_CSET_DIGITS) : 0;
  *half_digit = 0.5 * pow(10, (exponent ? g_ascii_strtod(exponent + 1, NULL) : 0) - decimals);
  return sino_parse_number(text, value);
}

/* Catalogues leave out the seconds, or the minutes too, of a rough position. */
static bool parse_angle(const char *word, double *value) {
  const char *colon = strchr(word, ':');
  g_autofree char *full = g_strconcat(word, colon && !strchr(colon + 1, ':') ? ":0" : "", NULL);
  return colon ? sino_parse_sexagesimal(full, value) : sino_parse_number(word, value);
}

static bool store(Reader *reader, Entry *entry, Key key, const char *word) {
  double *value = &entry->values[key], half_digit = 0;
  if (!word)
    return SINO_REFUSE(reader->error, "%s:%zu: %s has no value. Is the file cut off?", reader->path,
                       reader->line, NAMES[key][0]);
  entry->first_line = entry->first_line ? entry->first_line : reader->line;
  entry->has[key] = true;
  if (key <= PSRB) {
    if (!*entry->name)
      g_strlcpy(entry->name, word, sizeof entry->name);
    return true;
  }
  bool is_spin = key == F0 || key == P0;
  bool ok =
      key == RAJ || key == DECJ ? parse_angle(word, value) : parse_number(word, value, &half_digit);
  if (!ok || ((is_spin || key == PB || key == FB0) && *value <= 0) || (key == ECC && *value >= 1))
    return SINO_REFUSE(reader->error, "%s:%zu: \"%.40s\" is not a valid %s. Correct or remove it.",
                       reader->path, reader->line, word, NAMES[key][0]);
  if (is_spin)
    entry->rounding = fmin(half_digit / *value, 0.01);
  return true;
}

/* Adds the entry's pulsar, if it is not empty, and empties it. */
static bool finish(Reader *reader, Entry *entry) {
  double at[KEYS];
  if (!entry->first_line)
    return true;
  if (!entry->has[F0] && !entry->has[P0])
    return SINO_REFUSE(reader->error, "%s:%zu: this pulsar has no F0 or P0. Add one, or remove it.",
                       reader->path, entry->first_line);
  for (Key key = 0; key < KEYS; key++)
    at[key] = entry->has[key] ? entry->values[key] : NAN;
  double f0_hz = entry->has[F0] ? at[F0] : 1 / at[P0];
  double p1 = fabs(at[P1]) > 1e-7 ? 1e-15 * at[P1] : at[P1]; /* TEMPO's unit */
  SinoKnownPulsar pulsar = {.f0_hz = f0_hz,
                            .f1_hz_per_s = entry->has[F1] ? at[F1] : -p1 * f0_hz * f0_hz,
                            .epoch_mjd =
                                at[PEPOCH] > 2400000.5 ? at[PEPOCH] - 2400000.5 : at[PEPOCH],
                            .rounding = entry->rounding,
                            .pb_s = entry->has[PB] ? 86400 * at[PB] : 1 / at[FB0],
                            .a1_lts = at[A1],
                            .eccentricity = at[ECC],
                            .dm = at[DM],
                            .ra_deg = 15 * at[RAJ],
                            .dec_deg = at[DECJ]};
  if (*entry->name)
    g_strlcpy(pulsar.name, entry->name, sizeof pulsar.name);
  else
    g_snprintf(pulsar.name, sizeof pulsar.name, "line %zu", entry->first_line);
  g_array_append_val(reader->pulsars, pulsar);
  *entry = (Entry){0};
  return true;
}

/* The next pulsar starts at a key that this one has, at a name once this one is complete, or at the
 * @ that divides psrcat's records. */
static bool read_par_line(Reader *reader, Entry *entry, const char *line) {
  g_auto(GStrv) words = words_of(line, " \t");
  Key key = key_of(words[0]);
  if (key == KEYS)
    return *line != '@' || finish(reader, entry);
  bool is_complete = *entry->name && (entry->has[F0] || entry->has[P0]);
  if ((entry->has[key] || (key <= PSRB && is_complete)) && !finish(reader, entry))
    return false;
  return store(reader, entry, key, words[1]);
}

/* Empty cells keep their places. Without a heading, tabs may be there only to align. */
static GStrv cells_of(const char *line, bool has_heading) {
  const char *separator = strchr(line, ';') ? ";" : ",";
  if (has_heading && strchr(line, '\t'))
    separator = "\t";
  GStrv cells = strstr(line, separator) ? g_strsplit(line, separator, 0) : words_of(line, " \t");
  for (GStrv cell = cells; *cell; cell++)
    g_strstrip(g_strdelimit(*cell, "\"", ' '));
  return cells;
}

static bool is_titled(const char *cell, int column) {
  static const char *const starts[COLUMNS][4] = {
      {"name", "psr", "pulsar", "jname"}, {"f0", "freq", "spin"}, {"dm"}};
  for (int i = 0; i < 4 && starts[column][i]; i++)
    if (g_ascii_strncasecmp(cell, starts[column][i], strlen(starts[column][i])) == 0)
      return true;
  return false;
}

static bool read_heading(Reader *reader, const char *line) {
  g_auto(GStrv) cells = cells_of(line, true);
  guint columns[COLUMNS] = {G_MAXUINT, G_MAXUINT, G_MAXUINT};
  for (guint i = g_strv_length(cells); i--;)
    for (int column = 0; column < COLUMNS; column++)
      columns[column] = is_titled(cells[i], column) ? i : columns[column];
  reader->has_heading = columns[NAME_COLUMN] != G_MAXUINT && columns[F0_COLUMN] != G_MAXUINT;
  if (reader->has_heading)
    memcpy(reader->columns, columns, sizeof columns);
  return reader->has_heading;
}

/* Such a name is a frequency with no name before it, or one that a decimal comma has cut. */
static bool ends_in_number(const char *name) {
  g_auto(GStrv) words = words_of(name, " \t");
  return !*words || sino_parse_number(words[g_strv_length(words) - 1], &(double){0});
}

static bool read_row(Reader *reader, char *line) {
  line[strcspn(line, "#")] = 0; /* a leading ; or tab is an empty cell, and must stay */
  if (!line[strspn(line, " \t,;\"")] ||
      (!reader->has_heading && !reader->pulsars->len && read_heading(reader, line)))
    return true;
  g_auto(GStrv) cells = cells_of(line, reader->has_heading);
  guint count = g_strv_length(cells);
  const char *at[COLUMNS];
  for (int column = 0; column < COLUMNS; column++)
    at[column] = reader->columns[column] < count ? cells[reader->columns[column]] : "";
  if (!*at[F0_COLUMN] || ends_in_number(at[NAME_COLUMN]) ||
      (!reader->has_heading && count > COLUMNS))
    return SINO_REFUSE(reader->error,
                       "%s:%zu: not a row of NAME F0_HZ [DM]. Correct it, or give .par files.",
                       reader->path, reader->line);
  Entry entry = {0};
  return store(reader, &entry, PSR, at[NAME_COLUMN]) && store(reader, &entry, F0, at[F0_COLUMN]) &&
         (!*at[DM_COLUMN] || store(reader, &entry, DM, at[DM_COLUMN])) && finish(reader, &entry);
}

GArray *sino_catalogue_read(const char *path, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return NULL;
  bool is_par = false;
  for (GStrv line = lines; *line; line++) {
    g_auto(GStrv) words = words_of(*line, " \t");
    Key key = key_of(words[0]);
    is_par |= key == F0 || key == P0 || key == RAJ || key == PEPOCH;
  }
  g_autoptr(GArray) pulsars = g_array_new(FALSE, FALSE, sizeof(SinoKnownPulsar));
  Reader reader = {path, 1, pulsars, false, {0, 1, 2}, error};
  Entry entry = {0};
  for (GStrv line = lines; *line; line++, reader.line++)
    if (!(is_par ? read_par_line(&reader, &entry, sino_text_content(*line))
                 : read_row(&reader, *line)))
      return NULL;
  if (!finish(&reader, &entry))
    return NULL;
  if (pulsars->len)
    return g_steal_pointer(&pulsars);
  sino_error_set(error, SINO_ERROR_INPUT,
                 "%s: no pulsars in it. Give .par files, or rows of NAME F0_HZ [DM].", path);
  return NULL;
}
