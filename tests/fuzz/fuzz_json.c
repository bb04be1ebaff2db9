/* Whatever is parsed, and any text at all, must print as JSON that a terminal shows as it is. */
#include "fuzz.h"
#include "job/json.h"

static void check_printed(JsonObject *object) {
  g_autofree char *text = sino_json_print(object, FALSE), *shown = sino_printable(text);
  g_autoptr(JsonObject) again = sino_json_parse(text, strlen(text));
  g_assert_nonnull(again);
  g_assert_cmpstr(text, ==, shown);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
  g_autoptr(JsonObject) parsed = sino_json_parse((const char *)data, size);
  if (parsed)
    check_printed(parsed);
  g_autoptr(JsonObject) made = json_object_new();
  g_autofree char *text = fuzz_text(data, size);
  sino_json_text(made, "text", text);
  check_printed(made);
  return 0;
}
