/* Runs a program for each new detection, in threads of its own, so the graph never waits for it
 * before the stream's end. When the queue is full the newest detection is skipped, which of one
 * window's is the weakest. Counts the runs that succeed, fail, time out or are skipped. */
#include "gst/elements.h"
#include "job/program.h"
#include "job/report.h"

#include <stdatomic.h>

enum {
  MOMENT_US = 20000,
  GRACE_US = 1000000, /* for all that are left when the job is interrupted */
  NAMED_TROUBLES = 10,
};

typedef struct {
  GStrv words, environment;
  GThreadPool *runners;
  atomic_uint pending; /* running or waiting */
  atomic_bool is_ending;
  gint64 grace_until_us;
} State;

static double option(const SinoLink *link, SinoSetting setting) {
  return link->options->at[setting].value;
}

/* After the first few, only at each power of two: a broken program must not flood the log. */
static void complain(SinoLink *link, SinoTotal total, const char *id, const char *what) {
  uint64_t count = sino_job_add_total(link->job, total, 1);
  if (count <= NAMED_TROUBLES || !(count & (count - 1)))
    sino_link_warnf(link, "--on-detection: %s %s, for %s (%" G_GUINT64_FORMAT " so far).",
                    ((State *)link->state)->words[0], what, id, count);
}

static void supervise(SinoLink *link, GPid pid, const char *id) {
  State *state = link->state;
  gint64 limit_us =
      g_get_monotonic_time() + (gint64)(1e6 * option(link, SINO_SET_ON_DETECTION_TIMEOUT));
  bool has_ended = false;
  while (!has_ended && !state->is_ending && g_get_monotonic_time() < limit_us)
    has_ended = sino_program_await(pid, MIN(limit_us, g_get_monotonic_time() + MOMENT_US));
  SinoError why;
  if (!has_ended) {
    sino_program_kill(pid);
    complain(link, SINO_TOTAL_PROGRAMS_TIMED_OUT, id,
             state->is_ending ? "was ended as the job stopped"
                              : "was ended at --on-detection-timeout");
  } else if (sino_program_collect(pid, &why)) {
    sino_job_add_total(link->job, SINO_TOTAL_PROGRAMS_SUCCEEDED, 1);
  } else {
    complain(link, SINO_TOTAL_PROGRAMS_FAILED, id, why.message);
  }
}

static void run_program(SinoLink *link, const SinoReport *report) {
  State *state = link->state;
  g_auto(GStrv) environment =
      g_environ_setenv(g_strdupv(state->environment), "SINOFLOW_ID", report->id, TRUE);
  g_autofree char *line = g_strconcat(report->json, "\n", NULL);
  SinoError why;
  GPid pid = sino_program_start(state->words, environment, line, &why);
  if (pid)
    supervise(link, pid, report->id);
  else
    complain(link, SINO_TOTAL_PROGRAMS_FAILED, report->id, why.message);
}

static void serve(gpointer task, gpointer user) {
  SinoLink *link = user;
  State *state = link->state;
  const SinoReport *report = task;
  if (state->is_ending)
    complain(link, SINO_TOTAL_PROGRAMS_SKIPPED, report->id, "was skipped as the job stopped");
  else
    run_program(link, report);
  sino_report_free(task);
  state->pending--;
}

static bool start(SinoLink *link, SinoError *error) {
  State *state = link->state;
  const char *text = link->options->at[SINO_SET_ON_DETECTION].text;
  if (!text)
    return SINO_REFUSE(error, "sinoexecsink needs a program, such as on-detection=./alert.");
  state->words = sino_program_find(text, error);
  if (!state->words)
    return SINO_REFUSE(error, "--on-detection %s", error->message);
  g_autofree char *out = g_canonicalize_filename(link->options->at[SINO_SET_OUT].text, NULL);
  state->environment = g_environ_setenv(g_get_environ(), "SINOFLOW_OUT", out, TRUE);
  state->runners =
      g_thread_pool_new(serve, link, (int)option(link, SINO_SET_ON_DETECTION_JOBS), TRUE, NULL);
  return true;
}

static bool is_new(const SinoReport *report) {
  g_autoptr(JsonObject) record = sino_json_parse(report->json, strlen(report->json));
  return g_str_equal(json_object_get_string_member(record, "state"), "new");
}

static void enqueue(SinoLink *link, const SinoReport *report) {
  State *state = link->state;
  if (state->pending >=
      option(link, SINO_SET_ON_DETECTION_JOBS) + option(link, SINO_SET_ON_DETECTION_QUEUE)) {
    complain(link, SINO_TOTAL_PROGRAMS_SKIPPED, report->id,
             "was skipped as --on-detection-queue is full");
    return;
  }
  SinoReport task = {.id = g_strdup(report->id), .json = g_strdup(report->json)};
  state->pending++;
  g_thread_pool_push(state->runners, g_memdup2(&task, sizeof task), NULL);
}

static bool render(SinoLink *link, GstBuffer *buffer, const SinoTag *tag, GstCaps *caps,
                   SinoError *error) {
  (void)buffer, (void)caps, (void)error;
  for (guint i = 0; tag->reports && i < tag->reports->len; i++)
    if (is_new(tag->reports->pdata[i]))
      enqueue(link, tag->reports->pdata[i]);
  return true;
}

/* A run may outlast its observation. */
static bool pass(SinoLink *link, SinoError *error) {
  (void)link, (void)error;
  return true;
}

static bool lingers(SinoLink *link) {
  State *state = link->state;
  if (!state->pending)
    return false;
  if (!state->grace_until_us && sino_job_is_interrupted(link->job))
    state->grace_until_us = g_get_monotonic_time() + GRACE_US;
  state->is_ending = state->grace_until_us && g_get_monotonic_time() >= state->grace_until_us;
  return true;
}

static void stop(SinoLink *link) {
  State *state = link->state;
  state->is_ending = true;
  if (state->runners)
    g_thread_pool_free(state->runners, FALSE, TRUE);
  g_strfreev(state->words);
  g_strfreev(state->environment);
}

const SinoSinkType sino_execsink_type = {
    .info = {"sinoexecsink", "Program trigger", "Sink", "Runs a program for each new detection",
             SINO_CAPS_DETECTIONS "; " SINO_CAPS_VOLUME, NULL, SINO_OF_EXEC_SINK, sizeof(State)},
    .start = start,
    .begin = pass,
    .render = render,
    .finish = pass,
    .lingers = lingers,
    .stop = stop};
