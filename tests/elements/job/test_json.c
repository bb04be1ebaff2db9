#include "job/json.h"
#include "job/json_syntax.h"
#include "support/check.h"

static bool parses(const char *text) {
  g_autoptr(JsonObject) object = sino_json_parse(text, strlen(text));
  return object != NULL;
}

static bool parses_at_depth(size_t depth) {
  g_autofree char *opening = g_strnfill(depth - 1, '['), *closing = g_strnfill(depth - 1, ']');
  g_autofree char *text = g_strconcat("{\"a\":", opening, closing, "}", NULL);
  return parses(text);
}

static void nesting_has_a_limit(void **state) {
  assert_true(parses_at_depth(SINO_MAX_JSON_DEPTH));
  assert_false(parses_at_depth(SINO_MAX_JSON_DEPTH + 1));
  assert_false(parses_at_depth(1000000));
}

static void only_standard_json_is_parsed(void **state) {
  static const char *const bad[] = {"",
                                    "[]",
                                    "2{}",
                                    "{}{}",
                                    "{'a':1}",
                                    "{/**/}",
                                    "{\"a\":1,}",
                                    "{\"a\":[1}}",
                                    "{\"a\":01}",
                                    "{\"a\":1e999}",
                                    "{\"a\":NaN}",
                                    "{\"a\":\"\\u12\"}",
                                    "{\"a\":\"\\ud800\"}",
                                    "{\"a\":\"\\ud800\\u0041\"}",
                                    "{\"a\":\"\\udc00\"}",
                                    "{\"a\":\"\xff\"}",
                                    "{\"a\":\"\\"};
  for (size_t i = 0; i < SINO_COUNT(bad); i++)
    assert_false(parses(bad[i]));
  assert_true(
      parses(" {\"a\" : [ -0.5E+3 , true, null, { }, [ ], \"[\\\"\\ud83d\\ude00\\/\" ] }\r\n"));
}

static void what_is_printed_is_json_with_no_bare_controls(void **state) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_json_number(object, "small", 1e-8);
  sino_json_number(object, "large", -1e22);
  json_object_set_string_member(object, "text", "\x1f\xc2\x9b\u2028é1.0\\");
  g_autofree char *text = sino_json_print(object, FALSE);
  assert_string_equal(
      text, "{\"small\":1e-08,\"large\":-1e+22,\"text\":\"\\u001f\\u009b\\u2028é1.0\\\\\"}");
}

CHECK_MAIN(cmocka_unit_test(nesting_has_a_limit), cmocka_unit_test(only_standard_json_is_parsed),
           cmocka_unit_test(what_is_printed_is_json_with_no_bare_controls))
