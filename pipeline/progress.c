#include "progress.h"

#include <math.h>
#include <sys/ioctl.h>
#include <unistd.h>

enum { BAR_CELLS = 24 };
#define READING_SHARE 0.15
#define PATIENCE_S 2

static bool drawn;

/* NaN for a stream with no known end. */
static double fraction_done(SinoJob *job, const SinoObservation *observation) {
  const SinoPlan *plan = &observation->plan;
  bool pulsar = observation->stream.kind == SINO_JOB_PULSAR;
  double length =
      pulsar ? (double)observation->stream.radio.spectra : (double)observation->stream.ct.views;
  if (length == 0)
    return NAN;
  /* A search runs while its first window fills, and a reconstruction does not. */
  double windows = pulsar ? ceil(length / (double)plan->hop)
                          : 1 + ceil((length - (double)plan->window) / (double)plan->hop);
  double read = (double)sino_job_counted(job, SINO_COUNTED_READ) / length;
  double worked =
      (double)sino_job_counted(job, SINO_COUNTED_PROGRESS) / SINO_WINDOW_PROGRESS / windows;
  if (sino_job_settings(job)->at[SINO_SET_PACE].given ||
      (!pulsar && observation->stream.ct.is_live))
    return fmin(read, 0.99);
  return fmin(READING_SHARE * read + (1 - READING_SHARE) * worked, 1);
}

/* Counters start again with each observation, so its rate needs its own clock. */
static double observation_elapsed_s(const SinoObservation *observation, double elapsed_s) {
  static char id[40];
  static double started_s, drawn_s;
  if (!g_str_equal(id, observation->id))
    started_s = drawn_s < elapsed_s ? drawn_s : 0; /* else this is another job */
  g_strlcpy(id, observation->id, sizeof id);
  drawn_s = elapsed_s;
  return elapsed_s - started_s;
}

void sino_progress_draw(SinoJob *job, double elapsed_s) {
  if (!isatty(STDERR_FILENO))
    return;
  SinoObservation *observation = sino_job_observation(job);
  if (!observation) {
    if (elapsed_s > PATIENCE_S)
      g_printerr("\rwaiting for the input\033[K");
    drawn |= elapsed_s > PATIENCE_S;
    return;
  }
  elapsed_s = observation_elapsed_s(observation, elapsed_s);
  g_autoptr(GString) line = g_string_new(NULL);
  double done = fraction_done(job, observation),
         read = (double)sino_job_counted(job, SINO_COUNTED_READ);
  if (!isnan(done)) {
    for (int cell = 0; cell < BAR_CELLS; cell++)
      g_string_append_c(line, cell + 0.5 < done * BAR_CELLS ? '#' : '-');
    g_string_append_printf(line, " %3.0f%%  ", 100 * done);
  }
  double stream_s = read * observation->plan.seconds_each;
  if (observation->stream.kind == SINO_JOB_PULSAR)
    g_string_append_printf(line, "%.0f s read, %.1fx real time, %d found", stream_s,
                           stream_s / elapsed_s,
                           (int)sino_job_counted(job, SINO_COUNTED_DETECTIONS));
  else
    g_string_append_printf(line, "%.0f views read, %.0f a second", read, read / elapsed_s);
  uint64_t lost = sino_job_counted(job, SINO_COUNTED_LOST);
  if (lost && observation->stream.kind == SINO_JOB_CT)
    g_string_append_printf(line, ", %" G_GUINT64_FORMAT " lost", lost);
  sino_observation_unref(observation);

  struct winsize terminal = {0};
  if (ioctl(STDERR_FILENO, TIOCGWINSZ, &terminal) == 0 && terminal.ws_col > 0)
    g_string_truncate(line, terminal.ws_col - 1u);
  g_printerr("\r%s\033[K", line->str);
  drawn = true;
}

void sino_progress_erase(void) {
  if (drawn)
    g_printerr("\r\033[K");
  drawn = false;
}
