/* Runs a job's graph to its end, with logs and progress on standard error. */
#pragma once

#include "job/job.h"

#include <gst/gst.h>

typedef struct {
  SinoJobKind kind;
  const SinoOptions *settings;
  GstElement *graph; /* to run in place of the job's own; may be NULL */
  /* Called with the address, before anything is published. May be NULL. */
  void (*publishing)(const char *endpoint, void *user);
  void *user;
  /* Set by the run. */
  bool began, interrupted;
} SinoRun;

/* The first SIGINT or SIGTERM ends the input, and the graph then drains. A second later, another
 * kills. */
bool sino_run(SinoRun *run, SinoError *error);
