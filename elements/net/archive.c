#include "net/archive.h"
#include "formats/file.h"
#include "job/locked.h"
#include "net/archive_beams.h"
#include "net/archive_file.h"

#include <errno.h>
#include <fcntl.h>
#include <math.h>
#include <sys/file.h>
#include <unistd.h>

enum { BUSY_US = 20000, BUSY_TRIES_UNNOTED = 100 };

#define NOW "strftime('%Y-%m-%dT%H:%M:%fZ')"

/* Every statement about a source takes it as ?1 and its topic as ?2. */
enum { SOURCE = 1, TOPIC, SEQ, JSON, DIGEST, PAR, PICTURE };

/* A named parameter takes the JSON member of its name. */
static const char *const INSERT[SINO_JOURNALLED_TOPICS] = {
    "INSERT INTO detections (source, seq, json, digest, par, picture, archived_utc, id, revision,"
    " state, type, observation, utc, sigma, target, f0_hz, dm, pb_s, known, suspect, size_mm,"
    " contrast) VALUES (?1, ?3, ?4, ?5, CAST(?6 AS TEXT), ?7, " NOW ", :id, :revision, :state,"
    " :type, :observation, :utc, :sigma, :target, :f0_hz, :dm, :pb_s, :known, :suspect, :size_mm,"
    " :contrast) ON CONFLICT DO NOTHING",
    "INSERT INTO observations (source, seq, json, digest, archived_utc, observation, event, job,"
    " utc, error) VALUES (?1, ?3, ?4, ?5, " NOW ", :observation, :event, :job, :utc, :error)"
    " ON CONFLICT DO NOTHING"};

/* Makes a gap of each run from ?3 to ?4 that the table does not hold. */
#define ADD_GAPS(table)                                                                            \
  "INSERT INTO gaps SELECT ?1, ?2, before + 1, seq - 1, " NOW " FROM (SELECT seq,"                 \
  " lag(seq, 1, ?3 - 1) OVER (ORDER BY seq) AS before FROM (SELECT seq FROM " table                \
  " WHERE source = ?1 AND seq BETWEEN ?3 AND ?4 UNION ALL SELECT ?4 + 1)) WHERE seq > before + 1"  \
  " RETURNING first_seq, last_seq"
static const char *const GAPS[SINO_JOURNALLED_TOPICS] = {ADD_GAPS("detections"),
                                                         ADD_GAPS("observations")};

struct SinoArchive {
  char *path, *name;
  int lock_fd;
  GCancellable *cancel;
  SinoNote note;
  int least_beams;
  GMutex lock; /* guards the rest */
  SinoDb db;
  SinoArchiveCounts counts;
};

typedef struct {
  SinoArchive *archive;
  SinoDb *db;
  SinoArchiveCounts counts;
  GPtrArray *notes; /* which wait for the commit */
} Transaction;

const char *sino_message_source(JsonObject *message, uint64_t *seq) {
  const char *source = message ? sino_json_get_text(message, "source") : "";
  if (!g_uuid_string_is_valid(source) ||
      sino_json_get_number(message, "schema") != SINO_WIRE_SCHEMA ||
      !json_object_has_member(message, "seq"))
    return NULL;
  double number = sino_json_get_number(message, "seq");
  bool is_count = number >= 1 && number <= 0x1p53 && number == floor(number);
  *seq = is_count ? (uint64_t)number : 0;
  return is_count || json_object_get_null_member(message, "seq") ? source : NULL;
}

static int wait_while_busy(void *data, int tries) {
  SinoArchive *archive = data;
  if (tries == BUSY_TRIES_UNNOTED)
    archive->note("warning: %s: waiting for another program to finish writing.", archive->path);
  g_usleep(BUSY_US);
  return !g_cancellable_is_cancelled(archive->cancel);
}

