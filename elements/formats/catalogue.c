#include "formats/catalogue.h"
#include "formats/catalogue_table.h"
#include "formats/columns.h"
#include "formats/text.h"
#include "job/stream.h"

enum { MAX_LINE_BYTES = 65536 };

static bool check_lengths(const char *path, GStrv lines, SinoError *error) {
  for (size_t i = 0; lines[i]; i++)
    if (strlen(lines[i]) > MAX_LINE_BYTES)
      return SINO_REFUSE(error, "%s:%zu: this line has %zu bytes, and the limit is %d.", path,
                         i + 1, strlen(lines[i]), MAX_LINE_BYTES);
  return true;
}

/* The next pulsar starts at a key that this one has, at a name once this one is complete, or at the
 * @ that divides psrcat's records. */
static bool read_par_line(SinoEntries *entries, const char *line) {
  g_auto(GStrv) words = sino_words(line);
  SinoKey key = sino_key_of(words[0]);
  if (*line == '@' || (key != SINO_KEYS && sino_entries_begins_another(entries, key)))
    sino_entries_finish(entries);
  return key == SINO_KEYS || sino_entries_store(entries, key, words[1], 1);
}

static bool read_pars(SinoEntries *entries, GStrv lines) {
  for (entries->line = 1; *lines; lines++, entries->line++)
    if (!read_par_line(entries, sino_text_content(*lines)))
      return false;
  sino_entries_finish(entries);
  return true;
}

/* A table's row may start with PSR, or with a name of one letter, and a title with any key. */
static bool is_par_line(const char *line) {
  g_auto(GStrv) words = sino_words(line);
  SinoKey key = sino_key_of(words[0]);
  if (key == SINO_KEYS || !words[0][1] || strchr(";,|", sino_separator_of(line)) ||
      sino_is_catalogue_heading(line))
    return false;
  return key <= SINO_KEY_PSRB ? g_strv_length(words) == 2
                              : !words[1] || !g_ascii_isalpha(*words[1]);
}

GArray *sino_catalogue_load(const char *path, GPtrArray *warnings, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines || !check_lengths(path, lines, error))
    return NULL;
  bool is_par = false;
  for (GStrv line = lines; *line && !is_par; line++)
    is_par = is_par_line(*line);
  g_autoptr(GArray) pulsars = g_array_new(FALSE, FALSE, sizeof(SinoKnownPulsar));
  SinoEntries entries = {.path = path, .pulsars = pulsars, .error = error};
  if (!(is_par ? read_pars : sino_catalogue_read_table)(&entries, lines))
    return NULL;
  if (!pulsars->len) {
    if (entries.skipped)
      sino_error_set(error, SINO_ERROR_INPUT,
                     "%s:%zu: %s, and no entry can be used. Give each a valid F0 or P0.", path,
                     entries.skipped_line, entries.skipped_why);
    else
      sino_error_set(error, SINO_ERROR_INPUT,
                     "%s: no pulsars in it. Give .par files, or rows of NAME F0_HZ [DM].", path);
    return NULL;
  }
  if (entries.skipped && warnings)
    sino_warn(warnings, "%s: skipped %zu of %zu entries. The first is on line %zu: %s.", path,
              entries.skipped, entries.skipped + pulsars->len, entries.skipped_line,
              entries.skipped_why);
  return g_steal_pointer(&pulsars);
}
