/* The cursors of one journal on its way into an archive, from a file or from a publisher. */
#pragma once

#include "net/archive.h"
#include "net/journal.h"

enum { SINO_FEED_ROUND_US = 1000000 }; /* between pulls, when nothing is heard */

typedef struct {
  uint64_t position, newest;
  uint64_t goal; /* the journal's newest, when it first answered */
  bool has_goal;
  bool is_confirmed; /* the journal has been told that the goal is held */
  gint64 due_us;     /* of the next pull; 0 unless the last brought nothing */
} SinoFeedTopic;

typedef struct {
  char *origin; /* the address or the file */
  bool is_live;
  GCancellable *cancel; /* a failure of the archive sets it, to stop every feed */
  SinoNote note;
  SinoArchive *archive;
  char source[SINO_SOURCE_CHARS + 1]; /* empty until it is known */
  SinoFeedTopic topics[SINO_JOURNALLED_TOPICS];
  uint64_t malformed;
  bool is_rewound;
  SinoError failure;
} SinoFeed;

/* The full path of a journal, given it or its folder, for the caller to free. */
char *sino_feed_find_journal(const char *path, SinoError *error);
void sino_feed_read_file(SinoFeed *feed);

bool sino_feed_is_running(const SinoFeed *feed);
/* Turns to another source, where the archive left it. */
void sino_feed_adopt(SinoFeed *feed, const char *source);

/* What to ask the journal for next, and what to do with its answer. */
SinoCursor sino_feed_cursor(const SinoFeed *feed, SinoTopic topic);
void sino_feed_take(SinoFeed *feed, const SinoCursor *asked, const SinoBatch *batch);

/* Nothing more will come up to the seq `through`. */
void sino_feed_store(SinoFeed *feed, SinoTopic topic, const GArray *records, uint64_t through);
void sino_feed_count_malformed(SinoFeed *feed, uint64_t count);
