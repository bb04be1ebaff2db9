#include "net/archive_csv.h"

struct SinoCsv {
  GPtrArray *columns;
  GHashTable *known; /* the same names */
};

SinoCsv *sino_csv_new(void) {
  SinoCsv *csv = g_new(SinoCsv, 1);
  *csv =
      (SinoCsv){g_ptr_array_new_with_free_func(g_free), g_hash_table_new(g_str_hash, g_str_equal)};
  return csv;
}

void sino_csv_free(SinoCsv *csv) {
  g_hash_table_unref(csv->known);
  g_ptr_array_unref(csv->columns);
  g_free(csv);
}

static void add_column(JsonObject *record, const char *name, JsonNode *node, gpointer data) {
  (void)record, (void)node;
  SinoCsv *csv = data;
  if (g_hash_table_contains(csv->known, name))
    return;
  char *column = g_strdup(name);
  g_ptr_array_add(csv->columns, column);
  g_hash_table_add(csv->known, column);
}

void sino_csv_widen(SinoCsv *csv, JsonObject *record) {
  json_object_foreach_member(record, add_column, csv);
}

/* Some spreadsheets strip blanks before they look for a formula. */
static void append_text(GString *out, const char *text) {
  char first = text[strspn(text, " \t\r\n")];
  g_string_append(out, first && strchr("=+-@", first) ? "\"'" : "\"");
  for (; *text; text++)
    g_string_append_len(out, *text == '"' ? "\"\"" : text, *text == '"' ? 2 : 1);
  g_string_append_c(out, '"');
}

static void append_cell(GString *out, JsonNode *node) {
  if (!node || JSON_NODE_HOLDS_NULL(node))
    return;
  if (json_node_get_value_type(node) == G_TYPE_STRING) {
    append_text(out, json_node_get_string(node));
    return;
  }
  g_autofree char *json = sino_json_print_node(node, FALSE);
  if (JSON_NODE_HOLDS_VALUE(node))
    g_string_append(out, json);
  else
    append_text(out, json);
}

static const char *separator(const SinoCsv *csv, guint column) {
  return column + 1 < csv->columns->len ? "," : "\r\n";
}

void sino_csv_header(const SinoCsv *csv, GString *out) {
  for (guint i = 0; i < csv->columns->len; i++) {
    append_text(out, csv->columns->pdata[i]);
    g_string_append(out, separator(csv, i));
  }
}

void sino_csv_row(const SinoCsv *csv, JsonObject *record, GString *out) {
  for (guint i = 0; i < csv->columns->len; i++) {
    append_cell(out, json_object_get_member(record, csv->columns->pdata[i]));
    g_string_append(out, separator(csv, i));
  }
}
