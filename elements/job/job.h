/* What the elements of one graph share: its settings, its device, and what it has counted. */
#pragma once

#include "job/plan.h"
#include "pulsar/excise.h"

/* One pointing or one scan. It never changes, and is counted by references. */
typedef struct {
  char *id;
  SinoStream stream;
  SinoPlan plan;
} SinoObservation;

SinoObservation *sino_observation_ref(SinoObservation *observation);
void sino_observation_unref(SinoObservation *observation);

typedef enum {
  SINO_COUNTED_READ,    /* spectra or views */
  SINO_COUNTED_OUT,     /* that reached the window */
  SINO_COUNTED_LOST,    /* in gaps, or promised by the header and never read */
  SINO_COUNTED_MASKED,  /* samples */
  SINO_COUNTED_CLAMPED, /* pixels */
  SINO_COUNTED_WINDOWS,
  SINO_COUNTED_DETECTIONS, /* that stand */
  SINO_COUNTED_CLIMBS,
  SINO_COUNTED_REPAIRED, /* pixels that were filled in */
  SINO_COUNTED_ZINGERS,
  SINO_COUNTED_SHED,      /* spectra or frames, for overload. They count as lost too */
  SINO_COUNTED_MALFORMED, /* messages, as are the next three */
  SINO_COUNTED_DUPLICATED,
  SINO_COUNTED_REORDERED,
  SINO_COUNTED_LATE,      /* too late to be put in order */
  SINO_COUNTED_DOWNLOADS, /* buffers that were written on the device and read on the host */
  SINO_COUNTED_PROGRESS,  /* SINO_WINDOW_PROGRESS for each window, in parts as its work is done */
  SINO_COUNTER_COUNT
} SinoCounter;

/* Counts of the whole run. */
typedef enum {
  SINO_TOTAL_OBSERVATIONS,
  SINO_TOTAL_WARNINGS,
  SINO_TOTAL_WRITES_FAILED,
  SINO_TOTAL_PROGRAMS_SUCCEEDED, /* each new detection adds to one of these four */
  SINO_TOTAL_PROGRAMS_FAILED,
  SINO_TOTAL_PROGRAMS_TIMED_OUT,
  SINO_TOTAL_PROGRAMS_SKIPPED,
  SINO_TOTAL_COUNT
} SinoTotal;

enum { SINO_WINDOW_PROGRESS = 1 << 30 };

/* Counted by references. Once it has begun, any thread may use it. */
typedef struct SinoJob SinoJob;

SinoJob *sino_job_new(void);
SinoJob *sino_job_ref(SinoJob *job);
void sino_job_unref(SinoJob *job);

/* Known once its source has joined. */
SinoJobKind sino_job_kind(const SinoJob *job);

/* These may change only before the first observation. */
SinoOptions *sino_job_settings(SinoJob *job);

/* The newest value of an option that is marked SINO_IS_LIVE. Any thread may change it. */
double sino_job_live(SinoJob *job, SinoSetting setting);
void sino_job_set_live(SinoJob *job, SinoSetting setting, double value);

/* Adds the options of an element. Sinks use their own, but there is one plan for the rest: two
 * elements of one kind must agree, or the job will refuse to begin. */
void sino_job_join(SinoJob *job, const char *element, unsigned owner, const SinoOptions *options);

/* What the job's elements share under `key`. The first to ask makes it, and it is freed with the
 * job. `make` must not use the job, and what it makes must guard itself. */
void *sino_job_share(SinoJob *job, const char *key, void *(*make)(void),
                     GDestroyNotify free_shared);

/* Opens the device if need be, and plans an observation. The caller owns the reference. */
SinoObservation *sino_job_plan(SinoJob *job, const SinoStream *stream, GPtrArray *warnings,
                               SinoError *error);
/* Makes it the job's observation, and starts its counters from 0. All work on the one before must
 * have ended. */
void sino_job_enter(SinoJob *job, SinoObservation *observation);
/* Both of those. */
SinoObservation *sino_job_begin(SinoJob *job, const SinoStream *stream, GPtrArray *warnings,
                                SinoError *error);

/* A live source says when its observation's data have ended, and it waits for the next. */
void sino_job_pause(SinoJob *job);
bool sino_job_is_observing(SinoJob *job);

/* Both are NULL until the job has begun. The caller owns the observation's reference. */
SinoDevice *sino_job_device(SinoJob *job);
SinoObservation *sino_job_observation(SinoJob *job);

/* Counters are of the current observation, except for downloads, which are of the whole job. */
void sino_job_add(SinoJob *job, SinoCounter counter, int64_t change);
uint64_t sino_job_counted(SinoJob *job, SinoCounter counter);
void sino_job_describe_counts(SinoJob *job, SinoJobKind kind, JsonObject *object);
/* Adds counts that were described so. */
void sino_job_add_counts(SinoJob *job, SinoJobKind kind, JsonObject *counts);
/* Returns the new total. */
uint64_t sino_job_add_total(SinoJob *job, SinoTotal total, uint64_t more);
void sino_job_describe_totals(SinoJob *job, JsonObject *object);
/* Each count but that of detections, over the whole run. */
void sino_job_describe_sums(SinoJob *job, SinoJobKind kind, JsonObject *totals);
/* What was lost, shed or malformed in the whole run, under the names that the counts have. */
void sino_job_describe_losses(SinoJob *job, SinoJobKind kind, JsonObject *totals);
/* How long the newest message of a live stream waited before it was read. */
void sino_job_set_lag(SinoJob *job, double seconds);
double sino_job_lag(SinoJob *job);
void sino_job_add_time(SinoJob *job, const char *element, double seconds);
/* The first and the newest are kept. */
void sino_job_add_warning(SinoJob *job, const char *warning);
/* Records how something was done, such as which kernel ran. */
void sino_job_note(SinoJob *job, const char *name, const char *text);
/* Records a result of the observation, such as the centre, for the top of its summary. */
void sino_job_measure(SinoJob *job, const char *name, double value);
void sino_job_report(SinoJob *job, const char *name, const char *text);
/* What sinoclean has taken out of the observation so far, for sinorefine to judge signals by. */
typedef struct {
  SinoZeroDm zero_dm;
  SinoBirdies birdies;
} SinoCleaned;

void sino_job_set_cleaned(SinoJob *job, const SinoCleaned *cleaned);
SinoCleaned sino_job_cleaned(SinoJob *job);

/* Of the observation's data, as far as its source has read. A shard and its merge must agree. */
void sino_job_set_digest(SinoJob *job, uint64_t digest);
uint64_t sino_job_digest(SinoJob *job);

/* Keeps the first failure. */
void sino_job_fail(SinoJob *job, const SinoError *error);
bool sino_job_has_failed(SinoJob *job);
SinoError sino_job_failure(SinoJob *job);

/* Asks long work to end soon, with what it has. */
void sino_job_interrupt(SinoJob *job);
bool sino_job_is_interrupted(SinoJob *job);

/* Everything above, as summary.json has it. The job must have begun. */
JsonObject *sino_job_summary(SinoJob *job);
