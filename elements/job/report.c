#include "job/report.h"

void sino_report_free(gpointer data) {
  SinoReport *report = data;
  g_free(report->id);
  g_free(report->json);
  g_clear_pointer(&report->picture, g_bytes_unref);
  g_clear_pointer(&report->par, g_bytes_unref);
  g_clear_pointer(&report->series, g_bytes_unref);
  g_free(report);
}

static GBytes *share(GBytes *bytes) {
  return bytes ? g_bytes_ref(bytes) : NULL;
}

SinoReport *sino_report_copy(const SinoReport *report) {
  SinoReport *copy = g_new(SinoReport, 1);
  *copy = (SinoReport){.id = g_strdup(report->id),
                       .json = g_strdup(report->json),
                       .picture = share(report->picture),
                       .par = share(report->par),
                       .series = share(report->series)};
  return copy;
}

GPtrArray *sino_reports_new(void) {
  return g_ptr_array_new_with_free_func(sino_report_free);
}
