#include "job/json_syntax.h"

#include <glib.h>

typedef struct {
  const char *at, *end;
} Cursor;

static bool take_one_of(Cursor *cursor, const char *set) {
  bool is_there = cursor->at < cursor->end && *cursor->at && strchr(set, *cursor->at);
  cursor->at += is_there;
  return is_there;
}

static bool take_run_of(Cursor *cursor, const char *set) {
  bool any = false;
  while (take_one_of(cursor, set))
    any = true;
  return any;
}

static bool take_word(Cursor *cursor, const char *word) {
  size_t length = strlen(word);
  bool is_there =
      (size_t)(cursor->end - cursor->at) >= length && memcmp(cursor->at, word, length) == 0;
  cursor->at += is_there ? length : 0;
  return is_there;
}

static void skip_spaces(Cursor *cursor) {
  take_run_of(cursor, " \t\r\n");
}

static bool take_mark(Cursor *cursor, const char *mark) {
  skip_spaces(cursor);
  return take_word(cursor, mark);
}

/* Returns the UTF-16 unit of an escape, after its backslash; or -1. */
static int take_unit(Cursor *cursor) {
  int unit = take_word(cursor, "u") ? 0 : -1;
  for (int i = 0; i < 4 && unit >= 0; i++)
    unit = take_one_of(cursor, G_CSET_DIGITS "abcdefABCDEF")
               ? 16 * unit + g_ascii_xdigit_value(cursor->at[-1])
               : -1;
  return unit;
}

static bool take_escape(Cursor *cursor) {
  enum { SURROGATE_BITS = 0xfc00, HIGH = 0xd800, LOW = 0xdc00 };
  if (take_one_of(cursor, "\"\\/bfnrt"))
    return true;
  int unit = take_unit(cursor);
  if ((unit & SURROGATE_BITS) == HIGH)
    return take_word(cursor, "\\") && (take_unit(cursor) & SURROGATE_BITS) == LOW;
  return unit >= 0 && (unit & SURROGATE_BITS) != LOW;
}

/* From after the opening quote. */
static bool take_string(Cursor *cursor) {
  while (cursor->at < cursor->end) {
    char c = *cursor->at++;
    if (c == '"')
      return true;
    if (c == '\\' && !take_escape(cursor))
      return false;
  }
  return false;
}

static bool take_number(Cursor *cursor) {
  take_word(cursor, "-");
  if (!(take_word(cursor, "0") || take_run_of(cursor, G_CSET_DIGITS)) ||
      (take_word(cursor, ".") && !take_run_of(cursor, G_CSET_DIGITS)))
    return false;
  if (!take_one_of(cursor, "eE"))
    return true;
  take_one_of(cursor, "+-");
  return take_run_of(cursor, G_CSET_DIGITS);
}

static bool take_scalar(Cursor *cursor) {
  if (take_mark(cursor, "\""))
    return take_string(cursor);
  return take_word(cursor, "true") || take_word(cursor, "false") || take_word(cursor, "null") ||
         take_number(cursor);
}

static bool take_name(Cursor *cursor) {
  return take_mark(cursor, "\"") && take_string(cursor) && take_mark(cursor, ":");
}

bool sino_json_is_well_formed(const char *text, size_t length) {
  Cursor cursor = {text, text + length};
  const char *closers[SINO_MAX_JSON_DEPTH];
  size_t depth = 0;
  for (;;) {
    if (depth && *closers[depth - 1] == '}' && !take_name(&cursor))
      return false;
    const char *closer = take_mark(&cursor, "{") ? "}" : take_mark(&cursor, "[") ? "]" : NULL;
    if (closer ? depth == SINO_MAX_JSON_DEPTH : !take_scalar(&cursor))
      return false;
    if (closer && !take_mark(&cursor, closer)) {
      closers[depth++] = closer;
      continue;
    }
    while (depth && take_mark(&cursor, closers[depth - 1]))
      depth--;
    skip_spaces(&cursor);
    if (!depth)
      return cursor.at == cursor.end;
    if (!take_word(&cursor, ","))
      return false;
  }
}
