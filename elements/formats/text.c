#include "formats/text.h"
#include "formats/input.h"
#include "job/values.h"

enum { MAX_TEXT_BYTES = 16 << 20 };

static const char *encoding_of(const guint8 *bytes, size_t length) {
  if (length >= 2 && ((bytes[0] == 0xff && bytes[1] == 0xfe) || (bytes[0] && !bytes[1])))
    return "UTF-16LE";
  if (length >= 2 && ((bytes[0] == 0xfe && bytes[1] == 0xff) || (!bytes[0] && bytes[1])))
    return "UTF-16BE";
  return g_utf8_validate((const char *)bytes, (gssize)length, NULL) ? "UTF-8" : "WINDOWS-1252";
}

static GStrv split_lines(const char *utf8) {
  static const char *const swaps[][2] = {{"\r\n", "\n"}, {"\r", "\n"}, {"\ufeff", ""},
                                         {"\u200b", ""}, {"\x1a", ""}, {"\u00a0", " "},
                                         {"\u2212", "-"}};
  g_autoptr(GString) text = g_string_new(utf8);
  for (size_t i = 0; i < G_N_ELEMENTS(swaps); i++) {
    g_auto(GStrv) parts = g_strsplit(text->str, swaps[i][0], 0);
    g_autofree char *joined = g_strjoinv(swaps[i][1], parts);
    g_string_assign(text, joined);
  }
  return g_strsplit(text->str, "\n", 0);
}

GStrv sino_text_lines(const char *path, SinoError *error) {
  g_autoptr(SinoInput) input = sino_input_open(path, NULL, error);
  const guint8 *bytes = NULL;
  size_t length = 0;
  if (!input || !sino_input_peek(input, MAX_TEXT_BYTES, &bytes, &length, error))
    return NULL;
  gsize written = 0;
  g_autofree char *utf8 = g_convert((const char *)bytes, (gssize)length, "UTF-8",
                                    encoding_of(bytes, length), NULL, &written, NULL);
  if (!utf8 || strlen(utf8) != written || length == MAX_TEXT_BYTES) {
    sino_error_set(error, SINO_ERROR_INPUT, "%s: not a text file of under 16 MB.", path);
    return NULL;
  }
  return split_lines(utf8);
}

char *sino_text_content(char *line) {
  g_strstrip(line);
  for (char *c = line; *c; c++)
    if ((c == line && *c == ';') || (*c == '#' && (c == line || g_ascii_isspace(c[-1])))) {
      *c = 0;
      break;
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
} Table;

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
    if (count && !table->lines++)
      table->columns = count, table->first_line = i + 1;
    if (count && count != table->columns && !table->odd_line)
      table->odd_line = i + 1;
  }
  return table->lines || SINO_REFUSE(error, "%s holds no numbers.", path);
}

static bool counts_its_lines(const Table *table, size_t width) {
  const double *numbers = (const double *)table->numbers->data;
  bool counts = table->lines > 1 && table->columns == width + 1 && !table->odd_line;
  for (size_t i = 1; counts && i < table->lines; i++)
    counts = numbers[i * table->columns] == numbers[0] + (double)i;
  return counts;
}

static GArray *without_first_column(const Table *table) {
  GArray *numbers = g_array_new(FALSE, FALSE, sizeof(double));
  for (size_t i = 0; i < table->lines; i++)
    g_array_append_vals(numbers, &g_array_index(table->numbers, double, i * table->columns + 1),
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
    if (counts_its_lines(&table, width) && width == 1) {
      sino_error_set(error, SINO_ERROR_INPUT,
                     "%s:%zu: \"%.40s\" may be one number or two. Write decimal points.", path,
                     table.first_line, lines[table.first_line - 1]);
      return NULL;
    }
    table = (Table){joined};
    if (!parse_table(&table, lines, true, path, error))
      return NULL;
  }
  if (counts_its_lines(&table, width))
    return without_first_column(&table);
  if (width == 1 || (table.columns == width && !table.odd_line))
    return g_array_ref(table.numbers);
  sino_error_set(error, SINO_ERROR_INPUT, "%s:%zu: each line must have %zu numbers.", path,
                 table.columns == width ? table.odd_line : table.first_line, width);
  return NULL;
}
