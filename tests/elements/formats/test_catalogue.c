#include "formats/catalogue.h"
#include "support/check.h"

#include <glib/gstdio.h>

#define RULE "------------------------------------------------------------\n"

static GArray *load(const char *text, GPtrArray *warnings) {
  g_autofree char *path = NULL;
  g_close(g_file_open_tmp(NULL, &path, NULL), NULL);
  assert_true(g_file_set_contents_full(path, text, -1, G_FILE_SET_CONTENTS_NONE, 0600, NULL));
  GArray *pulsars = sino_catalogue_load(path, warnings, &error);
  g_unlink(path);
  return pulsars;
}

/* The pulsars' names, frequencies and DMs, and then any warning without its path. */
static void assert_reads(const char *text, const char *wanted) {
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(GArray) pulsars = load(text, warnings);
  g_autoptr(GString) brief = g_string_new(pulsars ? "" : error.message);
  for (guint i = 0; pulsars && i < pulsars->len; i++) {
    const SinoKnownPulsar *pulsar = &g_array_index(pulsars, SinoKnownPulsar, i);
    g_string_append_printf(brief, "%s%s %g %g", i ? "; " : "", pulsar->name, pulsar->f0_hz,
                           pulsar->dm);
  }
  for (guint i = 0; i < warnings->len; i++)
    g_string_append(brief, strstr(warnings->pdata[i], ": skipped"));
  assert_string_equal(brief->str, wanted);
}

static void psrcat_tables_are_read_in_each_form(void **state) {
  const char *const forms[] = {
      "ATNF Pulsar Catalogue\nCatalogue Version: 1.70\n" RULE
      "#     PSR   PSRB       PSRJ                P0          DM  ASSOC\n"
      "      TYPE                                (s)  (cm^-3 pc)\n" RULE
      "1     *     *          J0101+01      0.250000       12.50  GC:M1,XRS:[abc+01]\n\n"
      "2     HE    *          J0202-02      0.002000           *  *\n" RULE,

      RULE "#     PSRJ                  F0                        DM\n"
           "                            (Hz)                      (cm^-3 pc)\n" RULE
           "1     J0101+01      abc+01  4.000000      12  abc+01  12.5       3  de02\n"
           "2     J0202-02      *       500.0000       0  *       *          0  *\n" RULE,

      RULE "#     NAME       P0                    F0                 DM\n"
           "                (s)                   (Hz)               (cm^-3 pc)\n" RULE
           "1     J0101+01   0.2500000    1.4e-10  4.00000   3.0e-10  12.5       6.0e-01\n"
           "2     J0202-02   0.002              0  500.000         0  *                0\n" RULE,

      "# PSRJ P0 DM\n1 J0101+01 2.500(12)E-1 12.5(3) abc+01,de02\n2 J0202-02 0.002 * de02\n",

      "#;PSRJ;F0;DM;\n;;(Hz);(cm^-3 pc);\n1;J0101+01;4.000;12.50;\n2;J0202-02;500.0;*;\n",

      "#;NAME;;F0;;;DM1;;;DM;;;ASSOC;PSR;;\n;;;(Hz);;;(cm^-3pc/yr);;;(cm^-3pc);;;;TYPE;;\n"
      "1;J0101+01;ab01;4.0;1.0e-10;ab01;0.1;0;*;12.5;6.0e-01;ab01;GC:M1,OPT:[c02];HE;*;\n"
      "2;J0202-02;ab01;500;0;ab01;*;0;*;*;0;*;*;*;*;\n",
  };
  for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
    assert_reads(forms[i], "J0101+01 4 12.5; J0202-02 500 nan");
}

static void other_tables_are_read(void **state) {
  const char *const forms[] = {
      "A 4 12.5\nP 500 *\n",
      "A,4,12.5,\nP,500,,\n",
      "# name and f0\nA 4 12.5\nP 500\n",
      "# Columns: name f0 dm\nA 4 12.5\nP 500\n",
      "# name p0 dm\nA 0.25 12.5\nP 0.002\n",
      "# name p0 dm\nA, 0.25, 12.5\nP, 0.002\n",
      "# Pulsar name, period (ms), DM\nA 250 12.5\nP 2\n",
      "F0 Name DM (pc cm^-3)\n4 A 12.5 a note\n500 P\n",
      "name  dm    p0\n            (ms)\nA     12.5  250\nP           2\n",
      ",PSRJ,ASSOC,F0_ERR,F0,DM_ERR,DM\n0,A,\"GC, #1\",0.1,4,0.1,12.5\n1,P,,,500,,NaN\n",
      "name\tnote\tf0\tdm\nA\t\t4\t12.5\nP\tnew one\t500\t\n",
      "| Name | P (ms) | DM |\n|---|---:|---|\n| A | 250 | 12.5 |\n| P | 2 | - |\n",
      "name,f0,dm\nA,4,12.5\nname,p0\nP,0.002\n",
  };
  for (size_t i = 0; i < G_N_ELEMENTS(forms); i++)
    assert_reads(forms[i], "A 4 12.5; P 500 nan");
  assert_reads("DM survey\nname,f0,dm\nPSR J01,4,12.5\n47 Tuc R,500,24\n",
               "PSR J01 4 12.5; 47 Tuc R 500 24");
}

