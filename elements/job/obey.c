#include "job/obey.h"
#include "job/orders.h"
#include "job/platform.h"

static bool check_is_obeyed(SinoJob *job, const char *order, SinoError *error) {
  return sino_orders_given(job).is_obeyed ||
         SINO_REFUSE(error,
                     "%s: this job's input cannot obey. Only a network stream or a camera can.",
                     order);
}

/* Before the first observation, only the least is known. */
static bool check_place(SinoJob *job, SinoSetting setting, double value, SinoError *error) {
  const char *name = sino_job_settings(job)->specs[setting].name;
  SinoObservation *observation = sino_job_observation(job);
  if (!observation)
    return !(value < 0) ||
           SINO_REFUSE(error, "set: %s must be 0 or more, and not %g.", name, value);
  const SinoCtPlan *plan = &observation->plan.ct;
  int first = 0,
      last = (setting == SINO_SET_SLICE ? plan->fine_grid.slices : plan->fine_grid.size) - 1;
  if (setting == SINO_SET_CENTER)
    sino_ct_kept_columns(plan, &first, &last);
  sino_observation_unref(observation);
  return !(value < first || value > last) ||
         SINO_REFUSE(error, "set: %s must be from %d to %d in this scan, and not %g.", name, first,
                     last, value);
}

JsonObject *sino_subject_status(SinoSubject *subject) {
  SinoJob *job = subject->job;
  bool is_observing = job && sino_job_is_observing(job);
  JsonObject *status = sino_status_new(
      job, is_observing ? SINO_STATE_OBSERVING : SINO_STATE_WAITING, &subject->mark);
  sino_platform_describe(sino_json_object(status, "platform"));
  if (!job)
    return status;
  SinoOrders now = sino_orders_given(job);
  JsonObject *orders = sino_json_object(status, "orders"), *live = sino_json_object(status, "live");
  json_object_set_boolean_member(orders, "obeyed", now.is_obeyed);
  json_object_set_boolean_member(orders, "stopped", now.is_stopped);
  sino_json_text(orders, "name", now.name);
  const SinoOptions *settings = sino_job_settings(job);
  for (SinoSetting i = 0; i < SINO_SETTING_COUNT; i++)
    if (sino_setting_is_live(&settings->specs[i], subject->kind))
      sino_json_number(live, settings->specs[i].name, sino_job_live(job, i));
  return status;
}

bool sino_obey(SinoSubject *subject, char *line, JsonObject **status, SinoError *error) {
  SinoJob *job = subject->job;
  SinoOrderLine order;
  if (!sino_order_parse(line, subject->kind, &order, error))
    return false;
  if (order.verb == SINO_ORDER_STATUS) {
    *status = sino_subject_status(subject);
    return true;
  }
  if (order.verb == SINO_ORDER_SET) {
    bool is_grey = order.setting == SINO_SET_BLACK || order.setting == SINO_SET_WHITE;
    if (!is_grey && !check_place(job, order.setting, order.value, error))
      return false;
    sino_job_set_live(job, order.setting, order.value);
    return true;
  }
  if (!check_is_obeyed(job, order.word, error))
    return false;
  if (order.verb == SINO_ORDER_START)
    return sino_orders_start(job, order.name, error);
  if (order.verb == SINO_ORDER_STOP)
    return sino_orders_stop(job, error);
  return sino_orders_mark(job, order.verb == SINO_ORDER_FLATS ? SINO_FRAME_FLAT : SINO_FRAME_DARK,
                          order.count, error);
}
