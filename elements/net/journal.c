#include "net/journal.h"

#include <errno.h>
#include <glib/gstdio.h>
#include <sqlite3.h>

enum {
  APPLICATION_ID = 0x53464a4c, /* "SFJL" */
  VERSION = 1,
  BUSY_MS = 1000,
};

/* `topics` outlives the records, so that no seq is used twice. Records expire in the order of
 * `position`, so what is left of a topic has no gap. */
static const char TABLES[] =
    "PRAGMA application_id = %d; PRAGMA user_version = %d;"
    "CREATE TABLE journal (source TEXT NOT NULL); INSERT INTO journal VALUES (%Q);"
    "CREATE TABLE topics (topic TEXT PRIMARY KEY, last_seq INTEGER NOT NULL);"
    "CREATE TABLE records (position INTEGER PRIMARY KEY, topic TEXT NOT NULL,"
    " seq INTEGER NOT NULL, utc TEXT NOT NULL, json TEXT NOT NULL, picture BLOB, par BLOB,"
    " UNIQUE (topic, seq));";

typedef sqlite3_stmt Statement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(Statement, sqlite3_finalize)

/* After its first failure, every step on it does nothing. */
typedef struct {
  sqlite3 *sql;
  const char *path, *verb;
  SinoError failure;
} Database;

struct SinoJournal {
  char *path;
  SinoRetention retention;
  SinoJournalState state;
  Database db; /* closed until the first append, and after a failure */
};

static bool is_sound(const Database *db) {
  return db->failure.status == SINO_OK;
}

static bool not_a_journal(Database *db) {
  return SINO_REFUSE(&db->failure, "%s is not a sinoflow journal.", db->path);
}

static bool check(Database *db, int code) {
  if (!is_sound(db) || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return is_sound(db);
  if (code == SQLITE_NOTADB)
    return not_a_journal(db);
  int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->sql) : 0;
  return SINO_FAIL(&db->failure, "%s: cannot %s: %s.", db->path, db->verb,
                   cause ? g_strerror(cause) : sqlite3_errmsg(db->sql));
}

/* Formats as sqlite3_mprintf() does. */
static void run(Database *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  if (is_sound(db))
    check(db, sqlite3_exec(db->sql, text, NULL, NULL, NULL));
  sqlite3_free(text);
}

/* `text` is the first parameter, if it is not NULL. */
static Statement *prepare(Database *db, const char *query, const char *text) {
  Statement *statement = NULL;
  if (is_sound(db) && check(db, sqlite3_prepare_v2(db->sql, query, -1, &statement, NULL)) && text)
    sqlite3_bind_text(statement, 1, text, -1, SQLITE_STATIC);
  return statement;
}

/* Whether there is another row. */
static bool step(Database *db, Statement *statement) {
  int code = is_sound(db) ? sqlite3_step(statement) : SQLITE_DONE;
  return check(db, code) && code == SQLITE_ROW;
}

