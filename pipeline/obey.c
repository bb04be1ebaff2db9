#include "obey.h"
#include "job/orders.h"

enum { MOST_MARKS = 1000000 };

static bool check_is_obeyed(SinoJob *job, const char *order, SinoError *error) {
  return sino_orders_given(job).is_obeyed ||
         SINO_REFUSE(error,
                     "%s: this job's input cannot obey. Only a network stream or a camera can.",
                     order);
}

static bool start(SinoJob *job, const char *name, SinoError *error) {
  const size_t most_bytes = sizeof(SinoOrders){0}.name - 1;
  g_autofree char *printable = sino_printable(name);
  if (strlen(name) > most_bytes || !g_str_equal(name, printable))
    return SINO_REFUSE(error, "start: a name is printable UTF-8, of at most %zu bytes.",
                       most_bytes);
  return check_is_obeyed(job, "start", error) && sino_orders_start(job, name, error);
}

static bool mark(SinoJob *job, SinoJobKind kind, const char *order, const char *text,
                 SinoError *error) {
  guint64 count = 0;
  if (kind != SINO_JOB_CT)
    return SINO_REFUSE(error, "%s: only a ct job has them.", order);
  if (!g_ascii_string_to_unsigned(text, 10, 0, MOST_MARKS, &count, NULL))
    return SINO_REFUSE(error, "%s: expected a count of frames up to %d, but got \"%.80s\".", order,
                       MOST_MARKS, text);
  return check_is_obeyed(job, order, error) &&
         sino_orders_mark(job, g_str_equal(order, "flats") ? SINO_FRAME_FLAT : SINO_FRAME_DARK,
                          count, error);
}

static bool is_live(const SinoOptionSpec *spec, SinoJobKind kind) {
  return (spec->owners & SINO_IS_LIVE) && (spec->owners & sino_job_owners(kind));
}

static bool refuse_key(const SinoOptions *options, SinoJobKind kind, const char *key, bool is_known,
                       SinoError *error) {
  g_autoptr(GString) names = g_string_new(NULL);
  for (size_t i = 0; i < options->count; i++)
    if (is_live(&options->specs[i], kind))
      g_string_append_printf(names, "%s%s", names->len ? ", " : "", options->specs[i].name);
  return SINO_REFUSE(error, "set: \"%.80s\" %s. Those that can change in a running %s job: %s.",
                     key, is_known ? "is fixed at the start" : "is not an option",
                     sino_job_name(kind), names->len ? names->str : "none");
}

/* Before the first observation, nothing is known to check against. */
static bool check_place(SinoJob *job, const SinoOptions *options, SinoSetting setting,
                        SinoError *error) {
  SinoObservation *observation = sino_job_observation(job);
  if (!observation)
    return true;
  const SinoCtPlan *plan = &observation->plan.ct;
  int count = setting == SINO_SET_CENTER  ? plan->scanner.columns
              : setting == SINO_SET_SLICE ? plan->fine_grid.slices
                                          : plan->fine_grid.size;
  sino_observation_unref(observation);
  double value = options->at[setting].value;
  return !(value < 0 || value > count - 1) ||
         SINO_REFUSE(error, "set: %s must be from 0 to %d in this scan, and not %g.",
                     options->specs[setting].name, count - 1, value);
}

static bool set(SinoJob *job, SinoJobKind kind, const char *text, SinoError *error) {
  g_auto(GStrv) sides = g_strsplit(text, "=", 2);
  if (g_strv_length(sides) < 2)
    return SINO_REFUSE(error, "set: expected KEY=VALUE, but got \"%.80s\".", text);
  g_autoptr(SinoOptions) options = sino_settings_new();
  int index = sino_options_find(options, sino_job_owners(kind), g_strstrip(sides[0]));
  if (index < 0 || !is_live(&options->specs[index], kind))
    return refuse_key(options, kind, sides[0], index >= 0, error);
  if (!sino_options_set(options, (size_t)index, g_strstrip(sides[1]), error) ||
      !check_place(job, options, (SinoSetting)index, error))
    return false;
  sino_job_set_live(job, (SinoSetting)index, options->at[index].value);
  return true;
}

static JsonObject *describe(SinoJob *job, SinoJobKind kind, SinoStatusMark *mark) {
  JsonObject *status = sino_status_new(
      job, sino_job_is_observing(job) ? SINO_STATE_OBSERVING : SINO_STATE_WAITING, mark);
  SinoOrders now = sino_orders_given(job);
  JsonObject *orders = sino_json_object(status, "orders"), *live = sino_json_object(status, "live");
  json_object_set_boolean_member(orders, "obeyed", now.is_obeyed);
  json_object_set_boolean_member(orders, "stopped", now.is_stopped);
  sino_json_text(orders, "name", now.name);
  const SinoOptions *settings = sino_job_settings(job);
  for (SinoSetting i = 0; i < SINO_SETTING_COUNT; i++)
    if (is_live(&settings->specs[i], kind))
      sino_json_number(live, settings->specs[i].name, sino_job_live(job, i));
  return status;
}

bool sino_obey(SinoSubject *subject, char *line, JsonObject **status, SinoError *error) {
  SinoJob *job = subject->job;
  SinoJobKind kind = subject->kind;
  char *order = g_strstrip(line), *rest = order + strcspn(order, " \t");
  if (*rest)
    *rest++ = 0;
  g_strchug(rest);
  if (g_str_equal(order, "start"))
    return start(job, rest, error);
  if (g_str_equal(order, "flats") || g_str_equal(order, "darks"))
    return mark(job, kind, order, rest, error);
  if (g_str_equal(order, "set"))
    return set(job, kind, rest, error);
  if (!g_str_equal(order, "stop") && !g_str_equal(order, "status"))
    return SINO_REFUSE(error, "unknown order \"%.80s\". The orders are " SINO_ORDERS ".", order);
  if (*rest)
    return SINO_REFUSE(error, "%s takes nothing after it, but got \"%.80s\".", order, rest);
  if (g_str_equal(order, "stop"))
    return check_is_obeyed(job, order, error) && sino_orders_stop(job, error);
  *status = describe(job, kind, &subject->mark);
  return true;
}
