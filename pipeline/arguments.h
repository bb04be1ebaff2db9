/* Command lines, read against a table of options. */
#pragma once

#include "job/options.h"

typedef struct {
  const char *command; /* as typed after "sinoflow" */
  const char *operand; /* the name of its one operand, or NULL if it takes none */
  const char *summary;
  unsigned owners; /* of the options that it takes */
  bool operand_optional;
  bool operand_is_list;  /* it takes several, which come back as the input setting lists them */
  bool operand_is_words; /* it takes several, which come back with spaces between */
} SinoUsage;

/* Sets `options` from argv[1] on. `*operand` is NULL if there was none, and else the caller frees
 * it. --help prints the options, and exits. */
bool sino_parse_arguments(char **argv, const SinoUsage *usage, SinoOptions *options, char **operand,
                          SinoError *error);
/* The same, but it gives all the operands as they were typed, however many there are. */
bool sino_parse_options(char **argv, const SinoUsage *usage, SinoOptions *options, GStrv *operands,
                        SinoError *error);