/* The folder itself is what a run locks, and a run may share it. */
static bool lock_folder(SinoArchive *archive, const char *folder, SinoError *error) {
  if (g_mkdir_with_parents(folder, 0777) != 0)
    return errno == ENOTDIR ? SINO_REFUSE(error, "--out %s is not a folder.", folder)
                            : sino_cannot_write(folder, error);
  g_autofree char *path = g_build_filename(folder, ".archive.lock", NULL);
  archive->lock_fd = open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0666);
  if (archive->lock_fd < 0)
    return sino_cannot_write(folder, error);
  return flock(archive->lock_fd, LOCK_EX | LOCK_NB) == 0 || errno != EWOULDBLOCK ||
         SINO_REFUSE(error, "%s: another archiver is writing there. Choose another --out.", folder);
}

static bool open_file(SinoArchive *archive, SinoError *error) {
  SinoDb *db = &archive->db;
  *db = sino_archive_file_open(archive->path, wait_while_busy, archive, &archive->name);
  return sino_db_is_sound(db) || sino_db_close(db, error);
}

SinoArchive *sino_archive_open(const char *folder, GCancellable *cancel, SinoNote note,
                               SinoError *error) {
  g_autoptr(SinoArchive) archive = g_new(SinoArchive, 1);
  *archive = (SinoArchive){.path = g_build_filename(folder, SINO_ARCHIVE_NAME, NULL),
                           .lock_fd = -1,
                           .cancel = cancel,
                           .note = note,
                           .least_beams = SINO_USUAL_BEAMS};
  g_mutex_init(&archive->lock);
  return lock_folder(archive, folder, error) && open_file(archive, error)
             ? g_steal_pointer(&archive)
             : NULL;
}

void sino_archive_close(SinoArchive *archive) {
  sino_db_close(&archive->db, NULL);
  if (archive->lock_fd >= 0)
    close(archive->lock_fd);
  g_mutex_clear(&archive->lock);
  g_free(archive->path);
  g_free(archive->name);
  g_free(archive);
}

void sino_archive_set_beams(SinoArchive *archive, int beams) {
  archive->least_beams = beams;
}

const char *sino_archive_name(const SinoArchive *archive) {
  return archive->name;
}

SinoArchiveCounts sino_archive_counts(SinoArchive *archive) {
  SINO_LOCKED(&archive->lock);
  return archive->counts;
}

static Transaction begin(SinoArchive *archive) {
  sino_db_run(&archive->db, "BEGIN IMMEDIATE");
  return (Transaction){archive, &archive->db, archive->counts,
                       g_ptr_array_new_with_free_func(g_free)};
}

static bool commit(Transaction *change, SinoError *error) {
  g_autoptr(GPtrArray) notes = change->notes;
  sino_db_run(change->db, "COMMIT");
  if (!sino_db_is_sound(change->db))
    return SINO_FAIL(error,
                     "%s What was archived is safe. Mend that and start again, and the rest is "
                     "fetched from the journals.",
                     change->db->failure.message);
  change->archive->counts = change->counts;
  for (guint i = 0; i < notes->len; i++)
    change->archive->note("%s", (const char *)notes->pdata[i]);
  return true;
}

/* `first` and `last` are ?3 and ?4, where the query has them. */
static SinoStatement *prepare(SinoDb *db, const char *query, const SinoProgress *of, uint64_t first,
                              uint64_t last) {
  SinoStatement *statement = sino_db_prepare(db, query, of->source);
  sqlite3_bind_text(statement, TOPIC, sino_topic_name(of->topic), -1, SQLITE_STATIC);
  sqlite3_bind_int64(statement, SEQ, (int64_t)first);
  sqlite3_bind_int64(statement, SEQ + 1, (int64_t)last);
  return statement;
}

static uint64_t count_at(SinoStatement *row, int column) {
  return (uint64_t)sqlite3_column_int64(row, column);
}

