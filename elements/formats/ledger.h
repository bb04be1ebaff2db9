/* What a run's results files keep of the observations that have ended. */
#pragma once

#include "job/json.h"

typedef struct SinoLedger SinoLedger;

SinoLedger *sino_ledger_new(void);
void sino_ledger_free(SinoLedger *ledger);

/* Each takes the current observation's latest JSON lines, and returns those of all observations,
 * which the caller owns. Detections are the most significant first, and candidates are by
 * observation. */
GBytes *sino_ledger_detections(SinoLedger *ledger, const char *lines, size_t length);
GBytes *sino_ledger_candidates(SinoLedger *ledger, GBytes *lines);

/* Keeps the current observation's lines for good, and adds `observations` to its summary. */
void sino_ledger_end_observation(SinoLedger *ledger, JsonObject *summary);
