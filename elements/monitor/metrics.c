#include "monitor/metrics.h"

#include <math.h>

static void add_heading(GString *text, const char *name, const char *type, const char *help) {
  g_string_append_printf(text, "# HELP sinoflow_%s %s\n# TYPE sinoflow_%s %s\n", name, help, name,
                         type);
}

static void add_label(GString *text, const char *label, const char *value) {
  g_string_append_printf(text, "%s=\"", label);
  for (const char *c = value; *c; c++)
    g_string_append_printf(text, "%s%c", strchr("\\\"", *c) ? "\\" : "", *c);
  g_string_append_c(text, '"');
}

static void add_value(GString *text, double value) {
  char digits[G_ASCII_DTOSTR_BUF_SIZE];
  g_string_append_printf(
      text, " %s\n", isnan(value) ? "NaN" : g_ascii_formatd(digits, sizeof digits, "%.15g", value));
}

static void add_one(GString *text, const char *name, const char *type, const char *help,
                    double value) {
  add_heading(text, name, type, help);
  g_string_append_printf(text, "sinoflow_%s", name);
  add_value(text, value);
}

static void add_counters(GString *text, JsonObject *totals) {
  g_autoptr(GList) names = json_object_get_members(totals);
  for (const GList *item = names; item; item = item->next) {
    g_autofree char *name = g_strconcat(item->data, "_total", NULL);
    g_autofree char *help = g_strconcat(item->data, ", since the job began.", NULL);
    *help = g_ascii_toupper(*help);
    add_one(text, name, "counter", g_strdelimit(help, "_", ' '),
            sino_json_get_number(totals, item->data));
  }
}

static void add_sensors(GString *text, JsonObject *sensors, const char *name, const char *help,
                        double scale) {
  g_autoptr(GList) names = sensors ? json_object_get_members(sensors) : NULL;
  if (names)
    add_heading(text, name, "gauge", help);
  for (const GList *item = names; item; item = item->next) {
    g_string_append_printf(text, "sinoflow_%s{", name);
    add_label(text, "sensor", item->data);
    g_string_append_c(text, '}');
    add_value(text, scale * sino_json_get_number(sensors, item->data));
  }
}

static void add_job(GString *text, SinoJob *job) {
  g_autoptr(JsonObject) totals = json_object_new();
  SinoObservation *observation = sino_job_observation(job);
  sino_job_describe_totals(job, totals);
  sino_job_describe_sums(job, sino_job_kind(job), totals);
  if (observation) {
    add_one(text, "memory_bytes", "gauge", "The buffers that are held on the device.",
            (double)sino_device_usage(sino_job_device(job)).held_bytes);
    add_one(text, "memory_budget_bytes", "gauge", "The most that the plan may take.",
            (double)observation->plan.budget_bytes);
    sino_observation_unref(observation);
  }
  add_counters(text, totals);
  add_one(text, "detections", "gauge", "Those that stand in this observation.",
          (double)sino_job_counted(job, SINO_COUNTED_DETECTIONS));
}

GBytes *sino_metrics_text(SinoJob *job, JsonObject *status) {
  GString *text = g_string_new(NULL);
  JsonObject *platform = sino_json_get_object(status, "platform");
  add_heading(text, "info", "gauge", "What is running, and on which module.");
  g_string_append(text, "sinoflow_info{version=\"" SINO_VERSION "\",");
  add_label(text, "kind", job ? sino_job_name(sino_job_kind(job)) : "");
  g_string_append_c(text, ',');
  SinoShard shard = {0, 0};
  if (job && sino_shard_parse(sino_job_settings(job), &shard, &(SinoError){0}) && shard.count)
    g_string_append_printf(text, "shard=\"%zu/%zu\",", shard.index, shard.count);
  add_label(text, "module", sino_json_get_text(platform, "module"));
  g_string_append(text, "} 1\n");
  add_one(text, "observing", "gauge", "1 during an observation, and 0 between them.",
          g_str_equal(sino_json_get_text(status, "state"), "observing"));
  add_one(text, "lag_seconds", "gauge", "How long the newest message waited to be read.",
          sino_json_get_number(status, "lag_s"));
  if (job)
    add_job(text, job);
  add_sensors(text, sino_json_get_object(platform, "temperatures_c"), "temperature_celsius",
              "Of each thermal zone.", 1);
  add_sensors(text, sino_json_get_object(platform, "clocks_mhz"), "clock_hertz",
              "Of the processors and their memory.", 1e6);
  add_sensors(text, sino_json_get_object(platform, "power_w"), "power_watts", "Of each rail.", 1);
  return g_string_free_to_bytes(text);
}
