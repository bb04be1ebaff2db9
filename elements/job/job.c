#include "job/job.h"
#include "job/digest.h"
#include "job/locked.h"

#include <stdatomic.h>

enum { SUMMARY_VERSION = 1, MAX_WARNINGS = 100 };

struct SinoJob {
  SinoOptions *settings;
  atomic_uint owners; /* that have joined */
  SinoDevice *device;
  gint64 started_us;
  atomic_int_fast64_t counters[SINO_COUNTER_COUNT];
  atomic_int_fast64_t sums[SINO_COUNTER_COUNT]; /* of the counters, over the whole run */
  atomic_uint_fast64_t totals[SINO_TOTAL_COUNT], digest;
  atomic_bool is_interrupted, is_observing;
  _Atomic double live[SINO_SETTING_COUNT], lag_s;
  GMutex lock; /* guards the rest */
  SinoObservation *observation;
  JsonObject *seconds, *notes, *measures;
  GPtrArray *warnings;
  SinoCleaned cleaned;
  SinoError failure;
  GData *shared;
};

static void clear_observation(gpointer data) {
  SinoObservation *observation = data;
  g_free(observation->id);
  if (observation->stream.kind == SINO_JOB_CT)
    g_clear_pointer(&observation->stream.ct.shots, g_array_unref);
  sino_plan_clear(&observation->plan);
}

SinoObservation *sino_observation_ref(SinoObservation *observation) {
  return g_atomic_rc_box_acquire(observation);
}

void sino_observation_unref(SinoObservation *observation) {
  g_atomic_rc_box_release_full(observation, clear_observation);
}

SinoJob *sino_job_new(void) {
  SinoJob *job = g_atomic_rc_box_new0(SinoJob);
  job->settings = sino_settings_new();
  job->started_us = g_get_monotonic_time();
  job->seconds = json_object_new();
  job->notes = json_object_new();
  job->measures = json_object_new();
  for (size_t i = 0; i < SINO_SETTING_COUNT; i++)
    job->live[i] = job->settings->at[i].value;
  job->warnings = g_ptr_array_new_with_free_func(g_free);
  g_mutex_init(&job->lock);
  return job;
}

static void clear_job(gpointer data) {
  SinoJob *job = data;
  g_datalist_clear(&job->shared);
  g_clear_pointer(&job->observation, sino_observation_unref);
  sino_options_free(job->settings);
  sino_device_close(job->device);
  json_object_unref(job->seconds);
  json_object_unref(job->notes);
  json_object_unref(job->measures);
  g_ptr_array_unref(job->warnings);
  g_mutex_clear(&job->lock);
}

SinoJob *sino_job_ref(SinoJob *job) {
  return g_atomic_rc_box_acquire(job);
}

void sino_job_unref(SinoJob *job) {
  g_atomic_rc_box_release_full(job, clear_job);
}

SinoJobKind sino_job_kind(const SinoJob *job) {
  return job->owners & (SINO_OF_RADIO_SOURCE | SINO_OF_RADIO_NET | SINO_OF_DRAW_SOURCE)
             ? SINO_JOB_PULSAR
             : SINO_JOB_CT;
}

SinoOptions *sino_job_settings(SinoJob *job) {
  return job->settings;
}

double sino_job_live(SinoJob *job, SinoSetting setting) {
  return job->live[setting];
}

void sino_job_set_live(SinoJob *job, SinoSetting setting, double value) {
  job->live[setting] = value;
}

void sino_job_join(SinoJob *job, const char *element, unsigned owner, const SinoOptions *options) {
  unsigned again = owner & job->owners & ~(unsigned)(SINO_OF_SINKS | SINO_OF_CT_FILES);
  for (size_t i = 0; i < options->count; i++)
    if ((options->specs[i].owners & again) &&
        g_strcmp0(options->at[i].text, job->settings->at[i].text) != 0)
      sino_error_set(
          &job->failure, SINO_ERROR_INPUT,
          "two %s elements differ in %s, but a source has one plan. Give each its own source.",
          element, options->specs[i].name);
  job->owners |= owner;
  sino_options_merge(job->settings, options);
  for (size_t i = 0; i < options->count; i++)
    if (options->at[i].given)
      job->live[i] = options->at[i].value;
}

