#include "net/journal.h"
#include "net/database.h"

#include <errno.h>
#include <glib/gstdio.h>

static const SinoDbFormat FORMAT = {"journal", 0x53464a4c /* "SFJL" */, 1};

/* `topics` outlives the records, so that no seq is used twice. Records expire in the order of
 * `position`, so what is left of a topic has no gap. */
static const char TABLES[] =
    "PRAGMA application_id = %d; PRAGMA user_version = %d;"
    "CREATE TABLE journal (source TEXT NOT NULL); INSERT INTO journal VALUES (%Q);"
    "CREATE TABLE topics (topic TEXT PRIMARY KEY, last_seq INTEGER NOT NULL);"
    "CREATE TABLE records (position INTEGER PRIMARY KEY, topic TEXT NOT NULL,"
    " seq INTEGER NOT NULL, utc TEXT NOT NULL, json TEXT NOT NULL, picture BLOB, par BLOB,"
    " UNIQUE (topic, seq));";

struct SinoJournal {
  char *path;
  SinoRetention retention;
  SinoJournalState state;
  SinoDb db; /* closed until the first append, and after a failure */
};

static bool read_state(SinoDb *db, SinoJournalState *state) {
  if (!sino_db_has_format(db))
    return false;
  g_autoptr(SinoStatement) row = sino_db_prepare(db, "SELECT source FROM journal", NULL);
  const char *source = sino_db_step(db, row) ? (const char *)sqlite3_column_text(row, 0) : NULL;
  if (!source || !g_uuid_string_is_valid(source))
    return sino_db_is_sound(db) && sino_db_refuse_format(db);
  g_strlcpy(state->source, source, sizeof state->source);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    state->last_seq[topic] = (uint64_t)sino_db_ask(
        db, "SELECT last_seq FROM topics WHERE topic = ?", sino_topic_name(topic));
  return sino_db_is_sound(db);
}

SinoJournalState sino_journal_state_new(void) {
  SinoJournalState state = {0};
  g_autofree char *source = g_uuid_string_random();
  g_strlcpy(state.source, source, sizeof state.source);
  return state;
}

SinoJournal *sino_journal_new(const char *path, SinoRetention retention, SinoError *error) {
  g_autoptr(SinoJournal) journal = g_new(SinoJournal, 1);
  *journal = (SinoJournal){g_strdup(path), retention, sino_journal_state_new(), {0}};
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    SinoError why = {0};
    g_autoptr(SinoBatch) batch =
        g_file_test(path, G_FILE_TEST_IS_REGULAR)
            ? sino_journal_read(path, &(SinoCursor){.topic = topic, .after = INT64_MAX}, &why)
            : NULL;
    if (why.status == SINO_ERROR_INPUT) {
      sino_error_set(error, why.status, "%s Or else choose another --out.", why.message);
      return NULL;
    }
    if (batch) {
      g_strlcpy(journal->state.source, batch->source, sizeof journal->state.source);
      journal->state.last_seq[topic] = batch->newest;
    }
  }
  return g_steal_pointer(&journal);
}

void sino_journal_free(SinoJournal *journal) {
  sino_db_close(&journal->db, NULL);
  g_free(journal->path);
  g_free(journal);
}

const SinoJournalState *sino_journal_state(const SinoJournal *journal) {
  return &journal->state;
}

static bool was_moved(const SinoDb *db) {
  int moved = 0;
  sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved;
}

static void open_for_writing(SinoJournal *journal) {
  SinoDb *db = &journal->db;
  g_autofree char *folder = g_path_get_dirname(journal->path);
  sino_db_close(db, NULL);
  if (g_mkdir_with_parents(folder, 0777) != 0) {
    sino_error_set(&db->failure, SINO_ERROR_SYSTEM, "%s: cannot make this folder: %s.", folder,
                   g_strerror(errno));
    return;
  }
  *db =
      sino_db_open(&FORMAT, journal->path, "write", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "");
  sino_db_run(db,
              "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
              "PRAGMA journal_size_limit = 8388608");
}

