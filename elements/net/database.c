#include "net/database.h"

enum { BUSY_MS = 1000 };

bool sino_db_refuse_format(SinoDb *db) {
  return SINO_REFUSE(&db->failure, "%s is not a sinoflow %s.", db->path, db->format->name);
}

static bool check(SinoDb *db, int code) {
  if (!sino_db_is_sound(db) || code == SQLITE_OK || code == SQLITE_ROW || code == SQLITE_DONE)
    return sino_db_is_sound(db);
  if (code == SQLITE_NOTADB)
    return sino_db_refuse_format(db);
  int cause = code == SQLITE_IOERR || code == SQLITE_CANTOPEN ? sqlite3_system_errno(db->sql) : 0;
  return SINO_FAIL(&db->failure, "%s: cannot %s: %s.", db->path, db->verb,
                   cause ? g_strerror(cause) : sqlite3_errmsg(db->sql));
}

SinoDb sino_db_open(const SinoDbFormat *format, const char *path, const char *verb, int flags,
                    const char *query) {
  SinoDb db = {.format = format, .path = path, .verb = verb};
  g_autofree char *absolute = g_canonicalize_filename(path, NULL),
                  *escaped = g_uri_escape_string(absolute, "/", FALSE),
                  *uri = g_strconcat("file://", escaped, query, NULL);
  if (check(&db, sqlite3_open_v2(uri, &db.sql, flags | SQLITE_OPEN_URI, NULL)))
    sqlite3_busy_timeout(db.sql, BUSY_MS);
  return db;
}

bool sino_db_close(SinoDb *db, SinoError *error) {
  g_clear_pointer(&db->sql, sqlite3_close);
  if (!sino_db_is_sound(db) && error)
    *error = db->failure;
  return sino_db_is_sound(db);
}

bool sino_db_has_format(SinoDb *db) {
  int64_t application = sino_db_ask(db, "PRAGMA application_id", NULL),
          version = sino_db_ask(db, "PRAGMA user_version", NULL);
  if (!sino_db_ask(db, "SELECT count(*) FROM sqlite_master", NULL))
    return false;
  if (application != db->format->application_id)
    return sino_db_refuse_format(db);
  return version <= db->format->version ||
         SINO_REFUSE(&db->failure,
                     "%s is of version %" G_GINT64_FORMAT
                     ", and this sinoflow knows only %d. Upgrade it.",
                     db->path, version, db->format->version);
}

void sino_db_run(SinoDb *db, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  char *text = sqlite3_vmprintf(format, arguments);
  va_end(arguments);
  if (sino_db_is_sound(db))
    check(db, sqlite3_exec(db->sql, text, NULL, NULL, NULL));
  sqlite3_free(text);
}

SinoStatement *sino_db_prepare(SinoDb *db, const char *query, const char *text) {
  SinoStatement *statement = NULL;
  if (sino_db_is_sound(db) && check(db, sqlite3_prepare_v2(db->sql, query, -1, &statement, NULL)) &&
      text)
    sqlite3_bind_text(statement, 1, text, -1, SQLITE_STATIC);
  return statement;
}

bool sino_db_step(SinoDb *db, SinoStatement *statement) {
  int code = sino_db_is_sound(db) ? sqlite3_step(statement) : SQLITE_DONE;
  return check(db, code) && code == SQLITE_ROW;
}

int64_t sino_db_ask(SinoDb *db, const char *query, const char *text) {
  g_autoptr(SinoStatement) statement = sino_db_prepare(db, query, text);
  return sino_db_step(db, statement) ? sqlite3_column_int64(statement, 0) : 0;
}

void sino_db_bind_bytes(SinoStatement *statement, int index, GBytes *bytes) {
  sqlite3_bind_blob64(statement, index, bytes ? g_bytes_get_data(bytes, NULL) : NULL,
                      bytes ? g_bytes_get_size(bytes) : 0, SQLITE_STATIC);
}
