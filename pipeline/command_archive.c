#include "arguments.h"
#include "commands.h"
#include "net/archive_export.h"
#include "net/archive_follower.h"
#include "supervisor.h"

#include <glib-unix.h>

enum { OUT, ONCE, SILENCE, REPLAY, KEY, SERVER_KEY, BEAMS, JSONL, CSV, FILES, SELECT, OPTIONS };

static const SinoOptionSpec SPECS[OPTIONS] = {
    [OUT] = {"out", 1, SINO_OPTION_TEXT, "DIR", NULL, 0, 0, "The folder of " SINO_ARCHIVE_NAME},
    [ONCE] = {"once", 1, SINO_OPTION_FLAG, NULL, NULL, 0, 0,
              "End on catching up with every publisher"},
    [SILENCE] = {"silence", 1, SINO_OPTION_DURATION, "DURATION", "5", 1.5, 1e8,
                 "Report a publisher that is silent for this long"},
    [REPLAY] = {"replay", 1, SINO_OPTION_TEXT, "ENDPOINT", NULL, 0, 0,
                "One publisher's replay address, where a tunnel changes it"},
    [KEY] = {"key", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
             "This archiver's secret key, from keygen"},
    [SERVER_KEY] = {"server-key", 1, SINO_OPTION_TEXT, "FILE,...", NULL, 0, 0,
                    "The public key of all publishers, or of each in order"},
    [BEAMS] = {"min-beams", 1, SINO_OPTION_INTEGER, "N", G_STRINGIFY(SINO_USUAL_BEAMS), 2, 1e6,
               "Flag a signal that this many beams see at once as interference"},
    [JSONL] = {"jsonl", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0,
               "Export JSON lines; - is standard output"},
    [CSV] = {"csv", 1, SINO_OPTION_TEXT, "FILE", NULL, 0, 0, "Export CSV; - is standard output"},
    [FILES] = {"files", 1, SINO_OPTION_TEXT, "DIR", NULL, 0, 0, "Export pictures and .par files"},
    [SELECT] = {"select", 1, SINO_OPTION_CHOICE, SINO_SELECTIONS, "latest", 0, 0, "What to export"},
};

typedef struct {
  SinoKeys *keys;
  SinoFollower *follower;
  SinoArchive *archive;
  GThread *thread;
  gint *running; /* the count of all workers */
  SinoError failure;
} Worker;

static void G_GNUC_PRINTF(1, 2) note(const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_autofree char *text = g_strdup_vprintf(format, arguments);
  va_end(arguments);
  g_printerr("sinoflow: %s\n", text);
}

static gpointer work(gpointer data) {
  Worker *worker = data;
  sino_follower_run(worker->follower, worker->archive, &worker->failure);
  g_atomic_int_add(worker->running, -1);
  g_main_context_wakeup(NULL);
  return NULL;
}

static gboolean on_signal(gpointer cancel) {
  sino_supervisor_stopping();
  g_cancellable_cancel(cancel);
  return G_SOURCE_CONTINUE;
}

static void run_workers(GArray *workers, SinoArchive *archive, GCancellable *cancel) {
  guint signals[] = {g_unix_signal_add(SIGINT, on_signal, cancel),
                     g_unix_signal_add(SIGTERM, on_signal, cancel)};
  gint running = (gint)workers->len;
  for (guint i = 0; i < workers->len; i++) {
    Worker *worker = &g_array_index(workers, Worker, i);
    worker->archive = archive;
    worker->running = &running;
    worker->thread = g_thread_new("sino-follower", work, worker);
  }
  sino_supervisor_ready();
  while (g_atomic_int_get(&running))
    g_main_context_iteration(NULL, TRUE);
  for (guint i = 0; i < workers->len; i++)
    g_thread_join(g_array_index(workers, Worker, i).thread);
  for (size_t i = 0; i < G_N_ELEMENTS(signals); i++)
    g_source_remove(signals[i]);
}

/* The last failure is the command's, and any others are printed before it. */
static bool sum_up(const GArray *workers, SinoArchive *archive, SinoError *error) {
  const SinoError *failure = NULL;
  uint64_t malformed = 0;
  for (guint i = 0; i < workers->len; i++) {
    const Worker *worker = &g_array_index(workers, Worker, i);
    malformed += sino_follower_malformed(worker->follower);
    if (worker->failure.status == SINO_OK)
      continue;
    if (failure)
      note("%s", failure->message);
    failure = &worker->failure;
  }
  SinoArchiveCounts counts = sino_archive_counts(archive);
  note("records added: %" G_GUINT64_FORMAT " detection, %" G_GUINT64_FORMAT
       " observation; missing: %" G_GUINT64_FORMAT "; malformed: %" G_GUINT64_FORMAT,
       counts.added[SINO_TOPIC_DETECTION], counts.added[SINO_TOPIC_OBSERVATION], counts.missing,
       malformed);
  if (failure)
    *error = *failure;
  return !failure;
}

