#include "arguments.h"
#include "commands.h"
#include "delay.h"
#include "job/json.h"
#include "workloads.h"

enum { BACKEND, MESSAGES, JSON, OPTIONS };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [BACKEND] = {"backend", 1, SINO_OPTION_CHOICE, "auto|cuda|cpu", "auto", 0, 0,
                 "Where the kernels run"},
    [MESSAGES] = {"messages", 1, SINO_OPTION_TEXT, "DIR", NULL, 0, 0,
                  "Time detections on their way to a subscriber instead, with a journal on this "
                  "folder's disk"},
    [JSON] = {"json", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0, "Print one JSON object a line"},
};

static void print_json(const char *name, const SinoTiming *timing, const char *device) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_json_text(object, "name", name);
  sino_json_number(object, "seconds", timing->seconds);
  sino_json_number(object, "rate", timing->work / timing->seconds);
  sino_json_text(object, "unit", timing->unit);
  sino_json_number(object, "error", timing->miss);
  sino_json_text(object, "workload", timing->workload);
  sino_json_text(object, "device", device);
  g_autofree char *line = sino_json_print(object, FALSE);
  g_print("%s\n", line);
}

static bool run_all(SinoQueue *queue, bool json, SinoError *error) {
  const SinoDeviceInfo *info = sino_device_info(sino_queue_device(queue));
  if (!json)
    g_print("%s\n", info->name);
  for (const SinoWorkload *workload = SINO_WORKLOADS;
       workload < SINO_WORKLOADS + SINO_WORKLOAD_COUNT; workload++) {
    SinoTiming timing;
    if (!workload->run(
            queue, info->backend == SINO_BACKEND_CUDA ? SINO_WORKLOAD_FULL : SINO_WORKLOAD_SMALL,
            &timing, error))
      return false;
    if (json)
      print_json(workload->name, &timing, info->name);
    else
      g_print("%-21s%9.1f G %s/s  %8.2f ms  error %.1e  %s\n", workload->name,
              1e-9 * timing.work / timing.seconds, timing.unit, 1e3 * timing.seconds, timing.miss,
              timing.workload);
  }
  return true;
}

bool sino_command_bench(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  SinoUsage usage = {
      "bench", NULL,
      "Times the main kernels, and checks each result against its float64 reference.", 1};
  if (!sino_parse_arguments(argv, &usage, options, NULL, error))
    return false;
  if (options->at[MESSAGES].given)
    return sino_print_delays(options->at[MESSAGES].text, options->at[JSON].given, error);
  SinoDevice *device = sino_device_open((SinoBackend)options->at[BACKEND].value, error);
  SinoQueue *queue = device ? sino_queue_create(device, error) : NULL;
  bool ok = queue && run_all(queue, options->at[JSON].given, error);
  sino_queue_destroy(queue);
  sino_device_close(device);
  return ok;
}
