/* Options, set from text against a table. One table serves flags, config keys and properties. */
#pragma once

#include "device/error.h"

#include <glib.h>

typedef enum {
  SINO_OPTION_FLAG,
  SINO_OPTION_TEXT,
  SINO_OPTION_CHOICE, /* one of the words in the hint, which | divides; its value is the index */
  SINO_OPTION_INTEGER,
  SINO_OPTION_NUMBER,
  SINO_OPTION_AUTO_NUMBER, /* a number, or "auto", which is NaN */
  SINO_OPTION_DURATION,
  SINO_OPTION_BYTES,
  SINO_OPTION_ANGLE,      /* degrees, or D:M:S */
  SINO_OPTION_HOUR_ANGLE, /* degrees, or H:M:S */
  SINO_OPTION_RANGE,      /* LOW:HIGH, or one number for both */
  SINO_OPTION_DURATION_RANGE,
} SinoOptionType;

typedef struct {
  const char *name;
  unsigned owners; /* the parts of the program that take it, as bits */
  SinoOptionType type;
  const char *hint;     /* stands for the value in help */
  const char *fallback; /* the default, or NULL */
  double least, most;
  const char *help;
} SinoOptionSpec;

typedef struct {
  bool given;
  char *text;         /* the default's unless given; NULL if there is neither */
  double value, high; /* a range is from `value` to `high` */
} SinoOptionValue;

typedef struct {
  const SinoOptionSpec *specs;
  size_t count;
  SinoOptionValue at[]; /* in the table's order */
} SinoOptions;

SinoOptions *sino_options_new(const SinoOptionSpec *specs, size_t count);
void sino_options_free(SinoOptions *options);
G_DEFINE_AUTOPTR_CLEANUP_FUNC(SinoOptions, sino_options_free)

/* The index of the option that has this name and one of these owners, or -1. */
int sino_options_find(const SinoOptions *options, unsigned owners, const char *name);

/* A bad value changes nothing. The error starts with the option's name. NULL restores the default.
 */
bool sino_options_set(SinoOptions *options, size_t index, const char *text, SinoError *error);

/* Copies the given options of `from`, which has the same table. */
void sino_options_merge(SinoOptions *options, const SinoOptions *from);

static inline double sino_option_or(const SinoOptions *options, size_t index, double otherwise) {
  return options->at[index].given ? options->at[index].value : otherwise;
}
