#include "job/options.h"
#include "job/values.h"

#include <math.h>

SinoOptions *sino_options_new(const SinoOptionSpec *specs, size_t count) {
  SinoOptions *options = g_malloc0(sizeof *options + count * sizeof options->at[0]);
  options->specs = specs;
  options->count = count;
  for (size_t i = 0; i < count; i++)
    sino_options_set(options, i, NULL, NULL);
  return options;
}

void sino_options_free(SinoOptions *options) {
  for (size_t i = 0; options && i < options->count; i++)
    g_free(options->at[i].text);
  g_free(options);
}

int sino_options_find(const SinoOptions *options, unsigned owners, const char *name) {
  for (size_t i = 0; i < options->count; i++)
    if ((options->specs[i].owners & owners) && strcmp(options->specs[i].name, name) == 0)
      return (int)i;
  return -1;
}

static bool parse_choice(const char *choices, const char *text, double *value) {
  g_auto(GStrv) words = g_strsplit(choices, "|", 0);
  for (int i = 0; words[i]; i++)
    if (g_ascii_strcasecmp(words[i], text) == 0) {
      *value = i;
      return true;
    }
  return false;
}

static bool parse_range(bool (*parse)(const char *, double *), const char *text,
                        SinoOptionValue *value) {
  g_auto(GStrv) ends = g_strsplit(text, ":", 2);
  return ends[0] && parse(ends[0], &value->value) && parse(ends[ends[1] != NULL], &value->high);
}

static bool parse_angle(const char *text, double degrees_per_unit, double *degrees) {
  if (!sino_parse_sexagesimal(text, degrees))
    return sino_parse_number(text, degrees);
  *degrees *= degrees_per_unit;
  return true;
}

/* Returns NULL, or what the text should have been. */
static const char *parse(const SinoOptionSpec *spec, const char *text, SinoOptionValue *value) {
  double *number = &value->value;
  bool flag = false;
  switch (spec->type) {
  case SINO_OPTION_FLAG:
    if (!sino_parse_flag(text, &flag))
      return "true or false";
    *number = flag;
    return NULL;
  case SINO_OPTION_TEXT:
    return *text ? NULL : "some text";
  case SINO_OPTION_CHOICE:
    return parse_choice(spec->hint, text, number) ? NULL : spec->hint;
  case SINO_OPTION_INTEGER:
    return sino_parse_number(text, number) && *number == floor(*number) ? NULL : "a whole number";
  case SINO_OPTION_NUMBER:
    return sino_parse_number(text, number) ? NULL : "a number";
  case SINO_OPTION_AUTO_NUMBER:
    *number = NAN;
    return g_ascii_strcasecmp(text, "auto") == 0 || sino_parse_number(text, number)
               ? NULL
               : "a number, or auto";
  case SINO_OPTION_DURATION:
    return sino_parse_duration(text, number) ? NULL : "a duration such as 90, 30m or 1.5h";
  case SINO_OPTION_BYTES:
    return sino_parse_bytes(text, number) ? NULL : "a size such as 512M or 4G";
  case SINO_OPTION_ANGLE:
    return parse_angle(text, 1, number) ? NULL : "degrees, or D:M:S";
  case SINO_OPTION_HOUR_ANGLE:
    return parse_angle(text, 15, number) ? NULL : "degrees, or H:M:S";
  case SINO_OPTION_RANGE:
    return parse_range(sino_parse_number, text, value) ? NULL : "a number, or a range LOW:HIGH";
  default:
    return parse_range(sino_parse_duration, text, value) ? NULL : "a range such as 30m:4h";
  }
}

static bool check(const SinoOptionSpec *spec, const char *text, SinoOptionValue *value,
                  SinoError *error) {
  const char *expected = parse(spec, text, value);
  if (expected)
    return SINO_REFUSE(error, "%s: expected %s, but got \"%.80s\".", spec->name, expected, text);
  if (spec->type < SINO_OPTION_RANGE)
    value->high = value->value;
  if (value->high < value->value)
    return SINO_REFUSE(error, "%s: the range \"%.80s\" runs backwards. Write LOW:HIGH.", spec->name,
                       text);
  if (spec->type == SINO_OPTION_BYTES && value->value < spec->least)
    return SINO_REFUSE(error, "%s: \"%.80s\" is only %.0f bytes. Give a unit, as in 512M or 4G.",
                       spec->name, text, value->value);
  if (spec->type >= SINO_OPTION_INTEGER && (value->value < spec->least || value->high > spec->most))
    return SINO_REFUSE(error, "%s: \"%.80s\" is out of range. It must be from %.10g to %.10g.",
                       spec->name, text, spec->least, spec->most);
  return true;
}

bool sino_options_set(SinoOptions *options, size_t index, const char *text, SinoError *error) {
  SinoOptionValue value = {.given = text != NULL};
  text = text ? text : options->specs[index].fallback;
  if (text && !check(&options->specs[index], text, &value, error))
    return false;
  value.text = g_strdup(text);
  g_free(options->at[index].text);
  options->at[index] = value;
  return true;
}

void sino_options_merge(SinoOptions *options, const SinoOptions *from) {
  for (size_t i = 0; i < options->count; i++)
    if (from->at[i].given)
      sino_options_set(options, i, from->at[i].text, NULL);
}