static uint64_t cursor_of(SinoDb *db, const SinoProgress *of) {
  g_autoptr(SinoStatement) row =
      prepare(db, "SELECT seq FROM cursors WHERE source = ?1 AND topic = ?2", of, 0, 0);
  return sino_db_step(db, row) ? count_at(row, 0) : 0;
}

/* `why` is for the user, who is not told if it is NULL. */
static void add_gaps(Transaction *change, const SinoProgress *of, uint64_t first, uint64_t last,
                     const char *why) {
  g_autoptr(SinoStatement) gap = prepare(change->db, GAPS[of->topic], of, first, last);
  while (sino_db_step(change->db, gap)) {
    if (!why)
      continue;
    change->counts.missing += count_at(gap, 1) - count_at(gap, 0) + 1;
    g_ptr_array_add(change->notes,
                    g_strdup_printf("warning: %s: %ss %" G_GUINT64_FORMAT " to %" G_GUINT64_FORMAT
                                    " of source %s are missing: %s.",
                                    of->origin, sino_topic_name(of->topic), count_at(gap, 0),
                                    count_at(gap, 1), of->source, why));
  }
}

/* Records from `first` to `last` have come late, so the gaps around them shrink, split or go. */
static void fill_gaps(Transaction *change, const SinoProgress *of, uint64_t first, uint64_t last) {
  g_autoptr(SinoStatement) gap =
      prepare(change->db,
              "DELETE FROM gaps WHERE source = ?1 AND topic = ?2 AND last_seq >= ?3"
              " AND first_seq <= ?4 RETURNING first_seq, last_seq",
              of, first, last);
  while (sino_db_step(change->db, gap)) {
    first = MIN(first, count_at(gap, 0));
    last = MAX(last, count_at(gap, 1));
  }
  add_gaps(change, of, first, last, NULL);
}

static void advance(Transaction *change, const SinoProgress *to, const char *why) {
  uint64_t cursor = cursor_of(change->db, to);
  if (to->through > cursor)
    add_gaps(change, to, cursor + 1, to->through, why);
  g_autoptr(SinoStatement) row =
      prepare(change->db,
              "INSERT INTO cursors VALUES (?1, ?2, ?3, max(?3, ?4), ?5) ON CONFLICT DO UPDATE SET"
              " seq = max(seq, ?3), newest = max(newest, ?3, ?4), origin = ?5",
              to, to->through, to->newest);
  sqlite3_bind_text(row, SEQ + 2, to->origin, -1, SQLITE_STATIC);
  sino_db_step(change->db, row);
}

static void bind_members(SinoStatement *row, JsonObject *message) {
  for (int i = SEQ; i <= sqlite3_bind_parameter_count(row); i++) {
    const char *name = sqlite3_bind_parameter_name(row, i);
    if (!name || *name != ':')
      continue;
    JsonNode *node = json_object_get_member(message, name + 1);
    if (node && json_node_get_value_type(node) == G_TYPE_STRING)
      sqlite3_bind_text(row, i, json_node_get_string(node), -1, SQLITE_STATIC);
    else /* NaN is stored as null */
      sqlite3_bind_double(row, i, sino_json_get_number(message, name + 1));
  }
}

/* Returns whether the record is new. */
static bool insert(SinoDb *db, SinoStatement *row, SinoTopic topic, const SinoRecord *record,
                   JsonObject *message) {
  g_autofree char *digest =
      record->seq ? NULL : g_compute_checksum_for_string(G_CHECKSUM_SHA256, record->json, -1);
  if (record->seq)
    sqlite3_bind_int64(row, SEQ, (int64_t)record->seq);
  else
    sqlite3_bind_null(row, SEQ);
  sqlite3_bind_text(row, JSON, record->json, -1, SQLITE_STATIC);
  sqlite3_bind_text(row, DIGEST, digest, -1, SQLITE_STATIC);
  if (topic == SINO_TOPIC_DETECTION) {
    sino_db_bind_bytes(row, PAR, record->par);
    sino_db_bind_bytes(row, PICTURE, record->picture);
  }
  bind_members(row, message);
  sino_db_step(db, row);
  sqlite3_reset(row);
  return sqlite3_changes(db->sql) > 0;
}

