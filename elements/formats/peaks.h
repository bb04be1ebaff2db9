/* The Hough transform's peaks in one window of one shard, as a merge takes them.
 *
 * The first line gives the version, and describes the search. Then each peak has a line: F0 in Hz,
 * PB in s, A1 in light seconds, TASC in s, the DM's index in the whole plan, rows, harmonics, the
 * excess power, and the logarithm of how many as strong noise gives. */
#pragma once

#include "job/job.h"
#include "pulsar/refine.h"

#define SINO_PEAKS_FOLDER "peaks"

/* Within a results folder, for the job's current observation. The caller frees it. */
static inline char *sino_peaks_name(SinoJob *job, uint64_t first, size_t samples) {
  return g_strdup_printf(SINO_PEAKS_FOLDER "/%" G_GUINT64_FORMAT "-%" G_GUINT64_FORMAT "-%zu.txt",
                         sino_job_add_total(job, SINO_TOTAL_OBSERVATIONS, 0), first, samples);
}

/* `digest` is sino_job_digest(), and `candidates` holds SinoCandidate. */
GBytes *sino_peaks_text(const SinoObservation *observation, uint64_t digest,
                        const GArray *candidates);

/* Appends to `candidates`. It refuses the peaks of another search or input. */
bool sino_peaks_parse(const char *name, char *text, const SinoObservation *observation,
                      uint64_t digest, GArray *candidates, SinoError *error);
