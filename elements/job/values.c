#include "job/values.h"

#include <glib.h>
#include <math.h>

typedef struct {
  const char *name;
  double factor;
} Unit;

/* `units` ends with the empty name, which a bare number has. */
static bool parse_with_units(const char *text, const Unit *units, double *value) {
  char *end = NULL;
  double number = g_ascii_strtod(text, &end);
  if (end == text || strpbrk(text, "xX"))
    return false;
  g_autofree char *unit = g_strstrip(g_strdup(end));
  while (*units->name && g_ascii_strcasecmp(units->name, unit) != 0)
    units++;
  *value = number * units->factor;
  return (*units->name || !*unit) && isfinite(*value);
}

bool sino_parse_number(const char *text, double *value) {
  return parse_with_units(text, &(Unit){"", 1}, value);
}

bool sino_parse_duration(const char *text, double *seconds) {
  static const Unit units[] = {{"us", 1e-6}, {"ms", 1e-3}, {"s", 1},     {"m", 60},
                               {"min", 60},  {"h", 3600},  {"d", 86400}, {"", 1}};
  return parse_with_units(text, units, seconds);
}

bool sino_parse_bytes(const char *text, double *bytes) {
  static const Unit units[] = {{"K", 0x1p10},   {"KB", 0x1p10},  {"KiB", 0x1p10}, {"M", 0x1p20},
                               {"MB", 0x1p20},  {"MiB", 0x1p20}, {"G", 0x1p30},   {"GB", 0x1p30},
                               {"GiB", 0x1p30}, {"T", 0x1p40},   {"", 1}};
  return parse_with_units(text, units, bytes);
}

bool sino_parse_flag(const char *text, bool *value) {
  static const char *const words[] = {"false", "true", "no", "yes", "off", "on", "0", "1"};
  g_autofree char *word = g_strstrip(g_strdup(text));
  for (size_t i = 0; i < G_N_ELEMENTS(words); i++)
    if (g_ascii_strcasecmp(word, words[i]) == 0) {
      *value = i % 2;
      return true;
    }
  return false;
}

SinoMjd sino_mjd_of(double days) {
  return (SinoMjd){(int64_t)floor(days), days - floor(days)};
}

bool sino_parse_mjd(const char *text, SinoMjd *mjd) {
  double days = 0;
  if (!sino_parse_number(text, &days) || days < 0 || days > 1e6)
    return false;
  *mjd = sino_mjd_of(days);
  const char *point = strchr(text, '.');
  if (point && !strpbrk(text, "eE"))
    *mjd = (SinoMjd){g_ascii_strtoll(text, NULL, 10), g_ascii_strtod(point, NULL)};
  return true;
}

double sino_mjd_after(SinoMjd mjd, double seconds) {
  return (double)mjd.day + (mjd.fraction + seconds / 86400);
}

bool sino_parse_sexagesimal(const char *text, double *value) {
  g_auto(GStrv) parts = g_strsplit(text, ":", 0);
  guint count = g_strv_length(parts);
  if (count < 2 || count > 3)
    return false;
  *value = 0;
  for (guint i = 0; i < count; i++) {
    double part = 0;
    if (!sino_parse_number(parts[i], &part) || (i > 0 && (part < 0 || part > 60)))
      return false;
    *value += fabs(part) / pow(60, i);
  }
  if (g_strstrip(parts[0])[0] == '-') /* -00:30 is south */
    *value = -*value;
  return true;
}
