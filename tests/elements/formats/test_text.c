#include "formats/catalogue.h"
#include "formats/config.h"
#include "formats/presto.h"
#include "formats/text.h"
#include "formats/zap.h"
#include "support/check.h"

#include <glib/gstdio.h>

/* Each reader returns the last number that it read, or NaN. */
typedef double (*Read)(const char *path);

static double last_of(GArray *numbers, size_t per_item) {
  g_autoptr(GArray) owned = numbers;
  return owned ? g_array_index(owned, double, owned->len *per_item - 1) : NAN;
}

static double read_angles(const char *path) {
  return last_of(sino_text_table(path, 1, &error), 1);
}

static double read_vectors(const char *path) {
  return last_of(sino_text_table(path, 12, &error), 1);
}

static double read_zaps(const char *path) {
  return last_of(sino_zap_read(path, false, &error), 2);
}

static double read_known(const char *path) {
  g_autoptr(GArray) known = sino_catalogue_load(path, NULL, &error);
  return known ? g_array_index(known, SinoKnownPulsar, known->len - 1).dm : NAN;
}

static double read_inf(const char *path) {
  SinoRadioStream radio = {0};
  return sino_presto_read(path, &radio, &error) ? radio.dm : NAN;
}

static double read_config(const char *path) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  if (!sino_config_read(path, &(SinoJobKind){0}, settings, &error))
    return NAN;
  assert_string_equal(settings->at[SINO_SET_OUT].text, "run #3");
  return settings->at[SINO_SET_DM].value;
}

static double read_as(Read read, const char *text, const char *encoding) {
  g_autofree char *path = NULL;
  gsize length = 0;
  g_autofree char *bytes = g_convert(text, -1, encoding, "UTF-8", NULL, &length, NULL);
  g_close(g_file_open_tmp("XXXXXX.birds", &path, NULL), NULL);
  assert_true(
      g_file_set_contents_full(path, bytes, (gssize)length, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  double value = read(path);
  g_unlink(path);
  return value;
}

static void files_read_the_same_however_they_were_saved(void **state) {
  static const struct {
    Read read;
    const char *text;
  } files[] = {{read_config, "[pulsar]\nout = \"run #3\"\ndm = 24.5"},
               {read_angles, "0\n12.25\n24.5"},
               {read_angles, "view,angle\n1,0.0\n2,24.5"},
               {read_angles, "angle,view\n0.0,1\n24.5,2"},
               {read_vectors, "1 2 3 4 5 6 7 8 9 10 11 12\n1 2 3 4 5 6 7 8 9 10 11 24.5"},
               {read_zaps, "50 0.1\n12 1 2"},
               {read_known, "PSRJ J0600\nF0 86.4\nDM 24.5"},
               {read_known, "NAME,F0,DM\nJ0600,86.4,3\nJ0700,3.5,24.5"},
               {read_inf, "Barycentered? = 1\nDispersion measure = 24.5\nData analyzed by = me"}};
  static const struct {
    const char *encoding, *start, *line_end;
  } forms[] = {{"UTF-8", "", "\n"},
               {"UTF-8", "\ufeff", "\r\n"},
               {"UTF-8", "", "\r"},
               {"UTF-8", "\n# édité\n \t", " \t# 7 more\n\n# 8\n\u00a0 "},
               {"UTF-16LE", "\ufeff", "\r\n"},
               {"UTF-16BE", "\ufeff", "\n"},
               {"UTF-16LE", "", "\r\n"},
               {"WINDOWS-1252", "# édité\r\n", "  \r\n"}};
  for (size_t file = 0; file < SINO_COUNT(files); file++)
    for (size_t form = 0; form < SINO_COUNT(forms); form++) {
      g_auto(GStrv) lines = g_strsplit(files[file].text, "\n", 0);
      g_autofree char *body = g_strjoinv(forms[form].line_end, lines);
      g_autofree char *text = g_strconcat(forms[form].start, body, forms[form].line_end, NULL);
      assert_near(read_as(files[file].read, text, forms[form].encoding), 24.5, 0);
    }
}

static void check_fault(Read read, const char *text, const char *words) {
  assert_refused(!isnan(read_as(read, text, "UTF-8")), words);
}

static void a_fault_is_named_with_its_line(void **state) {
  check_fault(read_config, "\ufeff[pulsar]\r\n\r\n# a\r\ndmm = 3", ":4: unknown key \"dmm\"");
  check_fault(read_angles, "1,0.5\n2,\n3,60.5", ":2: this line and line 1 differ");
  check_fault(read_angles, "1,\n2,30.5\n3,60.5", ":2: this line and line 1 differ");
  check_fault(read_zaps, "\n1e308 1 9", ":2: 1e+308 Hz is over the limit of 1e+09");
  check_fault(read_zaps, "50 1 10001", ":1: 10001 harmonics are over the limit of 10000");
}

static void lengths_have_limits(void **state) {
  g_autofree char *long_line = g_strnfill(65537, 'a'), *lines = g_strnfill(2000001, '\n'),
                  *large = g_strnfill((16 << 20) + 1, '1');
  check_fault(read_known, long_line, ":1: this line has 65537 bytes, and the limit is 65536");
  check_fault(read_angles, lines, "2000001 lines, and the limit is 2000000");
  check_fault(read_angles, large, "limit of 16 MiB");
}

CHECK_MAIN(cmocka_unit_test(files_read_the_same_however_they_were_saved),
           cmocka_unit_test(a_fault_is_named_with_its_line), cmocka_unit_test(lengths_have_limits))
