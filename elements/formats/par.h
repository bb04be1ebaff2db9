/* Writes a detection as an ephemeris for TEMPO, TEMPO2, PINT and PRESTO. */
#pragma once

#include "job/json.h"

/* `record` is a line of detections.jsonl. An orbit is written as ELL1. The text is ASCII. */
GBytes *sino_par_of(JsonObject *record);
