/* What a run's results files keep of the detections and observations that have ended. */
#pragma once

#include "job/json.h"

#include <stdbool.h>

/* A page of the ledger is full at either. */
enum { SINO_PAGE_OBSERVATIONS = 100, SINO_PAGE_DETECTIONS = 1000 };

typedef struct SinoLedger SinoLedger;

SinoLedger *sino_ledger_new(void);
void sino_ledger_free(SinoLedger *ledger);

/* Each takes the current observation's latest JSON lines. A detection that has left them and was
 * not retracted is one that its tracker forgot, so it has ended, and is kept. */
void sino_ledger_set_detections(SinoLedger *ledger, const char *lines, size_t length);
void sino_ledger_set_candidates(SinoLedger *ledger, GBytes *lines);
void sino_ledger_retract(SinoLedger *ledger, const char *id);

/* Keeps the current observation's lines for good, and adds `observations` to its summary. It may be
 * called again with a newer summary. */
void sino_ledger_end_observation(SinoLedger *ledger, JsonObject *summary);

/* JSON lines, which the caller owns, of all observations or only of what has ended. Detections are
 * the most significant first. Candidates are by observation, and NULL if none were ever set. */
GBytes *sino_ledger_detections(const SinoLedger *ledger, bool only_ended);
GBytes *sino_ledger_candidates(const SinoLedger *ledger, bool only_ended);
GBytes *sino_ledger_observations(const SinoLedger *ledger);

/* How many pages could be filled with what has ended, and forgetting it. */
unsigned sino_ledger_full_pages(const SinoLedger *ledger);
void sino_ledger_forget_ended(SinoLedger *ledger);