static void compare_beams(Transaction *change, JsonObject *detection) {
  int beams = 0;
  if (!isnan(sino_json_get_number(detection, "window_start_mjd")) &&
      sino_archive_compare_beams(change->db, change->archive->least_beams, &beams) > 1)
    g_ptr_array_add(change->notes,
                    g_strdup_printf("warning: the signal at %.4f Hz is in %d beams at once, and is "
                                    "flagged as interference.",
                                    sino_json_get_number(detection, "f0_hz"), beams));
}

bool sino_archive_add(SinoArchive *archive, const SinoProgress *progress, const GArray *records,
                      uint64_t *malformed, SinoError *error) {
  SINO_LOCKED(&archive->lock);
  Transaction change = begin(archive);
  g_autoptr(SinoStatement) row = prepare(change.db, INSERT[progress->topic], progress, 0, 0);
  uint64_t cursor = cursor_of(change.db, progress), first_late = UINT64_MAX, last_late = 0;
  for (guint i = 0; i < records->len && sino_db_is_sound(change.db); i++) {
    const SinoRecord *record = &g_array_index(records, SinoRecord, i);
    g_autoptr(JsonObject) message = sino_json_parse(record->json, strlen(record->json));
    uint64_t seq = 0;
    bool is_sound =
        !g_strcmp0(sino_message_source(message, &seq), progress->source) && seq == record->seq;
    *malformed += !is_sound;
    if (!is_sound || !insert(change.db, row, progress->topic, record, message))
      continue;
    change.counts.added[progress->topic]++;
    if (progress->topic == SINO_TOPIC_DETECTION)
      compare_beams(&change, message);
    if (seq && seq <= cursor) {
      first_late = MIN(first_late, seq);
      last_late = MAX(last_late, seq);
    }
  }
  if (last_late)
    fill_gaps(&change, progress, first_late, last_late);
  advance(&change, progress, "no journal there holds them");
  return commit(&change, error);
}

bool sino_archive_replace(SinoArchive *archive, const char *origin, const char *source,
                          SinoError *error) {
  SINO_LOCKED(&archive->lock);
  Transaction change = begin(archive);
  for (SinoTopic topic = 0; topic < SINO_JOURNALLED_TOPICS; topic++) {
    g_autoptr(SinoStatement) row = prepare(change.db,
                                           "SELECT source, newest FROM cursors WHERE source != ?1"
                                           " AND topic = ?2 AND origin = ?3 AND seq < newest",
                                           &(SinoProgress){.source = source, .topic = topic}, 0, 0);
    sqlite3_bind_text(row, SEQ, origin, -1, SQLITE_STATIC);
    while (sino_db_step(change.db, row)) {
      g_autofree char *earlier = g_strdup((const char *)sqlite3_column_text(row, 0));
      advance(&change, &(SinoProgress){origin, earlier, topic, count_at(row, 1), 0},
              "another journal has taken its place. Archive the old one's file to get them");
    }
  }
  return commit(&change, error);
}

uint64_t sino_archive_resume(SinoArchive *archive, const char *source, SinoTopic topic,
                             uint64_t oldest) {
  SINO_LOCKED(&archive->lock);
  SinoProgress of = {.source = source, .topic = topic};
  g_autoptr(SinoStatement) gap = prepare(&archive->db,
                                         "SELECT first_seq FROM gaps WHERE source = ?1 AND"
                                         " topic = ?2 AND last_seq >= ?3 ORDER BY first_seq",
                                         &of, oldest, 0);
  return sino_db_step(&archive->db, gap) ? count_at(gap, 0) - 1 : cursor_of(&archive->db, &of);
}
