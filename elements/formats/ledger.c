#include "formats/ledger.h"

typedef struct {
  char *line;
  JsonObject *record;
} Detection;

struct SinoLedger {
  GArray *detections;
  GString *candidates;
  size_t ended_detections, ended_bytes; /* how much of each is of observations that have ended */
  JsonArray *observations;
};

static void clear_detection(gpointer detection) {
  g_free(((Detection *)detection)->line);
  json_object_unref(((Detection *)detection)->record);
}

SinoLedger *sino_ledger_new(void) {
  SinoLedger *ledger = g_new(SinoLedger, 1);
  *ledger = (SinoLedger){.detections = g_array_new(FALSE, FALSE, sizeof(Detection)),
                         .candidates = g_string_new(NULL),
                         .observations = json_array_new()};
  g_array_set_clear_func(ledger->detections, clear_detection);
  return ledger;
}

void sino_ledger_free(SinoLedger *ledger) {
  g_array_unref(ledger->detections);
  g_string_free(ledger->candidates, TRUE);
  json_array_unref(ledger->observations);
  g_free(ledger);
}

static int by_rank(gconstpointer a, gconstpointer b) {
  return sino_detection_compare(((const Detection *)a)->record, ((const Detection *)b)->record);
}

GBytes *sino_ledger_detections(SinoLedger *ledger, const char *lines, size_t length) {
  g_array_set_size(ledger->detections, (guint)ledger->ended_detections);
  g_autofree char *text = g_strndup(length ? lines : "", length);
  g_auto(GStrv) each = g_strsplit(text, "\n", 0);
  for (char **line = each; *line; line++) {
    g_autoptr(JsonObject) record = **line ? sino_json_parse(*line, strlen(*line)) : NULL;
    if (!record)
      continue;
    Detection detection = {g_strdup(*line), json_object_ref(record)};
    g_array_append_val(ledger->detections, detection);
  }

  g_autoptr(GArray) sorted = g_array_new(FALSE, FALSE, sizeof(Detection));
  g_array_append_vals(sorted, ledger->detections->data, ledger->detections->len);
  g_array_sort(sorted, by_rank);
  GString *all = g_string_new(NULL);
  for (guint i = 0; i < sorted->len; i++)
    g_string_append_printf(all, "%s\n", g_array_index(sorted, Detection, i).line);
  return g_string_free_to_bytes(all);
}

GBytes *sino_ledger_candidates(SinoLedger *ledger, GBytes *lines) {
  g_string_truncate(ledger->candidates, ledger->ended_bytes);
  if (g_bytes_get_size(lines))
    g_string_append_len(ledger->candidates, g_bytes_get_data(lines, NULL),
                        (gssize)g_bytes_get_size(lines));
  return g_bytes_new(ledger->candidates->str, ledger->candidates->len);
}

void sino_ledger_end_observation(SinoLedger *ledger, JsonObject *summary) {
  static const char *const own[] = {"observation", "center", "input", "settings", "counts"};
  ledger->ended_detections = ledger->detections->len;
  ledger->ended_bytes = ledger->candidates->len;
  JsonObject *entry = json_object_new();
  for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
    if (json_object_has_member(summary, own[i]))
      json_object_set_member(entry, own[i], json_object_dup_member(summary, own[i]));
  json_array_add_object_element(ledger->observations, entry);
  json_object_set_array_member(summary, "observations", json_array_ref(ledger->observations));
}
