#include "formats/text.h"
#include "formats/input.h"
#include "job/values.h"

enum { MAX_TEXT_MIB = 16, MAX_TEXT_BYTES = MAX_TEXT_MIB << 20, MAX_LINES = 2000000 };

static const char *encoding_of(const guint8 *bytes, size_t length) {
  if (length >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1])))
    return "UTF-16LE";
  if (length >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1])))
    return "UTF-16BE";
  return g_utf8_validate((const char *)bytes, (gssize)length, NULL) ? "UTF-8" : "WINDOWS-1252";
}

/* In place, as nothing grows. Returns how many line ends there are. */
static size_t make_plain(char *utf8) {
  static const char *const swaps[][2] = {{"\r\n", "\n"}, {"\r", "\n"}, {"\ufeff", ""},
                                         {"\u200b", ""}, {"\x1a", ""}, {"\u00a0", " "},
                                         {"\u2212", "-"}};
  size_t ends = 0;
  char *to = utf8;
  for (const char *from = utf8; *from;) {
    size_t i = 0;
    while (i < G_N_ELEMENTS(swaps) &&
           (*from != *swaps[i][0] || strncmp(from, swaps[i][0], strlen(swaps[i][0])) != 0))
      i++;
    bool is_swapped = i < G_N_ELEMENTS(swaps);
    char c = *(is_swapped ? swaps[i][1] : from);
    from += is_swapped ? strlen(swaps[i][0]) : 1;
    if (c)
      *to++ = c;
    ends += c == '\n';
  }
  *to = 0;
  return ends;
}

static bool decode(const char *path, char **utf8, SinoError *error) {
  g_autoptr(SinoInput) input = sino_input_open(path, NULL, error);
  const guint8 *bytes = NULL;
  size_t length = 0;
  if (!input || !sino_input_peek(input, MAX_TEXT_BYTES + 1, &bytes, &length, error))
    return false;
  if (length > MAX_TEXT_BYTES)
    return SINO_REFUSE(error, "%s: it is longer than a text file's limit of %d MiB.", path,
                       MAX_TEXT_MIB);
  gsize written = 0;
  *utf8 = g_convert((const char *)bytes, (gssize)length, "UTF-8", encoding_of(bytes, length), NULL,
                    &written, NULL);
  if (!*utf8 || strlen(*utf8) != written)
    return SINO_REFUSE(error, "%s: not a text file. Save it as UTF-8.", path);
  size_t lines = make_plain(*utf8);
  return lines <= MAX_LINES ||
         SINO_REFUSE(error, "%s: it has %zu lines, and the limit is %d.", path, lines, MAX_LINES);
}

GStrv sino_text_lines(const char *path, SinoError *error) {
  g_autofree char *utf8 = NULL;
  return decode(path, &utf8, error) ? g_strsplit_set(utf8, "\n", 0) : NULL;
}

/* The quote that closes the one at `c`, if that opens a value; or else `c`. */
static char *end_of_quoted(char *c, char before) {
  char *close = before == '=' && (*c == '"' || *c == '\'') ? strchr(c + 1, *c) : NULL;
  return close ? close : c;
}

char *sino_text_content(char *line) {
  g_strstrip(line);
  char before = 0; /* the last that was not a space */
  for (char *c = line; *c; c++) {
    if ((c == line && *c == ';') || (*c == '#' && (c == line || g_ascii_isspace(c[-1])))) {
      *c = 0;
      break;
    }
    c = end_of_quoted(c, before);
    if (!g_ascii_isspace(*c))
      before = *c;
  }
  return g_strchomp(line);
}

#define SPACES " \t;|\"'[]"

/* A record with one bad cell must not pass for a heading. */
static bool is_record(const char *line) {
  g_auto(GStrv) words = g_strsplit_set(line, SPACES ",", 0);
  size_t count = 0, numbers = 0;
  for (GStrv word = words; *word; word++) {
    char *end = NULL;
    g_ascii_strtod(*word, &end);
    bool is_number = **word && !*end;
    if (is_number && !count)
      return true;
    count += **word != 0, numbers += is_number;
  }
  return 3 * numbers > 2 * count;
}

/* Empties comments and headings, so that the other lines keep their numbers. */
static void keep_records(GStrv lines) {
  bool has_begun = false;
  for (; *lines; lines++) {
    has_begun = is_record(sino_text_content(*lines)) || has_begun;
    if (!has_begun)
      **lines = 0;
  }
}

