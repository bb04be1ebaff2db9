/* The archive: the records of many journals, each held once, in SQLite. docs/archive.md has the
 * tables. Every seq up to a source's cursor is either held or in a gap. */
#pragma once

#include "net/wire.h"

#include <gio/gio.h>

#define SINO_ARCHIVE_NAME "archive.sqlite"

/* Tells the user something. Any thread may call it. */
typedef void (*SinoNote)(const char *format, ...) G_GNUC_PRINTF(1, 2);

/* The writer. Any thread may call. */
typedef struct SinoArchive SinoArchive;

/* Makes the folder, and locks it against other archivers. While another program writes to the
 * database, calls wait for it, until `cancel`. */
SinoArchive *sino_archive_open(const char *folder, GCancellable *cancel, SinoNote note,
                               SinoError *error);
void sino_archive_close(SinoArchive *archive);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoArchive, sino_archive_close)

/* What this archive calls itself to publishers. It lasts as long as the file. */
const char *sino_archive_name(const SinoArchive *archive);

/* Where a source has got to in one topic. */
typedef struct {
  const char *origin; /* the address or the file that it comes from */
  const char *source;
  SinoTopic topic;
  uint64_t through; /* nothing more will come up to this seq */
  uint64_t newest;  /* that is known to exist */
} SinoProgress;

/* Syncs the records, the cursor and any gap in one transaction, and notes the gaps. Records that
 * are held already are skipped. So are those that do not bear this source and their own seq, which
 * are added to `*malformed`. After a failure, every call fails. */
bool sino_archive_add(SinoArchive *archive, const SinoProgress *progress, const GArray *records,
                      uint64_t *malformed, SinoError *error);

/* Another journal has taken the origin of earlier ones, so what they still owed becomes gaps. */
bool sino_archive_replace(SinoArchive *archive, const char *origin, const char *source,
                          SinoError *error);

/* The seq to read on from: the cursor, or the start of a gap that a journal which holds `oldest`
 * and onwards can fill. */
uint64_t sino_archive_resume(SinoArchive *archive, const char *source, SinoTopic topic,
                             uint64_t oldest);

typedef struct {
  uint64_t added[SINO_JOURNALLED_TOPICS], missing;
} SinoArchiveCounts;

/* Since it was opened. */
SinoArchiveCounts sino_archive_counts(SinoArchive *archive);

/* Reads the stamp of a message. `*seq` is 0 for null. NULL unless it is of this wire format. */
const char *sino_message_source(JsonObject *message, uint64_t *seq);

#define SINO_USUAL_BEAMS 4

/* How many beams must see a signal at once, for it to be flagged. It comes before any record. */
void sino_archive_set_beams(SinoArchive *archive, int beams);
