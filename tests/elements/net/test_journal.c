#include "net/replay.h"
#include "support/check.h"

#include <glib/gstdio.h>
#include <signal.h>
#include <sys/resource.h>

enum { PATIENCE_MS = 60000 };

static const SinoRetention AMPLE = {1e6, 1e9};
static char *folder, *path;

/* Fails if the test before left anything beside its journal. */
static void remove_folder(void) {
  if (!folder)
    return;
  g_unlink(path);
  int result = g_rmdir(folder);
  g_clear_pointer(&folder, g_free);
  g_clear_pointer(&path, g_free);
  assert_int_equal(result, 0);
}

static void make_folder(void) {
  remove_folder();
  folder = g_dir_make_tmp("journal ?#%-XXXXXX", NULL);
  path = g_build_filename(folder, SINO_JOURNAL_NAME, NULL);
}

/* Returns the last one's seq. */
static uint64_t append(SinoJournal *journal, guint count, size_t picture_bytes) {
  g_autoptr(GArray) records = sino_records_new();
  g_autoptr(GBytes) picture = g_bytes_new_take(g_malloc0(picture_bytes), picture_bytes);
  for (guint i = 0; i < count; i++)
    sino_records_add(records, "{\"id\":\"it's\"}", picture, NULL);
  bool ok = sino_journal_append(journal, SINO_TOPIC_DETECTION, records, &error);
  const SinoRecord *last = &g_array_index(records, SinoRecord, count - 1);
  assert_int_equal(ok, !strstr(last->json, "\"seq\":null,"));
  return last->seq;
}

static void check_batch(SinoBatch *batch, uint64_t oldest, uint64_t newest, uint64_t first,
                        guint count) {
  assert_ok(batch);
  assert_int_equal(batch->oldest, oldest);
  assert_int_equal(batch->newest, newest);
  assert_int_equal(batch->records->len, count);
  for (guint i = 0; i < count; i++) {
    const SinoRecord *record = &g_array_index(batch->records, SinoRecord, i);
    g_autofree char *json =
        g_strdup_printf("{\"schema\":1,\"source\":\"%s\",\"seq\":%d,\"id\":\"it's\"}",
                        batch->source, (int)(first + i));
    assert_int_equal(record->seq, first + i);
    assert_string_equal(record->json, json);
  }
  sino_batch_free(batch);
}

static SinoBatch *read_after(uint64_t after) {
  return sino_journal_read(path, &(SinoCursor){.after = after}, &error);
}

static void a_seq_outlives_its_record_and_its_run(void **state) {
  make_folder();
  SinoJournal *journal = sino_journal_new(path, (SinoRetention){-1, 1e9}, &error);
  SinoJournalState first = *sino_journal_state(journal);
  assert_false(g_file_test(path, G_FILE_TEST_EXISTS));
  assert_int_equal(append(journal, 3, 0), 3);
  check_batch(read_after(1), 1, 3, 2, 2);
  sino_journal_expire(journal);
  sino_journal_free(journal);
  check_batch(read_after(0), 4, 3, 0, 0);

  journal = sino_journal_new(path, AMPLE, &error);
  assert_string_equal(sino_journal_state(journal)->source, first.source);
  assert_int_equal(append(journal, 1, 0), 4);
  sino_journal_free(journal);
  check_batch(read_after(0), 4, 4, 4, 1);
}

static void the_oldest_make_room(void **state) {
  make_folder();
  SinoJournal *journal = sino_journal_new(path, (SinoRetention){1e6, 1 << 20}, &error);
  for (int i = 0; i < 12; i++)
    append(journal, 1, 300000);
  sino_journal_free(journal);
  check_batch(read_after(2), 10, 12, 10, 3);
  GStatBuf status;
  assert_int_equal(g_stat(path, &status), 0);
  assert_true(status.st_size <= 1 << 20);
}

static void a_full_disk_takes_no_seq(void **state) {
  make_folder();
  g_autoptr(SinoJournal) journal = sino_journal_new(path, AMPLE, &error);
  assert_int_equal(append(journal, 1, 0), 1);
  struct rlimit usual;
  getrlimit(RLIMIT_FSIZE, &usual);
  (void)signal(SIGXFSZ, SIG_IGN);
  setrlimit(RLIMIT_FSIZE, &(struct rlimit){1 << 20, usual.rlim_max});
  uint64_t seq = append(journal, 3, 500000);
  setrlimit(RLIMIT_FSIZE, &usual);
  assert_int_equal(seq, 0);
  assert_non_null(strstr(error.message, "journal.sqlite: cannot write"));
  assert_int_equal(append(journal, 1, 0), 2);
  check_batch(read_after(0), 1, 2, 1, 2);
}