/* Reads the state within the transaction, so that it is right whatever happened to the file. */
static SinoJournalState begin(SinoJournal *journal) {
  SinoDb *db = &journal->db;
  SinoJournalState state = journal->state;
  if (!db->sql || was_moved(db))
    open_for_writing(journal);
  sino_db_run(db, "BEGIN IMMEDIATE");
  if (read_state(db, &state))
    return state;
  if (state.last_seq[SINO_TOPIC_DETECTION] || state.last_seq[SINO_TOPIC_OBSERVATION])
    state = sino_journal_state_new(); /* the file that had this source is gone */
  sino_db_run(db, TABLES, FORMAT.application_id, FORMAT.version, state.source);
  return state;
}

static bool commit(SinoJournal *journal, SinoError *error) {
  sino_db_run(&journal->db, "COMMIT");
  return sino_db_is_sound(&journal->db) || sino_db_close(&journal->db, error);
}

static char *utc_before(double seconds) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc(),
                       then = g_date_time_add_seconds(now, -seconds);
  return g_date_time_format(then, "%Y-%m-%dT%H:%M:%S.%fZ");
}

static double used_bytes(SinoDb *db) {
  return (double)(sino_db_ask(db, "PRAGMA page_count", NULL) -
                  sino_db_ask(db, "PRAGMA freelist_count", NULL)) *
         (double)sino_db_ask(db, "PRAGMA page_size", NULL);
}

/* Makes room for `coming_bytes`. */
static void expire(SinoDb *db, SinoRetention retention, size_t coming_bytes) {
  g_autofree char *limit = utc_before(retention.seconds);
  while (sino_db_is_sound(db) &&
         (sino_db_ask(db, "SELECT utc < ? FROM records ORDER BY position LIMIT 1", limit) ||
          used_bytes(db) + (double)coming_bytes > retention.bytes)) {
    sino_db_run(db, "DELETE FROM records WHERE position = (SELECT min(position) FROM records)");
    if (!sqlite3_changes(db->sql))
      break;
  }
}

void sino_journal_expire(SinoJournal *journal) {
  if (!journal->db.sql)
    return;
  sino_db_run(&journal->db, "BEGIN IMMEDIATE");
  expire(&journal->db, journal->retention, 0);
  commit(journal, NULL);
}

static size_t record_bytes(const SinoRecord *record) {
  return strlen(record->json) + (record->picture ? g_bytes_get_size(record->picture) : 0) +
         (record->par ? g_bytes_get_size(record->par) : 0);
}

static void insert(SinoDb *db, SinoTopic topic, const GArray *records, SinoJournalState *state) {
  g_autofree char *utc = utc_before(0);
  g_autoptr(SinoStatement) row = sino_db_prepare(
      db, "INSERT INTO records (topic, seq, utc, json, picture, par) VALUES (?, ?, ?, ?, ?, ?)",
      sino_topic_name(topic));
  for (guint i = 0; i < records->len && sino_db_is_sound(db); i++) {
    const SinoRecord *record = &g_array_index(records, SinoRecord, i);
    uint64_t seq = ++state->last_seq[topic];
    sqlite3_bind_int64(row, 2, (int64_t)seq);
    sqlite3_bind_text(row, 3, utc, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 4, sino_wire_stamp(record->json, state->source, seq), -1, g_free);
    sino_db_bind_bytes(row, 5, record->picture);
    sino_db_bind_bytes(row, 6, record->par);
    sino_db_step(db, row);
    sqlite3_reset(row);
  }
  sino_db_run(db, "REPLACE INTO topics VALUES (%Q, %lld)", sino_topic_name(topic),
              (long long)state->last_seq[topic]);
}

bool sino_journal_append(SinoJournal *journal, SinoTopic topic, GArray *records, SinoError *error) {
  size_t bytes = 0;
  for (guint i = 0; i < records->len; i++)
    bytes += record_bytes(&g_array_index(records, SinoRecord, i));
  SinoJournalState state = begin(journal);
  uint64_t seq = state.last_seq[topic];
  expire(&journal->db, journal->retention, bytes);
  insert(&journal->db, topic, records, &state);
  bool ok = commit(journal, error);
  if (ok)
    journal->state = state;
  sino_records_stamp(records, journal->state.source, ok ? seq + 1 : 0);
  return ok;
}

