/* An SQLite connection. After its first failure, every step on it does nothing. */
#pragma once

#include "device/error.h"

#include <glib.h>
#include <sqlite3.h>
#include <stdint.h>

typedef struct {
  const char *name; /* completes "is not a sinoflow ..." */
  int application_id, version;
} SinoDbFormat;

typedef struct {
  sqlite3 *sql;
  const SinoDbFormat *format;
  const char *path, *verb; /* for errors: "PATH: cannot VERB" */
  SinoError failure;
} SinoDb;

typedef sqlite3_stmt SinoStatement;
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoStatement, sqlite3_finalize)

/* `query` ends the file's URI, and may be empty. */
SinoDb sino_db_open(const SinoDbFormat *format, const char *path, const char *verb, int flags,
                    const char *query);
/* Any open transaction is rolled back. Returns whether all went well. */
bool sino_db_close(SinoDb *db, SinoError *error);

static inline bool sino_db_is_sound(const SinoDb *db) {
  return db->failure.status == SINO_OK;
}

/* Fails on another format or a newer version. False for a blank database too, which a program that
 * was killed at its start may leave. */
bool sino_db_has_format(SinoDb *db);
bool sino_db_refuse_format(SinoDb *db);

/* Formats as sqlite3_mprintf() does. */
void sino_db_run(SinoDb *db, const char *format, ...);
/* `text` is the first parameter, if it is not NULL. */
SinoStatement *sino_db_prepare(SinoDb *db, const char *query, const char *text);
/* Whether there is another row. */
bool sino_db_step(SinoDb *db, SinoStatement *statement);
/* 0 if there is no row. */
int64_t sino_db_ask(SinoDb *db, const char *query, const char *text);

/* `bytes` may be NULL, and must outlast the step. */
void sino_db_bind_bytes(SinoStatement *statement, int index, GBytes *bytes);