/* 0 if there is no row. */
static int64_t ask(Database *db, const char *query, const char *text) {
  g_autoptr(Statement) statement = prepare(db, query, text);
  return step(db, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

static Database open_database(const char *path, const char *verb, int flags, const char *query) {
  Database db = {.path = path, .verb = verb};
  g_autofree char *absolute = g_canonicalize_filename(path, NULL),
                  *escaped = g_uri_escape_string(absolute, "/", FALSE),
                  *uri = g_strconcat("file://", escaped, query, NULL);
  if (check(&db, sqlite3_open_v2(uri, &db.sql, flags | SQLITE_OPEN_URI, NULL)))
    sqlite3_busy_timeout(db.sql, BUSY_MS);
  return db;
}

/* Any open transaction is rolled back. Returns whether all went well. */
static bool close_database(Database *db, SinoError *error) {
  g_clear_pointer(&db->sql, sqlite3_close);
  if (!is_sound(db) && error)
    *error = db->failure;
  return is_sound(db);
}

/* False for a blank database too, which a run that was killed at its start may leave. */
static bool read_state(Database *db, SinoJournalState *state) {
  int64_t application = ask(db, "PRAGMA application_id", NULL),
          version = ask(db, "PRAGMA user_version", NULL);
  if (!ask(db, "SELECT count(*) FROM sqlite_master", NULL))
    return false;
  if (application != APPLICATION_ID)
    return not_a_journal(db);
  if (version > VERSION)
    return SINO_REFUSE(&db->failure,
                       "%s is of version %" G_GINT64_FORMAT
                       ", and this sinoflow knows only %d. Upgrade it.",
                       db->path, version, VERSION);
  g_autoptr(Statement) row = prepare(db, "SELECT source FROM journal", NULL);
  const char *source = step(db, row) ? (const char *)sqlite3_column_text(row, 0) : NULL;
  if (!source || !g_uuid_string_is_valid(source))
    return is_sound(db) && not_a_journal(db);
  g_strlcpy(state->source, source, sizeof state->source);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++)
    state->last_seq[topic] =
        (uint64_t)ask(db, "SELECT last_seq FROM topics WHERE topic = ?", sino_topic_name(topic));
  return is_sound(db);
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
  close_database(&journal->db, NULL);
  g_free(journal->path);
  g_free(journal);
}

const SinoJournalState *sino_journal_state(const SinoJournal *journal) {
  return &journal->state;
}

static bool was_moved(const Database *db) {
  int moved = 0;
  sqlite3_file_control(db->sql, "main", SQLITE_FCNTL_HAS_MOVED, &moved);
  return moved;
}

static void open_for_writing(SinoJournal *journal) {
  Database *db = &journal->db;
  g_autofree char *folder = g_path_get_dirname(journal->path);
  close_database(db, NULL);
  if (g_mkdir_with_parents(folder, 0777) != 0) {
    sino_error_set(&db->failure, SINO_ERROR_SYSTEM, "%s: cannot make this folder: %s.", folder,
                   g_strerror(errno));
    return;
  }
  *db = open_database(journal->path, "write", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "");
  run(db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL; PRAGMA secure_delete = OFF;"
          "PRAGMA journal_size_limit = 8388608");
}

/* Reads the state within the transaction, so that it is right whatever happened to the file. */
static SinoJournalState begin(SinoJournal *journal) {
  Database *db = &journal->db;
  SinoJournalState state = journal->state;
  if (!db->sql || was_moved(db))
    open_for_writing(journal);
  run(db, "BEGIN IMMEDIATE");
  if (read_state(db, &state))
    return state;
  if (state.last_seq[SINO_TOPIC_DETECTION] || state.last_seq[SINO_TOPIC_OBSERVATION])
    state = sino_journal_state_new(); /* the file that had this source is gone */
  run(db, TABLES, APPLICATION_ID, VERSION, state.source);
  return state;
}

static bool commit(SinoJournal *journal, SinoError *error) {
  run(&journal->db, "COMMIT");
  return is_sound(&journal->db) || close_database(&journal->db, error);
}

static char *utc_before(double seconds) {
  g_autoptr(GDateTime) now = g_date_time_new_now_utc(),
                       then = g_date_time_add_seconds(now, -seconds);
  return g_date_time_format(then, "%Y-%m-%dT%H:%M:%S.%fZ");
}

static double used_bytes(Database *db) {
  return (double)(ask(db, "PRAGMA page_count", NULL) - ask(db, "PRAGMA freelist_count", NULL)) *
         (double)ask(db, "PRAGMA page_size", NULL);
}

/* Makes room for `coming_bytes`. */
static void expire(Database *db, SinoRetention retention, size_t coming_bytes) {
  g_autofree char *limit = utc_before(retention.seconds);
  while (is_sound(db) && (ask(db, "SELECT utc < ? FROM records ORDER BY position LIMIT 1", limit) ||
                          used_bytes(db) + (double)coming_bytes > retention.bytes)) {
    run(db, "DELETE FROM records WHERE position = (SELECT min(position) FROM records)");
    if (!sqlite3_changes(db->sql))
      break;
  }
}

void sino_journal_expire(SinoJournal *journal) {
  if (!journal->db.sql)
    return;
  run(&journal->db, "BEGIN IMMEDIATE");
  expire(&journal->db, journal->retention, 0);
  commit(journal, NULL);
}

static size_t record_bytes(const SinoRecord *record) {
  return strlen(record->json) + (record->picture ? g_bytes_get_size(record->picture) : 0) +
         (record->par ? g_bytes_get_size(record->par) : 0);
}

static void bind_bytes(Statement *statement, int index, GBytes *bytes) {
  sqlite3_bind_blob64(statement, index, bytes ? g_bytes_get_data(bytes, NULL) : NULL,
                      bytes ? g_bytes_get_size(bytes) : 0, SQLITE_STATIC);
}

static void insert(Database *db, SinoTopic topic, const GArray *records, SinoJournalState *state) {
  g_autofree char *utc = utc_before(0);
  g_autoptr(Statement) row = prepare(
      db, "INSERT INTO records (topic, seq, utc, json, picture, par) VALUES (?, ?, ?, ?, ?, ?)",
      sino_topic_name(topic));
  for (guint i = 0; i < records->len && is_sound(db); i++) {
    const SinoRecord *record = &g_array_index(records, SinoRecord, i);
    uint64_t seq = ++state->last_seq[topic];
    sqlite3_bind_int64(row, 2, (int64_t)seq);
    sqlite3_bind_text(row, 3, utc, -1, SQLITE_STATIC);
    sqlite3_bind_text(row, 4, sino_wire_stamp(record->json, state->source, seq), -1, g_free);
    bind_bytes(row, 5, record->picture);
    bind_bytes(row, 6, record->par);
    step(db, row);
    sqlite3_reset(row);
  }
  run(db, "REPLACE INTO topics VALUES (%Q, %lld)", sino_topic_name(topic),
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

static GBytes *column_bytes(Statement *row, int column) {
  const void *bytes = sqlite3_column_blob(row, column);
  return bytes ? g_bytes_new(bytes, (size_t)sqlite3_column_bytes(row, column)) : NULL;
}

static void read_records(Database *db, const SinoCursor *cursor, GArray *records) {
  g_autoptr(Statement) row = prepare(
      db, "SELECT seq, json, picture, par FROM records WHERE topic = ? AND seq > ? ORDER BY seq",
      sino_topic_name(cursor->topic));
  guint limit = MIN(cursor->limit ? cursor->limit : G_MAXUINT, SINO_BATCH_RECORDS);
  sqlite3_bind_int64(row, 2, (int64_t)MIN(cursor->after, INT64_MAX));
  for (size_t bytes = 0; records->len < limit && step(db, row);) {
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
  Database db = open_database(path, "read", SQLITE_OPEN_READONLY, query);
  SinoJournalState state = {0};
  run(&db, "BEGIN");
  if (!read_state(&db, &state) && is_sound(&db))
    sino_error_set(&db.failure, SINO_ERROR_SYSTEM, "%s holds no journal yet.", path);
  g_autoptr(SinoBatch) batch = sino_batch_new(state.source);
  uint64_t oldest = (uint64_t)ask(&db, "SELECT min(seq) FROM records WHERE topic = ?",
                                  sino_topic_name(cursor->topic));
  batch->newest = state.last_seq[cursor->topic];
  batch->oldest = oldest ? oldest : batch->newest + 1;
  if (!cursor->source || g_str_equal(cursor->source, state.source))
    read_records(&db, cursor, batch->records);
  return close_database(&db, error) ? g_steal_pointer(&batch) : NULL;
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
