/* Each part is a published record, which is read as the archiver does, and exported as CSV. */
#include "fuzz.h"
#include "net/archive.h"
#include "net/archive_csv.h"

/* No text may break out of its cell, or start a formula. */
static void check_table(const char *csv, guint rows) {
  guint commas = 0, first_commas = 0, lines = 0;
  bool is_quoted = false;
  for (const char *at = csv; *at; at++) {
    if (*at == '"' && !is_quoted && (at == csv || at[-1] != '"')) {
      char first = at[1 + strspn(at + 1, " \t\r\n")];
      g_assert_null(strchr("=+-@", first));
    }
    is_quoted ^= *at == '"';
    commas += !is_quoted && *at == ',';
    if (is_quoted || *at != '\n')
      continue;
    first_commas = lines++ ? first_commas : commas;
    g_assert_cmpuint(commas, ==, first_commas);
    commas = 0;
  }
  g_assert_true(!is_quoted && lines == (rows ? rows + 1 : 0));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(GPtrArray) parts = fuzz_parts(data, size);
  g_autoptr(GPtrArray) records = g_ptr_array_new_with_free_func((GDestroyNotify)json_object_unref);
  g_autoptr(SinoCsv) csv = sino_csv_new();
  for (guint i = 0; i < parts->len; i++) {
    g_autoptr(JsonObject) record = sino_frame_parse(parts->pdata[i]);
    if (!sino_message_source(record, &(uint64_t){0}))
      continue;
    sino_csv_widen(csv, record);
    g_ptr_array_add(records, g_steal_pointer(&record));
  }
  g_autoptr(GString) table = g_string_new(NULL);
  sino_csv_header(csv, table);
  for (guint i = 0; i < records->len; i++)
    sino_csv_row(csv, records->pdata[i], table);
  check_table(table->str, records->len);
  return 0;
}
