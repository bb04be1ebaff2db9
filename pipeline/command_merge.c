#include "arguments.h"
#include "commands.h"
#include "formats/sequence.h"
#include "formats/shards.h"
#include "results_text.h"
#include "runner.h"

/* A run moves the results that it finds in its folder out of the way. */
static bool check_out(const GArray *shards, const char *out, SinoError *error) {
  g_autofree char *wanted = realpath(out, NULL);
  for (guint i = 0; wanted && i < shards->len; i++) {
    g_autofree char *folder = realpath(g_array_index(shards, SinoShardFolder, i).folder, NULL);
    if (g_strcmp0(folder, wanted) == 0)
      return SINO_REFUSE(error, "--out %s is a shard's own folder. Choose another.", out);
  }
  return true;
}

static bool recall(SinoOptions *settings, SinoJobKind *kind, SinoError *error) {
  g_autoptr(GArray) shards = sino_shards_open(settings->at[SINO_SET_SHARDS].text, error);
  if (!shards || !check_out(shards, settings->at[SINO_SET_OUT].text, error) ||
      !sino_shards_recall(shards, kind, settings, error))
    return false;
  return (settings->at[SINO_SET_INPUT].given && !sino_input_is_live(settings)) ||
         SINO_REFUSE(error, "these shards took a live stream, and a merge reads its input again. "
                            "`sinoflow archive` gathers what they found.");
}

bool sino_command_merge(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autofree char *folders = NULL;
  SinoUsage usage = {"merge", "DIR",
                     "Gives the result of one run, from the folders of all its shards.\n"
                     "A DIR may also be the --out of --shard auto, which holds them.",
                     SINO_OF_MERGE_COMMAND | SINO_OF_SINKS, .operand_is_list = true};
  SinoRun run = {.settings = settings};
  if (!sino_parse_arguments(argv, &usage, settings, &folders, error) ||
      !sino_options_set(settings, SINO_SET_SHARDS, folders, error) ||
      !recall(settings, &run.kind, error) || !sino_run(&run, error))
    return false;
  if (run.began)
    sino_print_results(run.kind, settings);
  return true;
}