SinoBatch *sino_batch_new(const char *source) {
  SinoBatch *batch = g_new(SinoBatch, 1);
  *batch = (SinoBatch){.oldest = 1, .records = sino_records_new()};
  g_strlcpy(batch->source, source, sizeof batch->source);
  return batch;
}

void sino_batch_free(SinoBatch *batch) {
  g_array_unref(batch->records);
  g_free(batch);
}

static GBytes *column_bytes(SinoStatement *row, int column) {
  const void *bytes = sqlite3_column_blob(row, column);
  return bytes ? g_bytes_new(bytes, (size_t)sqlite3_column_bytes(row, column)) : NULL;
}

static void read_records(SinoDb *db, const SinoCursor *cursor, GArray *records) {
  g_autoptr(SinoStatement) row = sino_db_prepare(
      db, "SELECT seq, json, picture, par FROM records WHERE topic = ? AND seq > ? ORDER BY seq",
      sino_topic_name(cursor->topic));
  guint limit = MIN(cursor->limit ? cursor->limit : G_MAXUINT, SINO_BATCH_RECORDS);
  sqlite3_bind_int64(row, 2, (int64_t)MIN(cursor->after, INT64_MAX));
  for (size_t bytes = 0; records->len < limit && sino_db_step(db, row);) {
    const char *json = (const char *)sqlite3_column_text(row, 1);
    SinoRecord record = {(uint64_t)sqlite3_column_int64(row, 0), g_strdup(json ? json : ""),
                         column_bytes(row, 2), column_bytes(row, 3)};
    g_array_append_val(records, record);
    bytes += record_bytes(&record);
    if (bytes > SINO_BATCH_BYTES) {
      g_array_set_size(records, MAX(records->len - 1, 1));
      break;
    }
  }
}

static SinoBatch *read_batch(const char *path, const char *query, const SinoCursor *cursor,
                             SinoError *error) {
  SinoDb db = sino_db_open(&FORMAT, path, "read", SQLITE_OPEN_READONLY, query);
  SinoJournalState state = {0};
  sino_db_run(&db, "BEGIN");
  if (!read_state(&db, &state) && sino_db_is_sound(&db))
    sino_error_set(&db.failure, SINO_ERROR_SYSTEM, "%s holds no journal yet.", path);
  g_autoptr(SinoBatch) batch = sino_batch_new(state.source);
  uint64_t oldest = (uint64_t)sino_db_ask(&db, "SELECT min(seq) FROM records WHERE topic = ?",
                                          sino_topic_name(cursor->topic));
  batch->newest = state.last_seq[cursor->topic];
  batch->oldest = oldest ? oldest : batch->newest + 1;
  if (!cursor->source || g_str_equal(cursor->source, state.source))
    read_records(&db, cursor, batch->records);
  return sino_db_close(&db, error) ? g_steal_pointer(&batch) : NULL;
}

/* When the file last changed, or 0 if it has a writer's log beside it. */
static int64_t at_rest_since_ns(const char *path) {
  g_autofree char *real = realpath(path, NULL), *log = g_strconcat(real, "-wal", NULL);
  GStatBuf status;
  if (!real || g_file_test(log, G_FILE_TEST_EXISTS) || g_stat(real, &status) != 0)
    return 0;
  return status.st_ctim.tv_sec * 1000000000LL + status.st_ctim.tv_nsec;
}

/* An ordinary reader makes a log beside a journal that has none, which needs a writable folder and
 * leaves files there. So one at rest is read without locks, and again if a writer came meanwhile.
 */
SinoBatch *sino_journal_read(const char *path, const SinoCursor *cursor, SinoError *error) {
  int64_t since_ns = at_rest_since_ns(path);
  if (since_ns) {
    SinoError why = {0};
    g_autoptr(SinoBatch) batch = read_batch(path, "?immutable=1", cursor, &why);
    if (at_rest_since_ns(path) == since_ns) {
      if (!batch)
        sino_error_set(error, why.status, "%s", why.message);
      return g_steal_pointer(&batch);
    }
  }
  return read_batch(path, "", cursor, error);
}
