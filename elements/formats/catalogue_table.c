#include "formats/catalogue_table.h"
#include "formats/columns.h"

#define PERIOD "(p0?|(spin)?period)"

enum { MAX_LINES_AHEAD = 100 }; /* from a heading to its first row */

/* A pattern matches a title and its unit, in lower case and without spaces or punctuation. */
typedef struct {
  const char *pattern;
  SinoKey key;
  double scale;
} Meaning;

static const Meaning MEANINGS[] = {
    {"(psr|pulsar|source)?name|pulsar|psr|source", SINO_KEY_PSR, 1},
    {"psrj|jname", SINO_KEY_PSRJ, 1},
    {"psrb|bname", SINO_KEY_PSRB, 1},
    {"(f0?|spin|(spin)?freq(uency)?)(hz)?", SINO_KEY_F0, 1},
    {"p0|" PERIOD "s(ec)?", SINO_KEY_P0, 1},
    {PERIOD "ms(ec)?", SINO_KEY_P0, 1e-3},
    {"f1(s2|hzs)?", SINO_KEY_F1, 1},
    {"p1(ss)?", SINO_KEY_P1, 1},
    {"pepoch(mjd)?", SINO_KEY_PEPOCH, 1},
    {"dm((pc|cm).*)?", SINO_KEY_DM, 1},
    {"raj(hms)?|rahms", SINO_KEY_RAJ, 1},
    {"rajd|ra(jd?)?deg", SINO_KEY_RAJ, 1.0 / 15},
    {"dec(jd?)?(dms|deg)?", SINO_KEY_DECJ, 1},
    {"pb(d|days)?", SINO_KEY_PB, 1},
    {"pb(h|hr|hours)", SINO_KEY_PB, 1.0 / 24},
    {"pbs", SINO_KEY_PB, 1.0 / 86400},
    {"a1(lts|ltsec)?", SINO_KEY_A1, 1},
    {"ecc", SINO_KEY_ECC, 1},
    {PERIOD "|p0.*", SINO_KEYS, 0}, /* a period in no known unit */
};

typedef struct {
  char *heading;     /* without its leading #; NULL for bare rows */
  bool is_commented; /* it had one, which in psrcat's is the title of the rows' numbers */
  char separator;
  GStrv titles;
  guint columns[SINO_KEYS];
  double scales[SINO_KEYS]; /* 0 where there is no such column */
  bool has_vague_period;
} Table;

static void clear_table(Table *table) {
  g_free(table->heading);
  g_strfreev(table->titles);
  *table = (Table){0};
}

G_DEFINE_AUTO_CLEANUP_CLEAR_FUNC(Table, clear_table)

static bool is_titled(const char *title, const char *pattern) {
  g_autoptr(GString) plain = g_string_new(NULL);
  for (const char *c = title; *c; c++)
    if (!g_ascii_ispunct(*c) && !g_ascii_isspace(*c))
      g_string_append_c(plain, g_ascii_tolower(*c));
  g_autofree char *whole = g_strdup_printf("^(%s)$", pattern);
  return g_regex_match_simple(whole, plain->str, 0, 0);
}

static bool has_spin(const Table *table) {
  return table->scales[SINO_KEY_F0] > 0 || table->scales[SINO_KEY_P0] > 0;
}

static guint spin_column(const Table *table) {
  return table->columns[table->scales[SINO_KEY_F0] > 0 ? SINO_KEY_F0 : SINO_KEY_P0];
}

/* The first column with a meaning has it. Returns whether there are a name and a spin. */
static bool find_columns(Table *table) {
  memset(table->scales, 0, sizeof table->scales);
  table->has_vague_period = false;
  for (guint i = g_strv_length(table->titles); i--;)
    for (const Meaning *each = MEANINGS; each < MEANINGS + G_N_ELEMENTS(MEANINGS); each++) {
      if (!is_titled(table->titles[i], each->pattern))
        continue;
      table->has_vague_period |= each->key == SINO_KEYS;
      if (each->key != SINO_KEYS) {
        table->columns[each->key] = i;
        table->scales[each->key] = each->scale;
      }
      break;
    }
  const double *scales = table->scales;
  return scales[SINO_KEY_PSR] + scales[SINO_KEY_PSRJ] + scales[SINO_KEY_PSRB] > 0 &&
         (has_spin(table) || table->has_vague_period);
}

static bool any(GStrv cells, bool (*test)(const char *)) {
  while (*cells && !test(*cells))
    cells++;
  return *cells != NULL;
}

