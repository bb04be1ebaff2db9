/* Runs a rung's passes over its spectrum, by either statistic, and makes candidates of the peaks.
 */
#pragma once

#include "pulsar/refine.h"

SINO_BEGIN_DECLS

typedef struct SinoPasses SinoPasses;

/* `ladder` must outlive the plan. */
SinoPasses *sino_passes_create(SinoQueue *queue, const SinoLadder *ladder, SinoSpins spins,
                               SinoError *error);
void sino_passes_destroy(SinoPasses *passes);

/* Finds the tracks that are significant or worth a climb in `power`, which is the spectrum of one
 * DM and rung in device memory. The candidates are valid until the next call. It waits for the
 * queue. */
bool sino_passes_run(SinoPasses *passes, size_t rung, size_t dm_index, const SinoHalf *power,
                     const SinoCandidate **candidates, size_t *count, SinoError *error);

SINO_END_DECLS
