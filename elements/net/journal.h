/* The journal: what was published as `detection` and `observation`, in SQLite. */
#pragma once

#include "net/wire.h"

#define SINO_JOURNAL_NAME "journal.sqlite"

enum { SINO_SOURCE_CHARS = 36 };

/* The oldest records go once either is passed. */
typedef struct {
  double seconds, bytes;
} SinoRetention;

typedef struct {
  char source[SINO_SOURCE_CHARS + 1];
  uint64_t last_seq[SINO_JOURNALLED_TOPICS];
} SinoJournalState;

/* Of a new source. */
SinoJournalState sino_journal_state_new(void);

/* The writer. Use it from one thread at a time. */
typedef struct SinoJournal SinoJournal;

/* Changes nothing on disk: the first append makes the file and its folder. It refuses a file that
 * is not a journal, or is of a newer version. */
SinoJournal *sino_journal_new(const char *path, SinoRetention retention, SinoError *error);
void sino_journal_free(SinoJournal *journal);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoJournal, sino_journal_free)

/* Until there is a file, `source` is the one that it will get. */
const SinoJournalState *sino_journal_state(const SinoJournal *journal);

/* Numbers and stamps the records, and syncs them in one transaction. If it fails they are stamped
 * with no seq, and a later call tries afresh. */
bool sino_journal_append(SinoJournal *journal, SinoTopic topic, GArray *records, SinoError *error);
/* Applies the retention, as every append does. It leaves a journal alone until its first append. */
void sino_journal_expire(SinoJournal *journal);

enum { SINO_BATCH_RECORDS = 1000, SINO_BATCH_BYTES = 4 << 20 };

typedef struct {
  SinoTopic topic;
  const char *source; /* NULL for whichever the journal has */
  uint64_t after;
  guint limit; /* of records; 0 for as many as a batch holds */
} SinoCursor;

typedef struct {
  char source[SINO_SOURCE_CHARS + 1]; /* if it is not the cursor's, there are no records */
  /* The journal holds `oldest` to `newest`, with no gap. When it holds none, `oldest` is `newest`
   * plus 1. Any between the cursor and `oldest` have expired. */
  uint64_t oldest, newest;
  GArray *records; /* in order, from the first that is held after the cursor */
} SinoBatch;

SinoBatch *sino_batch_new(const char *source);
void sino_batch_free(SinoBatch *batch);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoBatch, sino_batch_free)

/* Opens the file read-only, for this one batch. Any thread or process may, while it is written.
 * The error is SINO_ERROR_INPUT if waiting cannot help. */
SinoBatch *sino_journal_read(const char *path, const SinoCursor *cursor, SinoError *error);
