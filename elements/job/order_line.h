/* Reads a line of `sinoflow control`, and checks all that needs no running job. */
#pragma once

#include "job/settings.h"

#define SINO_ORDERS "start [NAME], stop, flats N, darks N, set KEY=VALUE and status"

enum { SINO_ORDER_NAME_BYTES = 128, SINO_MOST_MARKS = 1000000 };

typedef enum {
  SINO_ORDER_START,
  SINO_ORDER_STOP,
  SINO_ORDER_FLATS,
  SINO_ORDER_DARKS,
  SINO_ORDER_SET,
  SINO_ORDER_STATUS,
  SINO_ORDER_VERBS
} SinoOrderVerb;

typedef struct {
  SinoOrderVerb verb;
  const char *word;
  const char *name; /* of a start, or "". It lies within the line */
  uint64_t count;   /* of flats or darks */
  SinoSetting setting;
  double value;
} SinoOrderLine;

/* It changes `line`. */
bool sino_order_parse(char *line, SinoJobKind kind, SinoOrderLine *order, SinoError *error);

/* Whether `set` may change it in such a job. */
bool sino_setting_is_live(const SinoOptionSpec *spec, SinoJobKind kind);
