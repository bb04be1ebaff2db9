#include "job/json.h"
#include "job/settings.h"
#include "job/values.h"
#include "support/check.h"

static void units_and_ranges_are_read(void **state) {
  static const struct {
    SinoSetting setting;
    const char *text;
    double low, high;
  } cases[] = {
      {SINO_SET_WINDOW_S, "90", 90, 90},       {SINO_SET_WINDOW_S, " 1.5 h", 5400, 5400},
      {SINO_SET_TSAMP, "64us", 64e-6, 64e-6},  {SINO_SET_PB, "30m:2d", 1800, 172800},
      {SINO_SET_DM, "24.4", 24.4, 24.4},       {SINO_SET_DM, "0:3e2", 0, 300},
      {SINO_SET_MEMORY, "4G", 0x1p32, 0x1p32}, {SINO_SET_BACKEND, "CPU", 2, 2},
      {SINO_SET_DEC, "-00:30:00", -0.5, -0.5}, {SINO_SET_RA, "18:06", 271.5, 271.5},
      {SINO_SET_OVERWRITE, "Yes", 1, 1},       {SINO_SET_FOFF, "-8", -8, -8},
  };
  g_autoptr(SinoOptions) settings = sino_settings_new();
  for (size_t i = 0; i < SINO_COUNT(cases); i++) {
    assert_ok(sino_options_set(settings, cases[i].setting, cases[i].text, &error));
    assert_near(settings->at[cases[i].setting].value, cases[i].low, 1e-12 * fabs(cases[i].low));
    assert_near(settings->at[cases[i].setting].high, cases[i].high, 1e-12 * fabs(cases[i].high));
  }
}

static void a_bad_value_is_named_and_changes_nothing(void **state) {
  static const char *const spins[] = {"",      ":",       "1:",    "5:1",  "1:2:3", "nan",
                                      "1:inf", "0x10:20", "1,5:9", "-1:5", "1Hz:5"};
  g_autoptr(SinoOptions) settings = sino_settings_new();
  for (size_t i = 0; i < SINO_COUNT(spins); i++) {
    assert_refused(sino_options_set(settings, SINO_SET_SPIN, spins[i], &error), "spin: ");
    assert_false(settings->at[SINO_SET_SPIN].given);
    assert_near(settings->at[SINO_SET_SPIN].high, 800, 0);
  }
  assert_refused(sino_options_set(settings, SINO_SET_HARMONICS, "2.5", &error), "whole number");
  assert_refused(sino_options_set(settings, SINO_SET_BACKEND, "gpu", &error), "auto|cuda|cpu");
}

static void every_setting_is_defined_and_its_default_is_valid(void **state) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  for (size_t i = 0; i < settings->count; i++) {
    const SinoOptionSpec *spec = &settings->specs[i];
    assert_non_null(spec->help);
    assert_int_equal(sino_options_find(settings, spec->owners, spec->name), i);
    assert_ok(sino_options_set(settings, i, spec->fallback, &error));
  }
}

static void an_mjd_keeps_all_its_digits(void **state) {
  SinoMjd mjd;
  assert_true(sino_parse_mjd("59313.309837974741940", &mjd));
  assert_int_equal(mjd.day, 59313);
  assert_near(mjd.fraction, 0.309837974741940, 1e-16);
}

static void json_is_short_exact_and_valid(void **state) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_json_number(object, "a1", 24.36);
  sino_json_number(object, "b", NAN);
  sino_json_text(object, "c", "0.10000000000000001 \"\\\x1f\xff");
  sino_json_count(object, "d", 12345678901234567);
  g_autofree char *text = sino_json_print(object, FALSE);
  assert_string_equal(text, "{\"a1\":24.36,\"b\":null,\"c\":\"0.10000000000000001 "
                            "\\\"\\\\?\ufffd\",\"d\":12345678901234567}");

  for (int i = 0; i < 1000; i++) {
    double value = draw_gaussian() * pow(10, draw_uniform(-20, 20));
    sino_json_number(object, "a1", value);
    g_autofree char *line = sino_json_print(object, FALSE);
    assert_near(g_ascii_strtod(strchr(line, ':') + 1, NULL), value, 0);
  }
}

CHECK_MAIN(cmocka_unit_test(units_and_ranges_are_read),
           cmocka_unit_test(a_bad_value_is_named_and_changes_nothing),
           cmocka_unit_test(every_setting_is_defined_and_its_default_is_valid),
           cmocka_unit_test(an_mjd_keeps_all_its_digits),
           cmocka_unit_test(json_is_short_exact_and_valid))