/* Where commas divide numbers, there is a full stop, two commas in a word, or a comma at its end.
 */
static bool has_decimal_commas(GStrv lines) {
  g_autofree char *text = g_strjoinv("\n", lines);
  return strchr(text, ',') &&
         !g_regex_match_simple("\\.|,[-+0-9eE]*,|,(?![0-9])|(?<![0-9]),", text, 0, 0);
}

typedef struct {
  GArray *numbers;
  size_t lines, columns; /* of the first line */
  size_t odd_line;       /* the first with another count, from 1; or 0 */
  size_t first_line;
  double first, last;             /* of the first line's numbers */
  bool first_strays, last_strays; /* that column does not count the lines */
} Table;

static void note_line(Table *table, size_t line, size_t count) {
  const double *end = &g_array_index(table->numbers, double, table->numbers->len);
  double first = *(end - count), last = end[-1];
  if (!table->lines)
    table->columns = count, table->first_line = line, table->first = first, table->last = last;
  table->first_strays |= first != table->first + (double)table->lines;
  table->last_strays |= last != table->last + (double)table->lines;
  if (count != table->columns && !table->odd_line)
    table->odd_line = line;
  table->lines++;
}

static bool parse_table(Table *table, GStrv lines, bool decimal_commas, const char *path,
                        SinoError *error) {
  for (size_t i = 0; lines[i]; i++) {
    g_auto(GStrv) words = g_strsplit_set(lines[i], decimal_commas ? SPACES : SPACES ",", 0);
    size_t count = 0;
    for (GStrv word = words; *word; word++) {
      double value = 0;
      if (!**word)
        continue;
      if (!sino_parse_number(g_strdelimit(*word, ",", '.'), &value))
        return SINO_REFUSE(error, "%s:%zu: \"%.40s\" is not a number.", path, i + 1, *word);
      g_array_append_val(table->numbers, value);
      count++;
    }
    if (count)
      note_line(table, i + 1, count);
  }
  return table->lines || SINO_REFUSE(error, "%s holds no numbers.", path);
}

/* Its rows may still be uneven, as where a cell was left empty. */
static bool counts_its_lines(const Table *table, size_t width) {
  return table->lines > 1 && !(table->first_strays && table->last_strays) &&
         (table->columns == width + 1 || (width == 1 && table->columns == 1 && table->odd_line));
}

static GArray *without_counter(const Table *table) {
  GArray *numbers = g_array_new(FALSE, FALSE, sizeof(double));
  for (size_t i = 0; i < table->lines; i++)
    g_array_append_vals(
        numbers, &g_array_index(table->numbers, double, i * table->columns + !table->first_strays),
        (guint)table->columns - 1);
  return numbers;
}

GArray *sino_text_table(const char *path, size_t width, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return NULL;
  keep_records(lines);
  g_autoptr(GArray) divided = g_array_new(FALSE, FALSE, sizeof(double));
  g_autoptr(GArray) joined = g_array_new(FALSE, FALSE, sizeof(double));
  Table table = {divided};
  if (!parse_table(&table, lines, false, path, error))
    return NULL;
  if (has_decimal_commas(lines)) {
    if (counts_its_lines(&table, width) && width == 1 && !table.odd_line) {
      sino_error_set(error, SINO_ERROR_INPUT,
                     "%s:%zu: \"%.40s\" may be one number or two. Write decimal points.", path,
                     table.first_line, lines[table.first_line - 1]);
      return NULL;
    }
    table = (Table){joined};
    if (!parse_table(&table, lines, true, path, error))
      return NULL;
  }
  if (counts_its_lines(&table, width) && table.odd_line) {
    sino_error_set(
        error, SINO_ERROR_INPUT,
        "%s:%zu: this line and line %zu differ in their count of numbers. Fill in the empty cell.",
        path, table.odd_line, table.first_line);
    return NULL;
  }
  if (counts_its_lines(&table, width))
    return without_counter(&table);
  if (width == 1 || (table.columns == width && !table.odd_line))
    return g_array_ref(table.numbers);
  sino_error_set(error, SINO_ERROR_INPUT, "%s:%zu: each line must have %zu numbers.", path,
                 table.columns == width ? table.odd_line : table.first_line, width);
  return NULL;
}
