#include "job/status.h"

static void describe_rates(SinoJob *job, const SinoObservation *observation, SinoStatusMark *mark,
                           gint64 now_us, JsonObject *rates) {
  SinoStatusMark now = {now_us, g_str_hash(observation->id),
                        sino_job_counted(job, SINO_COUNTED_READ),
                        sino_job_counted(job, SINO_COUNTED_OUT)};
  if (now.observation != mark->observation || now.read < mark->read || now.out < mark->out)
    mark->read = mark->out = 0;
  double per_s = mark->at_us ? 1e6 / (double)(now_us - mark->at_us) : 0;
  sino_json_number(rates, "in_per_s", per_s * (double)(now.read - mark->read));
  sino_json_number(rates, "out_per_s", per_s * (double)(now.out - mark->out));
  *mark = now;
}

JsonObject *sino_status_new(SinoJob *job, SinoJobState state, SinoStatusMark *mark) {
  static const char *const states[] = {"waiting", "observing", "finished"};
  SinoObservation *observation = job ? sino_job_observation(job) : NULL;
  gint64 now_us = g_get_monotonic_time();
  JsonObject *status = json_object_new();
  sino_json_utc(status, "utc");
  sino_json_text(status, "state", states[state]);
  sino_json_text(status, "job", observation ? sino_job_name(observation->stream.kind) : NULL);
  sino_json_text(status, "observation", observation ? observation->id : NULL);
  sino_json_number(status, "lag_s", job ? sino_job_lag(job) : 0);
  JsonObject *rates = sino_json_object(status, "rates"),
             *counts = sino_json_object(status, "counts");
  sino_json_number(rates, "in_per_s", 0);
  sino_json_number(rates, "out_per_s", 0);
  JsonObject *totals = sino_json_object(status, "totals");
  if (job)
    sino_job_describe_totals(job, totals);
  if (observation) {
    describe_rates(job, observation, mark, now_us, rates);
    sino_job_describe_counts(job, observation->stream.kind, counts);
    sino_job_describe_losses(job, observation->stream.kind, totals);
    sino_observation_unref(observation);
  }
  mark->at_us = now_us;
  return status;
}