static void clear_worker(gpointer data) {
  Worker *worker = data;
  g_clear_pointer(&worker->follower, sino_follower_free);
  g_clear_pointer(&worker->keys, sino_keys_free);
}

/* The name of one file stands for itself, whatever it holds. */
static GStrv split_keys(const char *list) {
  return g_strsplit(list ? list : "", ",", list && g_file_test(list, G_FILE_TEST_EXISTS) ? 1 : -1);
}

static bool check_counts(char **origins, const char *replay, guint keys, SinoError *error) {
  guint publishers = 0;
  for (; *origins; origins++)
    publishers += sino_origin_is_address(*origins);
  if (keys > 1 && keys != publishers)
    return SINO_REFUSE(error, "--server-key lists %u keys. Give one, or one for each address.",
                       keys);
  if (replay && publishers != 1)
    return SINO_REFUSE(error, "--replay is for one publisher, but %u were given.", publishers);
  return !replay || sino_endpoint_check(replay, error);
}

static bool add_workers(GArray *workers, char **origins, const SinoOptionValue *at,
                        GCancellable *cancel, SinoError *error) {
  g_auto(GStrv) server_keys = split_keys(at[SERVER_KEY].text);
  if (!check_counts(origins, at[REPLAY].text, g_strv_length(server_keys), error))
    return false;
  for (char **server_key = server_keys; *origins; origins++) {
    g_array_set_size(workers, workers->len + 1);
    Worker *worker = &g_array_index(workers, Worker, workers->len - 1);
    if (!sino_keys_for_client(at[KEY].text, *server_key, &worker->keys, error))
      return false;
    SinoFollowing how = {worker->keys,   at[REPLAY].text, at[SILENCE].value,
                         at[ONCE].given, cancel,          note};
    worker->follower = sino_follower_new(*origins, &how, error);
    if (!worker->follower)
      return false;
    server_key += sino_origin_is_address(*origins) && server_key[0] && server_key[1];
  }
  return true;
}

static bool follow(char **origins, const SinoOptionValue *at, SinoError *error) {
  g_autoptr(GCancellable) cancel = g_cancellable_new();
  g_autoptr(GArray) workers = g_array_new(FALSE, TRUE, sizeof(Worker));
  g_array_set_clear_func(workers, clear_worker);
  if (!add_workers(workers, origins, at, cancel, error))
    return false;
  g_autoptr(SinoArchive) archive = sino_archive_open(at[OUT].text, cancel, note, error);
  if (!archive)
    return false;
  sino_archive_set_beams(archive, (int)at[BEAMS].value);
  run_workers(workers, archive, cancel);
  return sum_up(workers, archive, error);
}

bool sino_command_archive(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) options = sino_options_new(SPECS, OPTIONS);
  g_auto(GStrv) origins = NULL;
  SinoUsage usage = {
      "archive", "ENDPOINT",
      "Keeps every detection and observation in DIR/" SINO_ARCHIVE_NAME ", and then exports.\n"
      "An ENDPOINT is a publisher's address, a journal, or a results folder. With none, it only\n"
      "exports.",
      1, .operand_is_list = true};
  if (!sino_parse_options(argv, &usage, options, &origins, error))
    return false;
  const SinoOptionValue *at = options->at;
  SinoExport export = {(SinoSelection)at[SELECT].value, at[JSONL].text, at[CSV].text,
                       at[FILES].text};
  bool exports = export.jsonl || export.csv || export.files;
  if (!*origins && !exports)
    return SINO_REFUSE(error,
                       "no ENDPOINT was given, and no export. See `sinoflow archive --help`.");
  if (!at[OUT].given)
    return SINO_REFUSE(error, "no --out was given. It names the archive's folder.");
  if (at[SELECT].given && !exports)
    return SINO_REFUSE(error, "--select is for an export. Give --jsonl, --csv or --files.");
  if (at[BEAMS].given && !*origins)
    return SINO_REFUSE(error,
                       "--min-beams judges records as they are added, and none are. To judge "
                       "them anew, archive their journals into another --out.");
  return sino_export_check(&export, error) && (!*origins || follow(origins, at, error)) &&
         (!exports || sino_archive_export(at[OUT].text, &export, error));
}
