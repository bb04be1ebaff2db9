#include "net/archive_export.h"
#include "formats/file.h"
#include "net/archive_csv.h"
#include "net/archive_file.h"

#include <stdio.h>
#include <unistd.h>

enum { JSON, ID, REVISION, PICTURE, PAR };
enum { CHUNK_BYTES = 1 << 16, MAX_STEM_BYTES = 128 };

static const char *const QUERIES[] = {
    [SINO_SELECT_LATEST] =
        "SELECT iif(interference_beams, json_set(json, '$.suspect', 'many beams',"
        " '$.interference_beams', interference_beams), json), id, NULL, picture, par FROM latest "
        "ORDER BY arrival",
    [SINO_SELECT_ALL] = "SELECT json, id, revision, picture, par FROM detections ORDER BY arrival",
    [SINO_SELECT_OBSERVATIONS] = "SELECT json FROM observations ORDER BY arrival",
    [SINO_SELECT_GAPS] = "SELECT json_object('source', source, 'topic', topic, 'first_seq', "
                         "first_seq, 'last_seq', last_seq, 'found_utc', found_utc) "
                         "FROM gaps ORDER BY source, topic, first_seq",
};

typedef struct {
  const char *name;
  SinoDraft *draft; /* NULL for standard output */
  GString *pending;
  SinoCsv *csv; /* NULL for JSON lines */
} Table;

static bool is_database(const char *path) {
  static const char magic[] = "SQLite format 3";
  char start[sizeof magic];
  FILE *file = g_file_test(path, G_FILE_TEST_IS_REGULAR) ? fopen(path, "rbe") : NULL;
  if (!file)
    return false;
  bool matches = fread(start, sizeof start, 1, file) == 1 && !memcmp(start, magic, sizeof magic);
  (void)fclose(file);
  return matches;
}

/* The files beside a database come and go, so their names are refused even while they are free. */
static bool spare_databases(const char *path, SinoError *error) {
  static const char *const suffixes[] = {"", "-wal", "-shm", "-journal"};
  for (size_t i = 0; i < G_N_ELEMENTS(suffixes); i++) {
    if (!g_str_has_suffix(path, suffixes[i]))
      continue;
    g_autofree char *database = g_strndup(path, strlen(path) - strlen(suffixes[i]));
    if (is_database(database))
      return SINO_REFUSE(error,
                         "%s: that is %san SQLite database, such as a journal or an archive. "
                         "Export to another name.",
                         path, *suffixes[i] ? "part of " : "");
  }
  return true;
}

static bool each_row(SinoDb *db, const char *query,
                     bool (*visit)(SinoStatement *row, void *data, SinoError *error), void *data,
                     SinoError *error) {
  g_autoptr(SinoStatement) row = sino_db_prepare(db, query, NULL);
  while (sino_db_step(db, row))
    if (!visit(row, data, error))
      return false;
  return sino_db_is_sound(db);
}

static bool flush(Table *table, SinoError *error) {
  bool ok = sino_write_all(table->draft ? table->draft->fd : STDOUT_FILENO, table->name,
                           table->pending->str, table->pending->len, error);
  g_string_truncate(table->pending, 0);
  return ok;
}

static JsonObject *record_of(SinoStatement *row) {
  const char *json = (const char *)sqlite3_column_text(row, JSON);
  JsonObject *record = sino_json_parse(json, (size_t)sqlite3_column_bytes(row, JSON));
  return record ? record : json_object_new();
}

static bool add_columns(SinoStatement *row, void *csv, SinoError *error) {
  (void)error;
  g_autoptr(JsonObject) record = record_of(row);
  sino_csv_widen(csv, record);
  return true;
}

static bool add_line(SinoStatement *row, void *data, SinoError *error) {
  Table *table = data;
  if (table->csv) {
    g_autoptr(JsonObject) record = record_of(row);
    sino_csv_row(table->csv, record, table->pending);
  } else { /* JSON can hold a line break only where a space will do */
    g_autofree char *json = g_strdup((const char *)sqlite3_column_text(row, JSON));
    g_string_append(table->pending, g_strdelimit(json, "\r\n", ' '));
    g_string_append_c(table->pending, '\n');
  }
  return table->pending->len < CHUNK_BYTES || flush(table, error);
}