static void a_table_gives_all_that_a_par_does(void **state) {
  const char *const forms[] = {
      "PSRJ A\nRAJ 06:22\nDECJ -00:45\nP0 0.2500\nP1 1E-15\nPEPOCH 55000\nPB 0.5\nA1 2\nECC 0.1\n",
      "#;PSRJ;RAJ;DECJ;P0;P1;PEPOCH;PB;A1;ECC;\n;;(hms);(dms);(s);;(MJD);(days);(ltsec);;\n"
      "1;A;06:22:00(3);-00:45;0.2500;1E-15;55000;0.5;2;0.1;\n",
      "name,rajd,decjd,period_ms,f1,pepoch,pb_h,a1_lts,ecc\n"
      "A,95.5,-0.75,250.0,-1.6e-14,55000,12,2,0.1\n"};
  for (size_t i = 0; i < G_N_ELEMENTS(forms); i++) {
    g_autoptr(GArray) pulsars = load(forms[i], NULL);
    assert_ok(pulsars);
    const SinoKnownPulsar *pulsar = (SinoKnownPulsar *)pulsars->data;
    const double pairs[][2] = {
        {pulsar->ra_deg, 95.5},          {pulsar->dec_deg, -0.75},   {pulsar->f0_hz, 4},
        {pulsar->f1_hz_per_s, -1.6e-14}, {pulsar->epoch_mjd, 55000}, {pulsar->rounding, 2e-4},
        {pulsar->pb_s, 43200},           {pulsar->a1_lts, 2},        {pulsar->eccentricity, 0.1}};
    for (size_t j = 0; j < G_N_ELEMENTS(pairs); j++)
      assert_near(pairs[j][0] / pairs[j][1], 1, 1e-12);
  }
}

static void unusable_entries_are_skipped_with_one_warning(void **state) {
  assert_reads("#CATALOGUE 1.58\nPSRJ A ab01\nDM 3 1 ab01\n@---\n"
               "PSRB B\nPSRJ J\nP0 0.25 2 ab01\n@---\nPSRJ C\n@---\n",
               "B 4 nan: skipped 2 of 3 entries. The first is on line 2: A has no F0 or P0.");
  assert_reads("#;PSRJ;F0;DM;\n1;A;4;3;\n2;B;*;*;\n",
               "A 4 3: skipped 1 of 2 entries. The first is on line 3: B has no F0 or P0.");
  assert_reads("A 0\nB 4\n",
               "B 4 nan: skipped 1 of 2 entries. The first is on line 1: A has an impossible F0.");
}

static void malformed_and_useless_files_are_refused(void **state) {
  const char *const cases[][2] = {
      {"PSRJ A\nDM 3\n@---\n", ":1: A has no F0 or P0, and no entry"},
      {"#;PSRJ;F0;\n1;A;*;\n", ":2: A has no F0 or P0, and no entry"},
      {"PSRJ F0 DM\n", "no pulsars"},
      {"name f0\nA 4\nB 4.o\n", ":3: \"4.o\" is not a valid F0"},
      {"name,dm,f0\nA,3,4\nB,3\n", ":3: this row does not fit"},
      {"name,f0,dm\nA,31,7,30\n", ":2: this row does not fit"},
      {"# PSRJ F0 DM\n1 J0101+01 4.0 1e-9 12.5 0.1\n", ":2: this row does not fit"},
      {"name     f0\nM28 A    327.4\n", ":2: this row does not fit"},
      {"name note s400 p0 type\nA very bright 1500 0.7 HE\n", ":2: this row does not fit"},
      {"name,dm\nA,3\n", ":1: not a row"},
      {"name period\nA 2.5\n", ":2: the unit"},
      {"name,P0 (\u00b5s)\nA,2500\n", ":2: the unit"},
      {"name p0\n(ms)\nA 2.5\n", ":3: the unit"},
      {"1 J0101+01 0.25 12.5\n", ":1: not a row"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(cases); i++) {
    g_autoptr(GArray) pulsars = load(cases[i][0], NULL);
    assert_refused(pulsars != NULL, cases[i][1]);
  }
}

CHECK_MAIN(cmocka_unit_test(psrcat_tables_are_read_in_each_form),
           cmocka_unit_test(other_tables_are_read),
           cmocka_unit_test(a_table_gives_all_that_a_par_does),
           cmocka_unit_test(unusable_entries_are_skipped_with_one_warning),
           cmocka_unit_test(malformed_and_useless_files_are_refused))