static void a_deleted_journal_is_followed_by_a_new_source(void **state) {
  make_folder();
  g_autoptr(SinoJournal) journal = sino_journal_new(path, AMPLE, &error);
  append(journal, 2, 0);
  SinoJournalState first = *sino_journal_state(journal);
  g_unlink(path);
  assert_int_equal(append(journal, 1, 0), 1);
  assert_string_not_equal(sino_journal_state(journal)->source, first.source);
  check_batch(read_after(0), 1, 1, 1, 1);
}

static void replies_are_bounded_and_archivers_are_followed(void **state) {
  make_folder();
  g_autoptr(SinoJournal) journal = sino_journal_new(path, AMPLE, &error);
  const SinoJournalState *now = sino_journal_state(journal);
  g_autoptr(SinoReplayServer) server =
      sino_replay_server_new("tcp://127.0.0.1:*", NULL, path, now->source, &error);
  g_autoptr(SinoReplayClient) client =
      sino_replay_client_new(sino_replay_server_endpoint(server), NULL, "one", &error);
  SinoCursor cursor = {.source = now->source};
  check_batch(sino_replay_pull(client, &cursor, PATIENCE_MS, &error), 1, 0, 0, 0);
  append(journal, 1000, 0);
  append(journal, 3, SINO_BATCH_BYTES / 2 - 1000);
  append(journal, 1, SINO_BATCH_BYTES + 1);
  const guint counts[] = {1000, 2, 1, 1, 0};
  for (size_t i = 0; i < SINO_COUNT(counts); cursor.after += counts[i++]) {
    check_batch(sino_replay_pull(client, &cursor, PATIENCE_MS, &error), 1, 1004, cursor.after + 1,
                counts[i]);
    assert_int_equal(sino_replay_server_archivers(server, now).behind, counts[i] > 0);
  }
  cursor = (SinoCursor){.source = "another", .after = 5};
  check_batch(sino_replay_pull(client, &cursor, PATIENCE_MS, &error), 1, 1004, 0, 0);
  g_clear_pointer(&journal, sino_journal_free);
  g_unlink(path);
  assert_null(sino_replay_pull(client, &cursor, PATIENCE_MS, &error));
  assert_int_equal(error.status, SINO_ERROR_SYSTEM);
}

static void a_client_outlasts_a_timeout(void **state) {
  make_folder();
  g_autofree char *source = g_uuid_string_random(),
                  *endpoint = g_strconcat("ipc://@sinoflow-", source, NULL);
  g_autoptr(SinoReplayClient) client = sino_replay_client_new(endpoint, NULL, NULL, &error);
  assert_null(sino_replay_pull(client, &(SinoCursor){0}, 10, &error));
  assert_non_null(strstr(error.message, "did not answer"));
  g_autoptr(SinoReplayServer) server = sino_replay_server_new(endpoint, NULL, path, source, &error);
  check_batch(sino_replay_pull(client, &(SinoCursor){0}, PATIENCE_MS, &error), 1, 0, 0, 0);
  assert_int_equal(sino_replay_server_archivers(server, &(SinoJournalState){0}).known, 0);
  remove_folder();
}

static void only_loopback_and_ipc_are_local(void **state) {
  const char *local[] = {"tcp://127.0.0.1:1", "tcp://127.9.9.9:*", "tcp://localhost:1",
                         "tcp://lo:1",        "tcp://[::1]:1",     "ipc://a"};
  const char *open[] = {"tcp://*:1",    "tcp://0.0.0.0:1",           "tcp://[::]:1",
                        "tcp://eth0:1", "tcp://127.0.0.1.example:1", "tcp://:1",
                        "tcp://",       "udp://127.0.0.1:1"};
  for (size_t i = 0; i < SINO_COUNT(local); i++)
    assert_true(sino_endpoint_is_local(local[i]));
  for (size_t i = 0; i < SINO_COUNT(open); i++)
    assert_false(sino_endpoint_is_local(open[i]));
}

CHECK_MAIN(cmocka_unit_test(a_seq_outlives_its_record_and_its_run),
           cmocka_unit_test(the_oldest_make_room), cmocka_unit_test(a_full_disk_takes_no_seq),
           cmocka_unit_test(a_deleted_journal_is_followed_by_a_new_source),
           cmocka_unit_test(replies_are_bounded_and_archivers_are_followed),
           cmocka_unit_test(a_client_outlasts_a_timeout),
           cmocka_unit_test(only_loopback_and_ipc_are_local))
