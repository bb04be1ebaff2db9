/* Turns a catalogue's values, in whatever layout they were found, into known pulsars. */
#pragma once

#include "device/error.h"
#include "job/known.h"

/* The keys of a .par file, in its units. The names come first. */
typedef enum {
  SINO_KEY_PSR,
  SINO_KEY_PSRJ,
  SINO_KEY_PSRB,
  SINO_KEY_F0,
  SINO_KEY_P0,
  SINO_KEY_F1,
  SINO_KEY_P1,
  SINO_KEY_PEPOCH,
  SINO_KEY_DM,
  SINO_KEY_RAJ,
  SINO_KEY_DECJ,
  SINO_KEY_PB,
  SINO_KEY_FB0,
  SINO_KEY_A1,
  SINO_KEY_ECC,
  SINO_KEYS
} SinoKey;

/* One pulsar's values as they were given. */
typedef struct {
  size_t first_line;      /* 0 while it is empty */
  size_t impossible_line; /* 0 unless a value is well formed, but no pulsar's */
  SinoKey impossible;
  bool is_given[SINO_KEYS], has[SINO_KEYS]; /* a * is given, but is no value */
  char name[64];
  double values[SINO_KEYS], rounding;
} SinoEntry;

typedef struct {
  const char *path;
  size_t line; /* being read, from 1 */
  GArray *pulsars;
  SinoEntry entry;
  size_t skipped, skipped_line; /* how many, and where the first is */
  char skipped_why[128];
  SinoError *error;
} SinoEntries;

/* Returns SINO_KEYS for any other word, and for NULL. */
SinoKey sino_key_of(const char *word);

/* Whether `word` stands for no value, as * does. */
bool sino_is_missing(const char *word);

/* Whether `word` is a number as catalogues write them, such as 1.5D-3 or 6.107(2). */
bool sino_is_figure(const char *word);

/* Whether `key` cannot belong to the present entry. */
bool sino_entries_begins_another(const SinoEntries *entries, SinoKey key);

/* Gives the present entry `word` times `scale`. Refuses a word that is malformed or NULL. */
bool sino_entries_store(SinoEntries *entries, SinoKey key, const char *word, double scale);

/* Adds the present entry to the pulsars, or counts it as skipped, and begins the next. */
void sino_entries_finish(SinoEntries *entries);