static bool is_filled(const char *cell) {
  return *cell != 0;
}
static bool is_unit(const char *cell) {
  return *cell == '(' || *cell == '[';
}
static bool is_capitalised(const char *cell) {
  return g_ascii_isupper(*cell);
}
static bool is_prose(const char *cell) {
  return is_titled(cell, "and|in|is|of|the|then|with");
}

static bool parse_heading(const char *line, Table *table) {
  table->heading = g_strdup(line);
  char *first = table->heading + strspn(line, " \t\"");
  table->is_commented = *first == '#';
  if (table->is_commented)
    *first = ' ';
  table->separator = sino_separator_of(table->heading);
  table->titles = sino_cells(table->heading, table->separator);
  return !any(table->titles, sino_is_figure) && find_columns(table) &&
         !(table->is_commented && any(table->titles, is_prose));
}

bool sino_is_catalogue_heading(const char *line) {
  g_auto(Table) table = {0};
  return parse_heading(line, &table);
}

/* Blank lines, comments, rules, and a spreadsheet's empty rows. */
static bool is_empty(const char *line) {
  char first = line[strspn(line, " \t,;|\"-=+_:")];
  return !first || first == '#';
}

/* Without a heading, tabs may be there only to align. */
static GStrv bare_cells(const char *line) {
  char separator = sino_separator_of(line);
  if (separator == '\t')
    separator = ' ';
  return sino_cells(line, separator);
}

/* A comment that reads like a heading is one unless the next row is a bare one that does not fit
 * it. */
static bool take_heading(Table *table, GStrv line) {
  g_auto(Table) found = {0};
  if (!parse_heading(*line, &found))
    return false;
  for (size_t i = 1; found.is_commented && i <= MAX_LINES_AHEAD && line[i]; i++) {
    g_auto(GStrv) cells = bare_cells(line[i]);
    if (is_empty(line[i]) || !any(cells, sino_is_figure))
      continue;
    if (g_strv_length(cells) < g_strv_length(found.titles) && spin_column(&found) != 1 &&
        g_strv_length(cells) <= 3)
      return false;
    break;
  }
  Table last = *table;
  *table = found;
  found = last;
  return true;
}

/* Returns NULL unless each unit stands below a title. One below a name has lost its indent. */
static GStrv aligned_units(const Table *table, const char *line) {
  g_auto(GStrv) untitled = NULL;
  g_auto(GStrv) units = sino_cells_below(table->heading, line, &untitled);
  if (!units || *untitled)
    return NULL;
  for (SinoKey key = 0; key <= SINO_KEY_PSRB; key++)
    if (table->scales[key] > 0 && is_unit(units[table->columns[key]]))
      return NULL;
  return g_steal_pointer(&units);
}

/* Adds the units to their titles, if `line` is a row of them. */
static bool take_units(Table *table, const char *line) {
  g_auto(GStrv) cells = sino_cells(line, table->separator);
  if (!any(cells, is_unit) || any(cells, sino_is_figure))
    return false;
  g_auto(GStrv) units = table->separator == ' ' ? aligned_units(table, line) : g_strdupv(cells);
  for (guint i = 0; units && units[i] && table->titles[i]; i++) {
    g_autofree char *title = table->titles[i];
    table->titles[i] = g_strconcat(title, units[i], NULL);
  }
  find_columns(table);
  if (!units && strstr(line, "(ms)") && !strstr(line, "(s)"))
    table->scales[SINO_KEY_P0] = 0; /* it may be P0's */
  return true;
}

/* Whether a column that is ignored, and may hold several words, lies before one that is read. */
static bool has_gaps(const Table *table) {
  guint count = 0, last = 0;
  for (SinoKey key = 0; key < SINO_KEYS; key++)
    if (table->scales[key] > 0) {
      count++;
      last = MAX(last, table->columns[key]);
    }
  return last >= count;
}

/* psrcat's long forms follow a value with an error and a reference, which have no titles. So unless
 * there is a word to each title, it is their places that tell which is which. */
static GStrv spaced_cells(const Table *table, char *line) {
  size_t indent = strspn(line, " \t"), digits = strspn(line + indent, G_CSET_DIGITS);
  g_auto(GStrv) numbered = sino_cells(line, ' ');
  guint wanted = g_strv_length(table->titles);
  if (table->is_commented && g_ascii_isspace(line[indent + digits]) &&
      g_strv_length(numbered) > wanted)
    memset(line + indent, ' ', digits);
  g_auto(GStrv) words = sino_cells(line, ' ');
  guint count = g_strv_length(words);
  if (count == wanted ||
      (count > wanted && !has_gaps(table) && !any(words + wanted, sino_is_figure)))
    return g_steal_pointer(&words);
  g_auto(GStrv) untitled = NULL;
  g_auto(GStrv) cells = sino_cells_below(table->heading, line, &untitled);
  if (count < wanted)
    return cells && !*untitled ? g_steal_pointer(&cells) : g_steal_pointer(&words);
  bool is_aligned = cells && !g_strv_contains((const char *const *)cells, "");
  return is_aligned && !any(untitled, is_capitalised) ? g_steal_pointer(&cells) : NULL;
}

