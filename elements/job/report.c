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

GPtrArray *sino_reports_new(void) {
  return g_ptr_array_new_with_free_func(sino_report_free);
}