static bool write_table(SinoDb *db, const char *query, const char *path, SinoCsv *csv,
                        SinoError *error) {
  bool is_piped = g_str_equal(path, "-");
  if (!is_piped && !spare_databases(path, error))
    return false;
  g_autoptr(SinoDraft) draft = is_piped ? NULL : sino_draft_new(path, error);
  if ((!is_piped && !draft) || (csv && !each_row(db, query, add_columns, csv, error)))
    return false;
  g_autoptr(GString) pending = g_string_new(NULL);
  Table table = {is_piped ? "standard output" : path, draft, pending, csv};
  if (csv)
    sino_csv_header(csv, pending);
  return each_row(db, query, add_line, &table, error) && flush(&table, error) &&
         (is_piped || sino_draft_commit(draft, error));
}

/* An id that is not a plain word gives way to its hash. */
static char *stem_of(const char *id) {
  size_t length = strspn(id, G_CSET_A_2_Z G_CSET_a_2_z G_CSET_DIGITS "-_");
  return g_ascii_isalnum(*id) && !id[length] && length <= MAX_STEM_BYTES
             ? g_strdup(id)
             : g_compute_checksum_for_string(G_CHECKSUM_SHA256, id, -1);
}

static bool write_blob(SinoStatement *row, int column, const char *folder, const char *suffix,
                       SinoError *error) {
  if (sqlite3_column_type(row, column) == SQLITE_NULL)
    return true;
  g_autofree char *stem = stem_of((const char *)sqlite3_column_text(row, ID));
  long long revision = sqlite3_column_int64(row, REVISION);
  g_autofree char *path = sqlite3_column_type(row, REVISION) == SQLITE_NULL
                              ? g_strdup_printf("%s/%s.%s", folder, stem, suffix)
                              : g_strdup_printf("%s/%s.%lld.%s", folder, stem, revision, suffix);
  const void *bytes = sqlite3_column_blob(row, column);
  return spare_databases(path, error) &&
         sino_write_file(path, bytes, (size_t)sqlite3_column_bytes(row, column), error);
}

static bool add_files(SinoStatement *row, void *folder, SinoError *error) {
  return sqlite3_column_type(row, ID) == SQLITE_NULL ||
         (write_blob(row, PICTURE, folder, "png", error) &&
          write_blob(row, PAR, folder, "par", error));
}

static bool write_files(SinoDb *db, const char *query, const char *folder, SinoError *error) {
  if (g_mkdir_with_parents(folder, 0777) != 0)
    return sino_cannot_write(folder, error);
  return each_row(db, query, add_files, (void *)folder, error);
}

static bool check_path(const char *path, SinoError *error) {
  if (!path || g_str_equal(path, "-"))
    return true;
  g_autofree char *name = g_path_get_basename(path);
  if (g_str_has_prefix(name, SINO_ARCHIVE_NAME))
    return SINO_REFUSE(error, "%s: that is the archive's own name. Export to another.", path);
  return spare_databases(path, error);
}

bool sino_export_check(const SinoExport *export, SinoError *error) {
  if (export->files && export->selection > SINO_SELECT_ALL)
    return SINO_REFUSE(error, "--files: only detections have files. Select latest or all.");
  if (export->csv && g_strcmp0(export->csv, export->jsonl) == 0)
    return SINO_REFUSE(error, "--csv and --jsonl both name %s. Give each its own.", export->csv);
  return check_path(export->csv, error) && check_path(export->jsonl, error);
}

bool sino_archive_export(const char *folder, const SinoExport *export, SinoError *error) {
  g_autofree char *path = g_build_filename(folder, SINO_ARCHIVE_NAME, NULL);
  if (!g_file_test(path, G_FILE_TEST_EXISTS))
    return SINO_REFUSE(error, "%s: no such archive. Check --out.", path);
  SinoDb db = sino_archive_snapshot(path);
  g_autoptr(SinoCsv) csv = sino_csv_new();
  const char *query = QUERIES[export->selection];
  bool ok = sino_db_is_sound(&db) &&
            (!export->jsonl || write_table(&db, query, export->jsonl, NULL, error)) &&
            (!export->csv || write_table(&db, query, export->csv, csv, error)) &&
            (!export->files || write_files(&db, query, export->files, error));
  return sino_db_close(&db, error) && ok;
}
