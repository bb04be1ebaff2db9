#include "arguments.h"
#include "bench/bench.h"
#include "bench/delay.h"
#include "commands.h"
#include "job/json.h"

#include <stdio.h>

enum { BACKEND, ONLY, SIZE, MESSAGES, JSON, OPTIONS };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [BACKEND] = {"backend", 1, SINO_OPTION_CHOICE, "auto|cuda|cpu", "auto", 0, 0,
                 "Where the kernels run"},
    [ONLY] = {"only", 1, SINO_OPTION_TEXT, "NAME,...", NULL, 0, 0,
              "These rows alone. A name may have wildcards, or end at a slash"},
    [SIZE] = {"size", 1, SINO_OPTION_CHOICE, "tiny|small|full", NULL, 0, 0,
              "The workloads (default: full on a GPU, and small on a CPU)"},
    [MESSAGES] = {"messages", 1, SINO_OPTION_TEXT, "DIR", NULL, 0, 0,
                  "Time detections on their way to a subscriber instead, with a journal on this "
                  "folder's disk"},
    [JSON] = {"json", 1, SINO_OPTION_FLAG, NULL, "false", 0, 0, "Print one JSON object a line"},
};

static void print_json(const SinoTiming *timing, void *device) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_json_text(object, "name", timing->name);
  sino_json_number(object, "seconds", timing->seconds);
  sino_json_number(object, "rate", timing->rate);
  sino_json_text(object, "unit", timing->unit);
  sino_json_count(object, "runs", (uint64_t)timing->runs);
  sino_json_number(object, "error", timing->miss);
  sino_json_text(object, "workload", timing->workload);
  sino_json_text(object, "device", sino_device_info(device)->name);
  if (timing->baseline) {
    sino_json_text(object, "baseline", timing->baseline);
    sino_json_number(object, "speedup", timing->speedup);
  }
  if (timing->published_speedup > 0)
    sino_json_number(object, "published_speedup", timing->published_speedup);
  g_autofree char *line = sino_json_print(object, FALSE);
  g_print("%s\n", line);
  (void)fflush(stdout);
}

typedef struct {
  const char *device;
  bool has_begun;
} Table;

static void print_text(const SinoTiming *timing, void *user) {
  Table *table = user;
  if (!table->has_begun)
    g_print("%-40s%10s%-8s%12s%9s  %s\n", table->device, "G a second", "", "ms", "error",
            "workload");
  table->has_begun = true;
  g_print("%-40s%10.5g %-7s %11.3f%9.1e  %s", timing->name, 1e-9 * timing->rate, timing->unit,
          1e3 * timing->seconds, timing->miss, timing->workload);
  if (timing->baseline) {
    g_autofree char *baseline = g_path_get_basename(timing->baseline);
    g_print("; %.3g x %s", timing->speedup, baseline);
  }
  if (timing->published_speedup > 0)
    g_print(" (published: %g)", timing->published_speedup);
  g_print("\n");
  (void)fflush(stdout);
}

bool sino_command_bench(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  SinoUsage usage = {"bench", NULL,
                     "Times the kernels and the published methods, and checks each result.", 1};
  if (!sino_parse_arguments(argv, &usage, options, NULL, error))
    return false;
  bool json = options->at[JSON].value != 0;
  if (options->at[MESSAGES].given)
    return sino_print_delays(options->at[MESSAGES].text, json, error);
  SinoDevice *device = sino_device_open((SinoBackend)options->at[BACKEND].value, error);
  if (!device)
    return false;
  const SinoDeviceInfo *info = sino_device_info(device);
  SinoBenchSize usual = info->backend == SINO_BACKEND_CUDA ? SINO_BENCH_FULL : SINO_BENCH_SMALL;
  Table table = {info->name};
  SinoBenchSettings settings = {(SinoBenchSize)sino_option_or(options, SIZE, usual),
                                options->at[ONLY].text, json ? print_json : print_text,
                                json ? (void *)device : &table};
  bool ok = sino_bench_run(device, &settings, error);
  sino_device_close(device);
  return ok;
}