void *sino_job_share(SinoJob *job, const char *key, void *(*make)(void),
                     GDestroyNotify free_shared) {
  g_mutex_lock(&job->lock);
  void *shared = g_datalist_get_data(&job->shared, key);
  if (!shared) {
    shared = make();
    g_datalist_set_data_full(&job->shared, key, shared, free_shared);
  }
  g_mutex_unlock(&job->lock);
  return shared;
}

SinoObservation *sino_job_plan(SinoJob *job, const SinoStream *stream, GPtrArray *warnings,
                               SinoError *error) {
  g_mutex_lock(&job->lock);
  bool failed = job->failure.status != SINO_OK;
  if (failed)
    *error = job->failure;
  g_mutex_unlock(&job->lock);
  if (failed)
    return NULL;
  if (!job->device)
    job->device = sino_device_open((SinoBackend)job->settings->at[SINO_SET_BACKEND].value, error);
  if (!job->device)
    return NULL;
  SinoObservation *observation = g_atomic_rc_box_new0(SinoObservation);
  observation->id = g_uuid_string_random();
  observation->stream = *stream;
  if (stream->kind == SINO_JOB_CT && stream->ct.shots)
    g_array_ref(stream->ct.shots);
  if (!sino_plan_make(&observation->plan, job->settings, stream, sino_device_info(job->device),
                      warnings, error)) {
    sino_observation_unref(observation);
    return NULL;
  }
  return observation;
}

void sino_job_enter(SinoJob *job, SinoObservation *observation) {
  g_mutex_lock(&job->lock);
  g_clear_pointer(&job->observation, sino_observation_unref);
  job->observation = sino_observation_ref(observation);
  job->totals[SINO_TOTAL_OBSERVATIONS]++;
  job->is_observing = true;
  json_object_unref(job->measures);
  job->measures = json_object_new();
  for (SinoCounter counter = 0; counter < SINO_COUNTER_COUNT; counter++)
    if (counter != SINO_COUNTED_DOWNLOADS)
      job->counters[counter] = 0;
  g_mutex_unlock(&job->lock);
}

SinoObservation *sino_job_begin(SinoJob *job, const SinoStream *stream, GPtrArray *warnings,
                                SinoError *error) {
  SinoObservation *observation = sino_job_plan(job, stream, warnings, error);
  if (observation)
    sino_job_enter(job, observation);
  return observation;
}

void sino_job_pause(SinoJob *job) {
  job->is_observing = false;
}

bool sino_job_is_observing(SinoJob *job) {
  return job->is_observing;
}

SinoDevice *sino_job_device(SinoJob *job) {
  return job->device;
}

SinoObservation *sino_job_observation(SinoJob *job) {
  g_mutex_lock(&job->lock);
  SinoObservation *observation = job->observation ? sino_observation_ref(job->observation) : NULL;
  g_mutex_unlock(&job->lock);
  return observation;
}

void sino_job_add(SinoJob *job, SinoCounter counter, int64_t change) {
  job->sums[counter] += change;
  job->counters[counter] += change;
}

uint64_t sino_job_counted(SinoJob *job, SinoCounter counter) {
  return (uint64_t)job->counters[counter];
}

uint64_t sino_job_add_total(SinoJob *job, SinoTotal total, uint64_t more) {
  return atomic_fetch_add(&job->totals[total], more) + more;
}

void sino_job_add_time(SinoJob *job, const char *element, double seconds) {
  g_mutex_lock(&job->lock);
  seconds += json_object_get_double_member_with_default(job->seconds, element, 0);
  sino_json_number(job->seconds, element, seconds);
  g_mutex_unlock(&job->lock);
}

void sino_job_add_warning(SinoJob *job, const char *warning) {
  g_mutex_lock(&job->lock);
  if (job->warnings->len == MAX_WARNINGS)
    g_ptr_array_remove_index(job->warnings, MAX_WARNINGS / 2);
  g_ptr_array_add(job->warnings, sino_printable(warning));
  job->totals[SINO_TOTAL_WARNINGS]++;
  g_mutex_unlock(&job->lock);
}

