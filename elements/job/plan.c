#include "job/plan.h"

#include <math.h>

bool sino_plan_window(SinoPlan *plan, double window, double hop, uint64_t length,
                      SinoError *error) {
  bool whole_file = length && (window == 0 || window >= (double)length);
  plan->window = whole_file ? length : (size_t)fmin(window, 0x1p50);
  if (hop > 0)
    plan->hop = (size_t)fmin(hop, (double)plan->window);
  else
    plan->hop = whole_file ? plan->window : sino_divide_up(plan->window, 8);
  if (hop > (double)plan->window && !whole_file)
    return SINO_REFUSE(error, "--hop is longer than --window, which would skip data.");
  return true;
}

bool sino_plan_make(SinoPlan *plan, const SinoOptions *settings, const SinoStream *stream,
                    const SinoDeviceInfo *device, GPtrArray *warnings, SinoError *error) {
  bool pulsar = stream->kind == SINO_JOB_PULSAR;
  double budget = sino_option_or(settings, SINO_SET_MEMORY, 0.5 * (double)device->memory_bytes);
  *plan = (SinoPlan){.budget_bytes = (size_t)budget};
  if (!sino_shard_parse(settings, &plan->shard, error))
    return false;
  bool ok = pulsar ? sino_plan_pulsar(plan, settings, stream, warnings, error)
                   : sino_plan_ct(plan, settings, stream, device->backend, warnings, error);
  if (ok && plan->memory_bytes > plan->budget_bytes) {
    g_autofree char *needed = g_format_size_full(plan->memory_bytes, G_FORMAT_SIZE_IEC_UNITS);
    g_autofree char *allowed = g_format_size_full(plan->budget_bytes, G_FORMAT_SIZE_IEC_UNITS);
    ok = SINO_REFUSE(error, "%s: the plan needs %s, and --memory allows %s. Raise that, or %s.",
                     stream->name, needed, allowed,
                     pulsar ? "shorten --window, or narrow --dm"
                            : "give --bin or --crop, or lower --window or --size");
  }
  if (!ok)
    sino_plan_clear(plan);
  return ok;
}

void sino_plan_clear(SinoPlan *plan) {
  g_clear_pointer(&plan->ct.passes, g_array_unref);
  g_clear_pointer(&plan->pulsar.all_dms, g_array_unref);
  g_clear_pointer(&plan->pulsar.dms, g_array_unref);
  g_clear_pointer(&plan->pulsar.zaps, g_array_unref);
  g_clear_pointer(&plan->pulsar.ladder, sino_ladder_unref);
}

void sino_plan_describe(const SinoPlan *plan, const SinoStream *stream, JsonObject *object) {
  if (stream->kind == SINO_JOB_PULSAR)
    sino_plan_describe_pulsar(plan, object);
  else
    sino_plan_describe_ct(plan, &stream->ct, object);
  sino_json_count(object, "memory_bytes", plan->budget_bytes);
  sino_json_count(object, "planned_bytes", plan->memory_bytes);
}
