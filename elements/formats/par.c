#include "formats/par.h"

#include <math.h>

enum { MAX_NAME = 32 };

static double number(JsonObject *record, const char *name) {
  return json_object_get_null_member(record, name) ? NAN
                                                   : json_object_get_double_member(record, name);
}

/* Leaves out a value or an error that is NaN. The 1 before an error marks a value as one to fit. */
static void put(GString *par, const char *key, const char *format, double value, double error) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  if (isnan(value))
    return;
  g_string_append_printf(par, "%-8s %s", key,
                         g_ascii_formatd(digits, sizeof digits, format, value));
  if (error > 0)
    g_string_append_printf(par, " 1 %s", g_ascii_formatd(digits, sizeof digits, "%.2e", error));
  g_string_append_c(par, '\n');
}

static void put_position(GString *par, double ra_deg, double dec_deg) {
  const long long second = 10000, minute = 60 * second, unit = 60 * minute;
  if (!isfinite(ra_deg) || !(fabs(dec_deg) <= 90))
    return;
  long long ra = llround((fmod(ra_deg, 360) + 360) / 15 * (double)unit) % (24 * unit);
  long long dec = llround(fabs(dec_deg) * (double)unit);
  g_string_append_printf(par, "RAJ      %02lld:%02lld:%02lld.%04lld\n", ra / unit,
                         ra % unit / minute, ra % minute / second, ra % second);
  g_string_append_printf(par, "DECJ     %c%02lld:%02lld:%02lld.%04lld\n", dec_deg < 0 ? '-' : '+',
                         dec / unit, dec % unit / minute, dec % minute / second, dec % second);
}

/* Other programs make file names and commands of the name, so it is one plain word. */
static void put_name(GString *par, const char *target) {
  while (target && *target && !g_ascii_isalnum(*target))
    target++;
  g_autofree char *name = g_strndup(target && *target ? target : "unnamed", MAX_NAME);
  g_strcanon(name, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "+-.", '_');
  g_string_append_printf(par, "PSRJ     %s\n", name);
}

static void put_notes(GString *par, JsonObject *record) {
  g_string_append_printf(par, "# sinoflow detection %s, revision %d\n",
                         json_object_get_string_member(record, "id"),
                         (int)json_object_get_int_member(record, "revision"));
  if (g_str_equal(json_object_get_string_member(record, "time_frame"), "topocentric"))
    g_string_append(par, "# Topocentric: fold in the data's own time, without barycentring.\n");
  if (g_strcmp0(json_object_get_string_member(record, "site"), "geocentre") == 0)
    g_string_append(par, "# The site was not known, so the geocentre stands for it. The errors\n"
                         "# allow for that, but a long fold may drift.\n");
  if (g_str_equal(json_object_get_string_member(record, "orbit"), "partial"))
    g_string_append(par, "# The orbit is partial: it holds only from START to FINISH.\n");
}

GBytes *sino_par_of(JsonObject *record) {
  GString *par = g_string_new(NULL);
  put_name(par, json_object_get_string_member(record, "target"));
  put_position(par, number(record, "ra_deg"), number(record, "dec_deg"));
  put(par, "F0", "%.13f", number(record, "f0_hz"), number(record, "f0_err_hz"));
  put(par, "PEPOCH", "%.11f", number(record, "epoch_mjd"), NAN);
  put(par, "START", "%.8f", number(record, "window_start_mjd"), NAN);
  put(par, "FINISH", "%.8f", number(record, "window_end_mjd"), NAN);
  put(par, "DM", "%.10g", number(record, "dm"), NAN);
  if (!isnan(number(record, "pb_s"))) {
    g_string_append(par, "BINARY   ELL1\n");
    put(par, "PB", "%.14f", number(record, "pb_s") / 86400, number(record, "pb_err_s") / 86400);
    put(par, "A1", "%.11f", number(record, "a1_lts"), number(record, "a1_err_lts"));
    put(par, "TASC", "%.11f", number(record, "tasc_mjd"), number(record, "tasc_err_s") / 86400);
    g_string_append(par, "EPS1     0.0\nEPS2     0.0\n");
  }
  g_string_append(par, "UNITS    TDB\n");
  put_notes(par, record);
  return g_string_free_to_bytes(par);
}