/* Returns NULL if the row does not fit the heading. One in a comment need not be divided as its
 * rows are. */
static GStrv titled_cells(const Table *table, char *line) {
  char separator = table->separator;
  size_t first_end = strspn(line, " \t") + strcspn(line + strspn(line, " \t"), " \t,;");
  if (separator == ' ' && line[first_end] && !g_ascii_isspace(line[first_end]))
    separator = line[first_end];
  if (separator == ' ' || !strchr(line, separator))
    return spaced_cells(table, line);
  g_auto(GStrv) cells = sino_cells(line, separator);
  guint wanted = g_strv_length(table->titles);
  if (g_strv_length(cells) <= wanted || !any(cells + wanted, is_filled))
    return g_steal_pointer(&cells);
  return separator == '\t' ? spaced_cells(table, line) : NULL;
}

/* Such a name is a frequency with no name before it, or one that a decimal comma has cut. */
static bool ends_in_number(const char *name) {
  g_auto(GStrv) words = sino_words(name);
  return !*words || sino_is_figure(words[g_strv_length(words) - 1]);
}

static bool read_bare_row(SinoEntries *entries, const char *line) {
  g_auto(GStrv) cells = bare_cells(line);
  guint count = g_strv_length(cells);
  bool may_be_heading = !entries->pulsars->len && count > 1 && !sino_is_missing(cells[1]) &&
                        !any(cells, sino_is_figure);
  if (count < 2 || may_be_heading || ends_in_number(cells[0]) ||
      any(cells + MIN(count, 3), is_filled))
    return SINO_REFUSE(entries->error,
                       "%s:%zu: not a row of NAME F0_HZ [DM]. Correct it, or add a heading that "
                       "has NAME, and F0 or P0.",
                       entries->path, entries->line);
  return sino_entries_store(entries, SINO_KEY_PSR, cells[0], 1) &&
         sino_entries_store(entries, SINO_KEY_F0, cells[1], 1) &&
         (count < 3 || sino_entries_store(entries, SINO_KEY_DM, cells[2], 1));
}

static bool read_titled_row(SinoEntries *entries, const Table *table, char *line) {
  if (!has_spin(table))
    return SINO_REFUSE(entries->error,
                       "%s:%zu: the unit of the spin is not clear. Title it F0 (Hz), P0 (s) or P0 "
                       "(ms).",
                       entries->path, entries->line);
  g_auto(GStrv) cells = titled_cells(table, line);
  guint count = cells ? g_strv_length(cells) : 0;
  if (count <= spin_column(table))
    return SINO_REFUSE(entries->error,
                       "%s:%zu: this row does not fit the heading. Give one value below each "
                       "title, or * for none.",
                       entries->path, entries->line);
  for (SinoKey key = 0; key < SINO_KEYS; key++)
    if (table->scales[key] > 0 && table->columns[key] < count &&
        !sino_entries_store(entries, key, cells[table->columns[key]], table->scales[key]))
      return false;
  return true;
}

/* How many lines of title there are above the heading. None of them may be a row. */
static size_t count_preamble(GStrv lines) {
  for (size_t i = 0; lines[i]; i++) {
    g_auto(Table) table = {0};
    if (take_heading(&table, lines + i))
      return i;
    g_auto(GStrv) cells = bare_cells(lines[i]);
    if (cells[0] && cells[1] && sino_is_figure(cells[1]))
      break;
  }
  return 0;
}

bool sino_catalogue_read_table(SinoEntries *entries, GStrv lines) {
  g_auto(Table) table = {0};
  bool may_be_units = false;
  for (size_t i = count_preamble(lines); lines[i]; i++) {
    entries->line = i + 1;
    if (take_heading(&table, lines + i)) {
      may_be_units = true;
      continue;
    }
    if (is_empty(lines[i]))
      continue;
    bool is_units = may_be_units && take_units(&table, lines[i]);
    may_be_units = false;
    if (!is_units && !(table.heading ? read_titled_row(entries, &table, lines[i])
                                     : read_bare_row(entries, lines[i])))
      return false;
    sino_entries_finish(entries);
  }
  return true;
}