void sino_job_note(SinoJob *job, const char *name, const char *text) {
  g_mutex_lock(&job->lock);
  sino_json_text(job->notes, name, text);
  g_mutex_unlock(&job->lock);
}

void sino_job_measure(SinoJob *job, const char *name, double value) {
  g_mutex_lock(&job->lock);
  sino_json_number(job->measures, name, value);
  g_mutex_unlock(&job->lock);
}

void sino_job_report(SinoJob *job, const char *name, const char *text) {
  g_mutex_lock(&job->lock);
  sino_json_text(job->measures, name, text);
  g_mutex_unlock(&job->lock);
}

void sino_job_set_cleaned(SinoJob *job, const SinoCleaned *cleaned) {
  g_mutex_lock(&job->lock);
  job->cleaned = *cleaned;
  g_mutex_unlock(&job->lock);
}

SinoCleaned sino_job_cleaned(SinoJob *job) {
  SINO_LOCKED(&job->lock);
  return job->cleaned;
}

void sino_job_set_digest(SinoJob *job, uint64_t digest) {
  job->digest = digest;
}

uint64_t sino_job_digest(SinoJob *job) {
  return job->digest;
}

void sino_job_fail(SinoJob *job, const SinoError *error) {
  g_mutex_lock(&job->lock);
  if (job->failure.status == SINO_OK)
    job->failure = *error;
  g_mutex_unlock(&job->lock);
}

void sino_job_set_lag(SinoJob *job, double seconds) {
  job->lag_s = seconds;
}

double sino_job_lag(SinoJob *job) {
  return job->lag_s;
}

SinoError sino_job_failure(SinoJob *job) {
  SINO_LOCKED(&job->lock);
  return job->failure;
}

bool sino_job_has_failed(SinoJob *job) {
  return sino_job_failure(job).status != SINO_OK;
}

void sino_job_interrupt(SinoJob *job) {
  job->is_interrupted = true;
}

bool sino_job_is_interrupted(SinoJob *job) {
  return job->is_interrupted;
}

static const char *const COUNTER_NAMES[][SINO_COUNTER_COUNT] = {
    [SINO_JOB_PULSAR] = {"samples_in", "samples_out", "samples_lost", "channel_samples_masked",
                         NULL, "windows", "detections",
                         "candidates_climbed", [SINO_COUNTED_SHED] = "samples_shed",
                         "messages_malformed", "messages_duplicated", "messages_reordered",
                         "messages_late"},
    [SINO_JOB_CT] = {"views_in", "views_out", "views_lost", NULL, "pixels_clamped", "windows",
                     "detections", NULL, "pixels_repaired", "zingers", "views_shed",
                     "messages_malformed", "messages_duplicated", "messages_reordered",
                     "messages_late"}};

void sino_job_describe_counts(SinoJob *job, SinoJobKind kind, JsonObject *object) {
  for (SinoCounter counter = 0; counter < SINO_COUNTER_COUNT; counter++)
    if (COUNTER_NAMES[kind][counter])
      sino_json_count(object, COUNTER_NAMES[kind][counter], sino_job_counted(job, counter));
}

void sino_job_add_counts(SinoJob *job, SinoJobKind kind, JsonObject *counts) {
  for (SinoCounter counter = 0; counter < SINO_COUNTER_COUNT; counter++) {
    const char *name = COUNTER_NAMES[kind][counter];
    double count = name ? sino_json_get_number(counts, name) : 0;
    if (count > 0 && count < 0x1p62)
      sino_job_add(job, counter, (int64_t)count);
  }
}

void sino_job_describe_sums(SinoJob *job, SinoJobKind kind, JsonObject *totals) {
  for (SinoCounter counter = 0; counter < SINO_COUNTER_COUNT; counter++)
    if (COUNTER_NAMES[kind][counter] && counter != SINO_COUNTED_DETECTIONS)
      sino_json_count(totals, COUNTER_NAMES[kind][counter], (uint64_t)job->sums[counter]);
}

