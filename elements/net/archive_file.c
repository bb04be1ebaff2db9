#include "net/archive_file.h"

#include <glib/gstdio.h>
#include <unistd.h>

static const SinoDbFormat FORMAT = {"archive", 0x53464152 /* "SFAR" */, 1};

/* A record with no seq is known by the digest of its JSON. Blobs come last, so that a query which
 * does not want them does not read them. */
static const char TABLES[] =
    "PRAGMA application_id = %d; PRAGMA user_version = %d;"
    "CREATE TABLE archive (name TEXT NOT NULL); INSERT INTO archive VALUES (%Q);"
    "CREATE TABLE detections (source TEXT NOT NULL, seq INTEGER, json TEXT NOT NULL, id TEXT,"
    " revision INTEGER, state TEXT, type TEXT, observation TEXT, utc TEXT, sigma REAL, target TEXT,"
    " f0_hz REAL, dm REAL, pb_s REAL, known TEXT, suspect TEXT, size_mm REAL, contrast REAL,"
    " arrival INTEGER PRIMARY KEY, archived_utc TEXT NOT NULL, digest TEXT, par TEXT, picture BLOB,"
    " UNIQUE (source, seq));"
    "CREATE UNIQUE INDEX detections_by_digest ON detections (digest) WHERE digest IS NOT NULL;"
    "CREATE INDEX detections_by_id ON detections (id, revision);"
    "CREATE TABLE sightings (arrival INTEGER PRIMARY KEY, id TEXT, beam TEXT, hz REAL,"
    " start_mjd REAL, end_mjd REAL); CREATE INDEX sightings_by_end ON sightings (end_mjd);"
    "CREATE TABLE interference (id TEXT PRIMARY KEY, beams INTEGER NOT NULL);"
    "CREATE VIEW latest AS SELECT *, (SELECT beams FROM interference WHERE id = one.id) AS"
    " interference_beams FROM detections AS one WHERE arrival = (SELECT arrival FROM"
    " detections WHERE id = one.id ORDER BY revision DESC, arrival DESC LIMIT 1);"
    "CREATE TABLE observations (source TEXT NOT NULL, seq INTEGER, json TEXT NOT NULL,"
    " observation TEXT, event TEXT, job TEXT, utc TEXT, error TEXT, arrival INTEGER PRIMARY KEY,"
    " archived_utc TEXT NOT NULL, digest TEXT, UNIQUE (source, seq));"
    "CREATE UNIQUE INDEX observations_by_digest ON observations (digest) WHERE digest IS NOT NULL;"
    "CREATE TABLE cursors (source TEXT NOT NULL, topic TEXT NOT NULL, seq INTEGER NOT NULL,"
    " newest INTEGER NOT NULL, origin TEXT NOT NULL, PRIMARY KEY (source, topic));"
    "CREATE TABLE gaps (source TEXT NOT NULL, topic TEXT NOT NULL, first_seq INTEGER NOT NULL,"
    " last_seq INTEGER NOT NULL, found_utc TEXT NOT NULL, PRIMARY KEY (source, topic, first_seq));";

SinoDb sino_archive_file_open(const char *path, int (*wait)(void *, int), void *data, char **name) {
  SinoDb db = sino_db_open(&FORMAT, path, "write", SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE, "");
  if (sino_db_is_sound(&db))
    sqlite3_busy_handler(db.sql, wait, data);
  bool is_blank = !sino_db_has_format(&db);
  sino_db_run(&db, "PRAGMA journal_mode = WAL; PRAGMA synchronous = FULL;"
                   "PRAGMA journal_size_limit = 16777216; BEGIN");
  g_autofree char *new_name = g_uuid_string_random();
  if (is_blank)
    sino_db_run(&db, TABLES, FORMAT.application_id, FORMAT.version, new_name);
  sino_db_run(&db, "COMMIT");
  g_autoptr(SinoStatement) row = sino_db_prepare(&db, "SELECT name FROM archive", NULL);
  *name = g_strdup(sino_db_step(&db, row) ? (const char *)sqlite3_column_text(row, 0) : new_name);
  return db;
}

/* A reader needs a log beside the file. Where there is none and none can be made, as on read-only
 * media, it does without locks. */
SinoDb sino_archive_snapshot(const char *path) {
  g_autofree char *folder = g_path_get_dirname(path), *log = g_strconcat(path, "-wal", NULL);
  bool is_fixed = g_access(folder, W_OK) != 0 && !g_file_test(log, G_FILE_TEST_EXISTS);
  SinoDb db =
      sino_db_open(&FORMAT, path, "read", SQLITE_OPEN_READWRITE, is_fixed ? "?immutable=1" : "");
  sino_db_run(&db, "BEGIN");
  if (!sino_db_has_format(&db) && sino_db_is_sound(&db))
    sino_db_refuse_format(&db);
  return db;
}
