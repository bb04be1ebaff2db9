/* How a job is doing, as the `status` topic tells it. */
#pragma once

#include "job/job.h"

typedef enum { SINO_STATE_WAITING, SINO_STATE_OBSERVING, SINO_STATE_FINISHED } SinoJobState;

/* What rates are measured from. It starts as zeros. */
typedef struct {
  gint64 at_us;
  guint observation; /* the hash of its id */
  uint64_t read, out;
} SinoStatusMark;

/* Gives the rates since `mark`, and moves that to now. `job` may be NULL, or not have begun. The
 * caller releases the result. */
JsonObject *sino_status_new(SinoJob *job, SinoJobState state, SinoStatusMark *mark);
