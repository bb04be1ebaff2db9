/* sinoflow pulsar, ct and run. */
#include "arguments.h"
#include "commands.h"
#include "formats/config.h"
#include "plan_text.h"
#include "runner.h"

enum { LISTED = 20 };

static void print_cell(JsonObject *record, const char *name, int width, int decimals) {
  if (json_object_get_null_member(record, name))
    g_print("%*s", width, "-");
  else
    g_print("%*.*f", width, decimals, json_object_get_double_member(record, name));
}

static void print_detections(const char *folder) {
  g_autofree char *path = g_build_filename(folder, "detections.jsonl", NULL), *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return;
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
  guint count = g_strv_length(lines);
  if (count)
    g_print("%14s%9s%9s%11s%11s%9s  %-10s%s\n", "F0 Hz", "sigma", "S/N", "PB s", "A1 lt-s", "DM",
            "orbit", "target");
  for (guint i = 0; i < MIN(count, LISTED); i++) {
    g_autoptr(JsonObject) record = sino_json_parse(lines[i], strlen(lines[i]));
    if (!record)
      continue;
    print_cell(record, "f0_hz", 14, 6);
    print_cell(record, "sigma", 9, 1);
    print_cell(record, "folded_snr", 9, 1);
    print_cell(record, "pb_s", 11, 1);
    print_cell(record, "a1_lts", 11, 5);
    print_cell(record, "dm", 9, 2);
    const char *target = json_object_get_string_member(record, "target");
    const char *suspect = json_object_get_string_member(record, "suspect");
    g_print("  %-10s%s%s%s\n", json_object_get_string_member(record, "orbit"),
            target ? target : "-", suspect ? "  may be " : "", suspect ? suspect : "");
  }
  g_print("%u detection%s in %s\n", count, count == 1 ? "" : "s", path);
}

static bool run_job(SinoJobKind kind, const SinoOptions *settings, SinoError *error) {
  if (settings->at[SINO_SET_PLAN].value != 0)
    return sino_print_plans(kind, settings, error);
  SinoRun run = {.kind = kind, .settings = settings};
  if (!sino_run(&run, error))
    return false;
  const char *folder = settings->at[SINO_SET_OUT].text;
  g_autofree char *volume = g_build_filename(folder, "volume.tif", NULL);
  if (run.began && kind == SINO_JOB_PULSAR)
    print_detections(folder);
  else if (run.began && g_file_test(volume, G_FILE_TEST_EXISTS))
    g_print("The volume is in %s\n", volume);
  return true;
}

static bool run_from_flags(char **argv, SinoJobKind kind, const char *summary, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autofree char *input = NULL;
  SinoUsage usage = {sino_job_name(kind), "INPUT", summary, sino_job_owners(kind),
                     .operand_is_list = kind == SINO_JOB_PULSAR};
  return sino_parse_arguments(argv, &usage, settings, &input, error) &&
         sino_options_set(settings, SINO_SET_INPUT, input, error) && run_job(kind, settings, error);
}

bool sino_command_pulsar(char **argv, SinoError *error) {
  return run_from_flags(
      argv, SINO_JOB_PULSAR,
      "Searches SIGPROC, PSRFITS, PSRDADA or PRESTO data for isolated and binary pulsars.\n"
      "Files that continue one pointing are joined, and others are searched one by one.\n"
      "INPUT may be - for standard input. Durations take s, m, h or d.",
      error);
}

bool sino_command_ct(char **argv, SinoError *error) {
  return run_from_flags(
      argv, SINO_JOB_CT,
      "Reconstructs a parallel, cone or helical scan. INPUT is a DXchange, NXtomo, TIFF or Nikon\n"
      ".xtekct file, a folder of TIFF files, or gst:PIPELINE for a camera.",
      error);
}

bool sino_command_run(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autofree char *path = NULL, *input = NULL;
  SinoUsage usage = {"run", "FILE.conf",
                     "Does the job in a key file. Its keys are `input` and that job's options.\n"
                     "Options, and an input, that follow FILE.conf replace the file's."};
  SinoJobKind kind = SINO_JOB_PULSAR;
  /* The file decides which options there are, so it is read first. */
  if (!sino_parse_arguments((char *[]){argv[0], argv[1], NULL}, &usage, settings, &path, error) ||
      !sino_config_read(path, &kind, settings, error))
    return false;
  usage = (SinoUsage){sino_job_name(kind),   "INPUT", usage.summary,
                      sino_job_owners(kind), true,    kind == SINO_JOB_PULSAR};
  if (!sino_parse_arguments(argv + 1, &usage, settings, &input, error) ||
      (input && !sino_options_set(settings, SINO_SET_INPUT, input, error)))
    return false;
  if (!settings->at[SINO_SET_INPUT].given)
    return SINO_REFUSE(error, "%s: no input. Add a line such as input = FILE.", path);
  return run_job(kind, settings, error);
}
