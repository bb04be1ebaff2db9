#include "job/order_line.h"
#include "job/json.h"

static bool parse_name(const char *name, SinoOrderLine *order, SinoError *error) {
  g_autofree char *printable = sino_printable(name);
  order->name = name;
  return (strlen(name) < SINO_ORDER_NAME_BYTES && g_str_equal(name, printable)) ||
         SINO_REFUSE(error, "start: a name is printable UTF-8, of at most %d bytes.",
                     SINO_ORDER_NAME_BYTES - 1);
}

static bool parse_count(const char *text, SinoJobKind kind, SinoOrderLine *order,
                        SinoError *error) {
  if (kind != SINO_JOB_CT)
    return SINO_REFUSE(error, "%s: only a ct job has them.", order->word);
  return g_ascii_string_to_unsigned(text, 10, 0, SINO_MOST_MARKS, &order->count, NULL) ||
         SINO_REFUSE(error, "%s: expected a count of frames up to %d, but got \"%.80s\".",
                     order->word, SINO_MOST_MARKS, text);
}

bool sino_setting_is_live(const SinoOptionSpec *spec, SinoJobKind kind) {
  return (spec->owners & SINO_IS_LIVE) && (spec->owners & sino_job_owners(kind));
}

static bool refuse_key(const SinoOptions *options, SinoJobKind kind, const char *key, bool is_known,
                       SinoError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (size_t i = 0; i < options->count; i++)
    if (sino_setting_is_live(&options->specs[i], kind))
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", options->specs[i].name);
  return SINO_REFUSE(error, "set: \"%.80s\" %s. Those that can change in a running %s job: %s.",
                     key, is_known ? "is fixed at the start" : "is not an option",
                     sino_job_name(kind), names->len ? names->str : "none");
}

static bool parse_setting(const char *text, SinoJobKind kind, SinoOrderLine *order,
                          SinoError *error) {
  g_auto(GStrv) sides = g_strsplit(text, "=", 2);
  if (g_strv_length(sides) < 2)
    return SINO_REFUSE(error, "set: expected KEY=VALUE, but got \"%.80s\".", text);
  g_autoptr(SinoOptions) options = sino_settings_new();
  int index = sino_options_find(options, sino_job_owners(kind), g_strstrip(sides[0]));
  if (index < 0 || !sino_setting_is_live(&options->specs[index], kind))
    return refuse_key(options, kind, sides[0], index >= 0, error);
  if (!sino_options_set(options, (size_t)index, g_strstrip(sides[1]), error))
    return false;
  order->setting = (SinoSetting)index;
  order->value = options->at[index].value;
  return true;
}

bool sino_order_parse(char *line, SinoJobKind kind, SinoOrderLine *order, SinoError *error) {
  static const char *const words[SINO_ORDER_VERBS] = {"start", "stop", "flats",
                                                      "darks", "set",  "status"};
  char *word = g_strstrip(line), *rest = word + strcspn(word, " \t");
  if (*rest)
    *rest++ = 0;
  g_strchug(rest);
  *order = (SinoOrderLine){.word = word, .name = ""};
  while (order->verb < SINO_ORDER_VERBS && !g_str_equal(word, words[order->verb]))
    order->verb++;
  switch (order->verb) {
  case SINO_ORDER_START:
    return parse_name(rest, order, error);
  case SINO_ORDER_FLATS:
  case SINO_ORDER_DARKS:
    return parse_count(rest, kind, order, error);
  case SINO_ORDER_SET:
    return parse_setting(rest, kind, order, error);
  case SINO_ORDER_STOP:
  case SINO_ORDER_STATUS:
    return !*rest ||
           SINO_REFUSE(error, "%s takes nothing after it, but got \"%.80s\".", word, rest);
  default:
    return SINO_REFUSE(error, "unknown order \"%.80s\". The orders are " SINO_ORDERS ".", word);
  }
}