void sino_job_describe_losses(SinoJob *job, SinoJobKind kind, JsonObject *totals) {
  static const SinoCounter losses[] = {SINO_COUNTED_LOST, SINO_COUNTED_SHED,
                                       SINO_COUNTED_MALFORMED};
  for (size_t i = 0; i < G_N_ELEMENTS(losses); i++)
    sino_json_count(totals, COUNTER_NAMES[kind][losses[i]], (uint64_t)job->sums[losses[i]]);
}

void sino_job_describe_totals(SinoJob *job, JsonObject *object) {
  static const char *const names[SINO_TOTAL_COUNT] = {
      "observations",    "warnings",           "writes_failed",   "programs_succeeded",
      "programs_failed", "programs_timed_out", "programs_skipped"};
  for (SinoTotal total = 0; total < SINO_TOTAL_COUNT; total++)
    sino_json_count(object, names[total], job->totals[total]);
}

static void describe_device(SinoJob *job, JsonObject *object) {
  const SinoDeviceInfo *info = sino_device_info(job->device);
  SinoDeviceUsage usage = sino_device_usage(job->device);
  sino_json_text(object, "name", info->name);
  sino_json_text(object, "reason", info->reason);
  sino_json_copy_members(object, job->notes);
  sino_json_count(object, "peak_bytes", usage.peak_bytes);
  sino_json_count(object, "uploaded_bytes", usage.uploaded_bytes);
  sino_json_count(object, "downloaded_bytes", usage.downloaded_bytes);
  sino_json_count(object, "downloaded_buffers", sino_job_counted(job, SINO_COUNTED_DOWNLOADS));
}

static void describe_shard(SinoJob *job, JsonObject *object) {
  const SinoObservation *observation = job->observation;
  char digest[SINO_DIGEST_TEXT_BYTES];
  sino_shard_describe(observation->plan.shard, job->settings, observation->stream.kind, object);
  if (sino_input_is_live(job->settings))
    return;
  sino_json_text(object, "input_digest", sino_digest_text(job->digest, digest));
  json_object_set_boolean_member(object, "interrupted", job->is_interrupted);
}

JsonObject *sino_job_summary(SinoJob *job) {
  JsonObject *summary = json_object_new();
  g_mutex_lock(&job->lock);
  const SinoObservation *observation = job->observation;
  const SinoStream *stream = &observation->stream;
  sino_json_count(summary, "version", SUMMARY_VERSION);
  sino_json_text(summary, "sinoflow", SINO_VERSION);
  sino_json_text(summary, "job", sino_job_name(stream->kind));
  sino_json_text(summary, "observation", observation->id);
  sino_json_utc(summary, "utc");
  sino_json_text(summary, "backend", sino_backend_name(sino_device_info(job->device)->backend));
  if (stream->kind == SINO_JOB_CT)
    sino_json_number(summary, "center", observation->plan.ct.scanner.center);
  sino_json_copy_members(summary, job->measures);
  sino_json_text(summary, "error", job->failure.message);
  JsonArray *warnings = sino_json_array(summary, "warnings");
  for (guint i = 0; i < job->warnings->len; i++)
    json_array_add_string_element(warnings, job->warnings->pdata[i]);

  sino_stream_describe(stream, sino_json_object(summary, "input"));
  sino_plan_describe(&observation->plan, stream, sino_json_object(summary, "settings"));
  if (observation->plan.shard.count)
    describe_shard(job, sino_json_object(summary, "shard"));
  sino_job_describe_counts(job, stream->kind, sino_json_object(summary, "counts"));
  JsonObject *totals = sino_json_object(summary, "totals");
  sino_job_describe_totals(job, totals);
  sino_job_describe_losses(job, stream->kind, totals);
  describe_device(job, sino_json_object(summary, "device"));
  JsonObject *seconds = sino_json_object(summary, "seconds");
  sino_json_number(seconds, "total", 1e-6 * (double)(g_get_monotonic_time() - job->started_us));
  sino_json_copy_members(seconds, job->seconds);
  g_mutex_unlock(&job->lock);
  return summary;
}
