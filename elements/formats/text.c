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

/* Returns the first word that is not a number, or NULL. */
static const char *append_numbers(GStrv words, GArray *numbers) {
  for (; *words; words++) {
    double value = 0;
    if (!**words)
      continue;
    if (!sino_parse_number(*words, &value))
      return *words;
    g_array_append_val(numbers, value);
  }
  return NULL;
}

GArray *sino_text_numbers(const char *path, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return NULL;
  g_autoptr(GArray) numbers = g_array_new(FALSE, FALSE, sizeof(double));
  bool may_be_heading = true;
  for (size_t i = 0; lines[i]; i++) {
    const char *line = sino_text_content(lines[i]);
    g_auto(GStrv) words = g_strsplit_set(line, " \t,;\"", 0);
    const char *bad = append_numbers(words, numbers);
    if (bad && !(may_be_heading && !numbers->len && g_ascii_isalpha(*bad))) {
      sino_error_set(error, SINO_ERROR_INPUT, "%s:%zu: \"%.40s\" is not a number.", path, i + 1,
                     bad);
      return NULL;
    }
    may_be_heading = may_be_heading && !*line;
  }
  return g_steal_pointer(&numbers);
}
