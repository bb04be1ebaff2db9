/* sinoflow pulsar, ct and run. */
#include "arguments.h"
#include "commands.h"
#include "formats/config.h"
#include "formats/shards.h"
#include "gst/receiver.h"
#include "net/outlet.h"
#include "plan_text.h"
#include "results_text.h"
#include "runner.h"

/* Ranks share one command line, so each gets a folder of its own. */
static bool take_rank(SinoOptions *settings, SinoError *error) {
  SinoShard shard;
  if (!sino_shard_parse(settings, &shard, error))
    return false;
  if (!shard.count || g_ascii_strcasecmp(settings->at[SINO_SET_SHARD].text, "auto") != 0)
    return true;
  g_autofree char *out = sino_shard_folder(settings->at[SINO_SET_OUT].text, shard.index);
  return sino_options_set(settings, SINO_SET_OUT, out, error);
}

static bool run_job(SinoJobKind kind, SinoOptions *settings, SinoError *error) {
  if (kind == SINO_JOB_CT && settings->at[SINO_SET_ON_DETECTION].given &&
      !settings->at[SINO_SET_DETECT].given)
    return SINO_REFUSE(error, "--on-detection has nothing to act on. Give --detect too.");
  if (kind == SINO_JOB_CT && settings->at[SINO_SET_ON_DETECTION].given &&
      settings->at[SINO_SET_SHARD].given)
    return SINO_REFUSE(error, "a shard leaves defects to the merge. Give --on-detection to that, "
                              "and `--on-detection off` here.");
  if (!take_rank(settings, error) || !sino_receiver_check(settings, error))
    return false;
  if (settings->at[SINO_SET_PLAN].value != 0)
    return sino_outlet_check(settings, error) && sino_print_plans(kind, settings, error);
  SinoRun run = {.kind = kind, .settings = settings};
  if (!sino_run(&run, error))
    return false;
  if (run.began)
    sino_print_results(kind, settings);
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
      "INPUT may be - for standard input, sino://HOST:PORT or udp://ADDRESS:PORT.\n"
      "Durations take s, m, h or d.",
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
