/* A change to one detection. */
#pragma once

#include <glib.h>

typedef struct {
  char *id, *json; /* text, since json-glib's objects cannot be shared among threads */
  GBytes *picture; /* a PNG; NULL when retracted */
  GBytes *par;     /* a pulsar's ephemeris; NULL when retracted */
  GBytes *series;  /* its dedispersed window as SIGPROC, or NULL */
} SinoReport;

SinoReport *sino_report_copy(const SinoReport *report);
void sino_report_free(gpointer data);

/* An empty array, which frees the reports that are put in it. */
GPtrArray *sino_reports_new(void);
