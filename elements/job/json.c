#include "job/json.h"
#include "job/json_syntax.h"

#include <math.h>
#include <stdbool.h>

void sino_json_number(JsonObject *object, const char *name, double value) {
  if (isfinite(value))
    json_object_set_double_member(object, name, value);
  else
    json_object_set_null_member(object, name);
}

void sino_json_count(JsonObject *object, const char *name, uint64_t value) {
  json_object_set_int_member(object, name, (gint64)value);
}

/* Such characters drive a terminal, end a line or turn text round, or else Cairo refuses them. */
static bool is_unsafe(gunichar c) {
  bool steers = (c >= 0x2028 && c <= 0x202e) || (c >= 0x2066 && c <= 0x2069),
       is_noncharacter = (c >= 0xfdd0 && c <= 0xfdef) || (c & 0xfffe) == 0xfffe;
  return g_unichar_iscntrl(c) || steers || is_noncharacter;
}

char *sino_printable(const char *text) {
  g_autofree char *valid = g_utf8_make_valid(text, -1);
  GString *out = g_string_new(NULL);
  for (const char *c = valid; *c; c = g_utf8_next_char(c))
    g_string_append_unichar(out, is_unsafe(g_utf8_get_char(c)) ? '?' : g_utf8_get_char(c));
  return g_string_free(out, FALSE);
}

void sino_json_text(JsonObject *object, const char *name, const char *text) {
  g_autofree char *valid = text && *text ? sino_printable(text) : NULL;
  if (valid)
    json_object_set_string_member(object, name, valid);
  else
    json_object_set_null_member(object, name);
}

void sino_json_utc(JsonObject *object, const char *name) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc();
  g_autofree char *text = g_date_time_format(now, "%Y-%m-%dT%H:%M:%S.%fZ");
  json_object_set_string_member(object, name, text);
}

JsonObject *sino_json_object(JsonObject *object, const char *name) {
  JsonObject *member = json_object_new();
  json_object_set_object_member(object, name, member);
  return member;
}

JsonArray *sino_json_array(JsonObject *object, const char *name) {
  JsonArray *member = json_array_new();
  json_object_set_array_member(object, name, member);
  return member;
}

static void copy_member(JsonObject *from, const char *name, JsonNode *node, gpointer to) {
  (void)from;
  json_object_set_member(to, name, json_node_copy(node));
}

void sino_json_copy_members(JsonObject *to, JsonObject *from) {
  json_object_foreach_member(from, copy_member, to);
}

/* json-glib prints 17 digits, which turns 24.36 into 24.359999999999999, and it turns 1e-08 into
 * 1e-08.0. This appends the number at `text` with the fewest that read back the same, and returns
 * its end. */
static const char *append_number(GString *out, const char *text) {
  char *end = NULL, digits[G_ASCII_DTOSTR_BUF_SIZE];
  double value = g_ascii_strtod(text, &end);
  const char *after = end + strspn(end, ".0");
  for (const char *const *format = (const char *[]){"%.15g", "%.16g", NULL}; *format; format++) {
    g_ascii_formatd(digits, sizeof digits, *format, value);
    if (g_ascii_strtod(digits, NULL) == value && strpbrk(digits, ".e") &&
        memchr(text, '.', (size_t)(after - text))) {
      g_string_append(out, digits);
      return after;
    }
  }
  g_string_append_len(out, text, end - text);
  return after;
}

/* Appends the string whose opening quote is at `text`, and returns its end. json-glib leaves some
 * control characters bare. */
static const char *append_string(GString *out, const char *text) {
  g_string_append_c(out, *text++);
  for (; *text && *text != '"'; text = g_utf8_next_char(text)) {
    if (*text == '\\')
      g_string_append_c(out, *text++);
    gunichar c = g_utf8_get_char(text);
    if (!is_unsafe(c))
      g_string_append_unichar(out, c);
    else
      g_string_append_printf(out, "\\u%04x", c <= 0xffff ? c : 0xfffd);
  }
  g_string_append_c(out, '"');
  return text + (*text != 0);
}

char *sino_json_print(JsonObject *object, gboolean pretty) {
  g_autoptr(JsonNode) root = json_node_init_object(json_node_alloc(), object);
  return sino_json_print_node(root, pretty);
}

char *sino_json_print_node(JsonNode *node, gboolean pretty) {
  g_autofree char *raw = json_to_string(node, pretty), *json = g_utf8_make_valid(raw, -1);
  GString *out = g_string_new(NULL);
  for (const char *c = json; *c;)
    if (g_ascii_isdigit(*c))
      c = append_number(out, c);
    else if (*c == '"')
      c = append_string(out, c);
    else
      g_string_append_c(out, *c++);
  return g_string_free(out, FALSE);
}

JsonObject *sino_json_parse(const char *text, size_t length) {
  g_autoptr(JsonParser) parser = json_parser_new();
  if (!length || !sino_json_is_well_formed(text, length) ||
      !json_parser_load_from_data(parser, text, (gssize)length, NULL))
    return NULL;
  JsonNode *root = json_parser_get_root(parser);
  return root && JSON_NODE_HOLDS_OBJECT(root) ? json_node_dup_object(root) : NULL;
}

static bool is_suspect(JsonObject *record) {
  return json_object_has_member(record, "suspect") &&
         !json_object_get_null_member(record, "suspect");
}

int sino_detection_compare(JsonObject *a, JsonObject *b) {
  if (is_suspect(a) != is_suspect(b))
    return is_suspect(a) ? 1 : -1;
  double left = json_object_get_double_member_with_default(a, "sigma", 0),
         right = json_object_get_double_member_with_default(b, "sigma", 0);
  return (left < right) - (left > right);
}

const char *sino_json_get_text(JsonObject *object, const char *name) {
  JsonNode *node = object ? json_object_get_member(object, name) : NULL;
  const char *text = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_string(node) : NULL;
  return text ? text : "";
}

double sino_json_get_number(JsonObject *object, const char *name) {
  JsonNode *node = object ? json_object_get_member(object, name) : NULL;
  GType type = node && JSON_NODE_HOLDS_VALUE(node) ? json_node_get_value_type(node) : G_TYPE_NONE;
  return type == G_TYPE_DOUBLE || type == G_TYPE_INT64 ? json_node_get_double(node) : NAN;
}

JsonObject *sino_json_get_object(JsonObject *object, const char *name) {
  JsonNode *node = object ? json_object_get_member(object, name) : NULL;
  return node && JSON_NODE_HOLDS_OBJECT(node) ? json_node_get_object(node) : NULL;
}

JsonArray *sino_json_get_array(JsonObject *object, const char *name) {
  JsonNode *node = object ? json_object_get_member(object, name) : NULL;
  return node && JSON_NODE_HOLDS_ARRAY(node) ? json_node_get_array(node) : NULL;
}
