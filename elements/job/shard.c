#include "job/shard.h"
#include "formats/sequence.h"

/* Within a Slurm job, mpirun's ranks all inherit one task's variables. So MPI's come first. */
static const struct {
  const char *rank, *size, *first;
} LAUNCHERS[] = {{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
                 {"PMI_RANK", "PMI_SIZE"},
                 {"SLURM_PROCID", "SLURM_STEP_NUM_TASKS"},
                 {"SLURM_ARRAY_TASK_ID", "SLURM_ARRAY_TASK_COUNT", "SLURM_ARRAY_TASK_MIN"},
                 {"SLURM_PROCID", "SLURM_NTASKS"}};

static bool parse_count(const char *text, size_t *count) {
  guint64 number = 0;
  bool ok = text && g_ascii_string_to_unsigned(text, 10, 0, G_MAXUINT32, &number, NULL);
  *count = (size_t)number;
  return ok;
}

static bool is_sound(SinoShard shard) {
  return shard.index < shard.count && shard.count <= SINO_MOST_SHARDS;
}

/* Takes the first launcher that has started several processes, or else any. */
static bool ask_launcher(SinoShard *shard, SinoError *error) {
  for (size_t i = 0; i < G_N_ELEMENTS(LAUNCHERS) && shard->count < 2; i++) {
    const char *rank = g_getenv(LAUNCHERS[i].rank), *size = g_getenv(LAUNCHERS[i].size);
    size_t first = 0;
    if (!rank || !size)
      continue;
    if (LAUNCHERS[i].first)
      parse_count(g_getenv(LAUNCHERS[i].first), &first);
    bool ok = parse_count(rank, &shard->index) && parse_count(size, &shard->count);
    shard->index -= first;
    if (!ok || !is_sound(*shard))
      return SINO_REFUSE(error,
                         "--shard auto: %s is \"%.20s\", which is no rank among %s, \"%.20s\".",
                         LAUNCHERS[i].rank, rank, LAUNCHERS[i].size, size);
  }
  return shard->count ||
         SINO_REFUSE(error, "--shard auto found no rank. Start sinoflow with mpirun, srun or a job "
                            "array, or give --shard I/N.");
}

bool sino_shard_parse(const SinoOptions *settings, SinoShard *shard, SinoError *error) {
  const char *text = settings->at[SINO_SET_SHARD].text;
  *shard = (SinoShard){0, 0};
  if (!text)
    return true;
  if (g_ascii_strcasecmp(text, "auto") == 0)
    return ask_launcher(shard, error);
  g_auto(GStrv) parts = g_strsplit(text, "/", 2);
  return (g_strv_length(parts) == 2 && parse_count(g_strstrip(parts[0]), &shard->index) &&
          parse_count(g_strstrip(parts[1]), &shard->count) && is_sound(*shard)) ||
         SINO_REFUSE(error,
                     "--shard: expected auto, or I/N with I from 0 to N - 1, but got \"%.40s\".",
                     text);
}

static char *absolute(const char *text) {
  return g_file_test(text, G_FILE_TEST_EXISTS) ? g_canonicalize_filename(text, NULL)
                                               : g_strdup(text);
}

static char *absolute_list(const char *list) {
  g_autoptr(GPtrArray) given = sino_sequence_split(list);
  g_auto(GStrv) paths = g_new0(char *, given->len + 1);
  for (guint i = 0; i < given->len; i++)
    paths[i] = absolute(given->pdata[i]);
  return given->len == 1 ? g_strdup(paths[0]) : sino_sequence_join(paths);
}

/* The rest say where a node runs, how fast, and where its own results go. */
static bool shapes_results(const SinoOptionSpec *spec, size_t setting) {
  const unsigned of_node = SINO_OF_SINKS | SINO_OF_JOB_COMMANDS | SINO_OF_CT_COMMAND;
  return !(spec->owners & of_node) && setting != SINO_SET_SHARD && setting != SINO_SET_BACKEND &&
         setting != SINO_SET_MEMORY && setting != SINO_SET_PACE;
}

void sino_shard_describe(SinoShard shard, const SinoOptions *settings, SinoJobKind kind,
                         JsonObject *object) {
  sino_json_count(object, "version", SINO_SHARD_VERSION);
  sino_json_count(object, "index", shard.index);
  sino_json_count(object, "count", shard.count);
  JsonObject *options = sino_json_object(object, "options");
  for (size_t i = 0; i < settings->count; i++) {
    const SinoOptionSpec *spec = &settings->specs[i];
    const char *text = settings->at[i].text;
    if (!settings->at[i].given || !shapes_results(spec, i))
      continue;
    bool is_list = i == SINO_SET_INPUT && kind == SINO_JOB_PULSAR;
    bool is_path = spec->hint && g_str_has_prefix(spec->hint, "FILE");
    g_autofree char *value =
        is_list ? absolute_list(text) : (is_path ? absolute(text) : g_strdup(text));
    /* A path is bytes, and JSON is UTF-8. */
    g_autofree char *escaped = g_uri_escape_string(value, " /:,", TRUE);
    sino_json_text(options, spec->name, escaped);
  }
}
