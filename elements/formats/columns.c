#include "formats/columns.h"

#include <string.h>

#define SPACES " \t"

typedef struct {
  size_t start, end;
} Span;

GStrv sino_words(const char *line) {
  GStrv words = g_strsplit_set(line, SPACES, 0), kept = words;
  for (GStrv word = words; *word; word++)
    if (**word)
      *kept++ = *word;
    else
      g_free(*word);
  *kept = NULL;
  return words;
}

/* Where the first of `stops`, a comment or the line's end is. Only a quote that opens a cell
 * counts, as another may be a mark for arcseconds. */
static size_t find(const char *line, size_t at, const char *stops) {
  for (; line[at] && line[at] != '#' && !strchr(stops, line[at]); at++) {
    if (at && !strchr(SPACES ";,|\"", line[at - 1]))
      continue;
    const char *close = line[at] == '"' ? strchr(line + at + 1, '"') : NULL;
    if (*stops == ' ' && (line[at] == '(' || line[at] == '['))
      close = strpbrk(line + at, ")]");
    at = close ? (size_t)(close - line) : at;
  }
  return at;
}

char sino_separator_of(const char *line) {
  for (const char *each = ";,|\t"; *each; each++)
    if (line[find(line, 0, (char[]){*each, 0})] == *each)
      return *each;
  return ' ';
}

static GArray *spans_of(const char *line, char separator) {
  GArray *spans = g_array_new(FALSE, FALSE, sizeof(Span));
  for (size_t at = 0;; at++) {
    Span span = {at, find(line, at, separator == ' ' ? SPACES : (char[]){separator, 0})};
    if (separator != ' ' || span.end > span.start)
      g_array_append_val(spans, span);
    at = span.end;
    if (!line[at] || line[at] == '#')
      return spans;
  }
}

static GArray *cell_spans_of(const char *line, char separator) {
  GArray *spans = spans_of(line, separator);
  for (guint i = spans->len; separator == ' ' && i-- > 1;) {
    Span *span = &g_array_index(spans, Span, i);
    if (strchr("([", line[span->start]) && !strchr("([", line[span[-1].start])) {
      span[-1].end = span->end;
      g_array_remove_index(spans, i);
    }
  }
  return spans;
}

static char *text_of(const char *line, Span span) {
  return g_strstrip(g_strdelimit(g_strndup(line + span.start, span.end - span.start), "\"", ' '));
}

GStrv sino_cells(const char *line, char separator) {
  g_autoptr(GArray) spans = cell_spans_of(line, separator);
  GStrv cells = g_new0(char *, spans->len + 1);
  for (guint i = 0; i < spans->len; i++)
    cells[i] = text_of(line, g_array_index(spans, Span, i));
  return cells;
}

GStrv sino_cells_below(const char *heading, const char *line, GStrv *untitled) {
  g_autoptr(GArray) title_spans = cell_spans_of(heading, ' ');
  g_autoptr(GArray) word_spans = spans_of(line, ' ');
  const Span *titles = (Span *)title_spans->data, *words = (Span *)word_spans->data;
  g_auto(GStrv) cells = g_new0(char *, title_spans->len + 1);
  GStrv other = *untitled = g_new0(char *, word_spans->len + 1);
  guint word = 0;
  for (guint i = 0; i < title_spans->len; i++) {
    if (word && words[word - 1].end > titles[i].start)
      return NULL;
    while (word < word_spans->len && words[word].end <= titles[i].start)
      *other++ = text_of(line, words[word++]);
    bool is_below = word < word_spans->len && words[word].start < titles[i].end;
    cells[i] = is_below ? text_of(line, words[word++]) : g_strdup("");
    if (word < word_spans->len && words[word].start < titles[i].end)
      return NULL;
  }
  while (word < word_spans->len)
    *other++ = text_of(line, words[word++]);
  return g_steal_pointer(&cells);
}
