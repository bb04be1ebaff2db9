#include "formats/ledger.h"

typedef struct {
  char *line;
  JsonObject *record;
} Detection;

struct SinoLedger {
  GPtrArray *ended, *current; /* of Detection */
  GHashTable *retracted;      /* ids, since the detections were last set */
  GString *candidates;
  size_t ended_bytes; /* of those */
  JsonArray *observations;
};

static void free_detection(gpointer data) {
  Detection *detection = data;
  g_free(detection->line);
  json_object_unref(detection->record);
  g_free(detection);
}

SinoLedger *sino_ledger_new(void) {
  SinoLedger *ledger = g_new(SinoLedger, 1);
  *ledger = (SinoLedger){.ended = g_ptr_array_new_with_free_func(free_detection),
                         .current = g_ptr_array_new_with_free_func(free_detection),
                         .retracted = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, NULL),
                         .observations = json_array_new()};
  return ledger;
}

void sino_ledger_free(SinoLedger *ledger) {
  g_ptr_array_unref(ledger->ended);
  g_ptr_array_unref(ledger->current);
  g_hash_table_unref(ledger->retracted);
  if (ledger->candidates)
    g_string_free(ledger->candidates, TRUE);
  json_array_unref(ledger->observations);
  g_free(ledger);
}

static const char *id_of(const Detection *detection) {
  return json_object_get_string_member_with_default(detection->record, "id", "");
}

static GPtrArray *parse_detections(const char *lines, size_t length) {
  GPtrArray *detections = g_ptr_array_new_with_free_func(free_detection);
  g_autofree char *text = g_strndup(length ? lines : "", length);
  g_auto(GStrv) each = g_strsplit(text, "\n", 0);
  for (char **line = each; *line; line++) {
    JsonObject *record = **line ? sino_json_parse(*line, strlen(*line)) : NULL;
    if (record)
      g_ptr_array_add(detections,
                      g_memdup2(&(Detection){g_strdup(*line), record}, sizeof(Detection)));
  }
  return detections;
}

void sino_ledger_set_detections(SinoLedger *ledger, const char *lines, size_t length) {
  g_autoptr(GPtrArray) before = ledger->current;
  ledger->current = parse_detections(lines, length);
  g_autoptr(GHashTable) standing = g_hash_table_new(g_str_hash, g_str_equal);
  for (guint i = 0; i < ledger->current->len; i++)
    g_hash_table_add(standing, (gpointer)id_of(ledger->current->pdata[i]));
  for (guint i = before->len; i-- > 0;) {
    const char *id = id_of(before->pdata[i]);
    if (!g_hash_table_contains(standing, id) && !g_hash_table_contains(ledger->retracted, id))
      g_ptr_array_add(ledger->ended, g_ptr_array_steal_index_fast(before, i));
  }
  g_hash_table_remove_all(ledger->retracted);
}

void sino_ledger_retract(SinoLedger *ledger, const char *id) {
  g_hash_table_add(ledger->retracted, g_strdup(id));
}

void sino_ledger_set_candidates(SinoLedger *ledger, GBytes *lines) {
  if (!ledger->candidates)
    ledger->candidates = g_string_new(NULL);
  g_string_truncate(ledger->candidates, ledger->ended_bytes);
  if (g_bytes_get_size(lines))
    g_string_append_len(ledger->candidates, g_bytes_get_data(lines, NULL),
                        (gssize)g_bytes_get_size(lines));
}

static void drop_entry_of(JsonArray *observations, JsonObject *summary) {
  guint count = json_array_get_length(observations);
  JsonObject *last = count ? json_array_get_object_element(observations, count - 1) : NULL;
  if (last && g_str_equal(json_object_get_string_member(last, "observation"),
                          json_object_get_string_member(summary, "observation")))
    json_array_remove_element(observations, count - 1);
}

void sino_ledger_end_observation(SinoLedger *ledger, JsonObject *summary) {
  static const char *const own[] = {"observation", "center", "input", "settings", "counts"};
  g_ptr_array_extend_and_steal(ledger->ended, ledger->current);
  ledger->current = g_ptr_array_new_with_free_func(free_detection);
  ledger->ended_bytes = ledger->candidates ? ledger->candidates->len : 0;
  JsonObject *entry = json_object_new();
  for (size_t i = 0; i < G_N_ELEMENTS(own); i++)
    if (json_object_has_member(summary, own[i]))
      json_object_set_member(entry, own[i], json_object_dup_member(summary, own[i]));
  drop_entry_of(ledger->observations, summary);
  json_array_add_object_element(ledger->observations, entry);
  json_object_set_array_member(summary, "observations", json_array_ref(ledger->observations));
}

static int by_rank(gconstpointer a, gconstpointer b) {
  return sino_detection_compare((*(Detection *const *)a)->record, (*(Detection *const *)b)->record);
}

GBytes *sino_ledger_detections(const SinoLedger *ledger, bool only_ended) {
  g_autoptr(GPtrArray) sorted = g_ptr_array_new();
  g_ptr_array_extend(sorted, ledger->ended, NULL, NULL);
  if (!only_ended)
    g_ptr_array_extend(sorted, ledger->current, NULL, NULL);
  g_ptr_array_sort(sorted, by_rank);
  GString *lines = g_string_new(NULL);
  for (guint i = 0; i < sorted->len; i++)
    g_string_append_printf(lines, "%s\n", ((const Detection *)sorted->pdata[i])->line);
  return g_string_free_to_bytes(lines);
}

GBytes *sino_ledger_candidates(const SinoLedger *ledger, bool only_ended) {
  const GString *lines = ledger->candidates;
  return lines ? g_bytes_new(lines->str, only_ended ? ledger->ended_bytes : lines->len) : NULL;
}

GBytes *sino_ledger_observations(const SinoLedger *ledger) {
  GString *lines = g_string_new(NULL);
  for (guint i = 0; i < json_array_get_length(ledger->observations); i++) {
    g_autofree char *line =
        sino_json_print(json_array_get_object_element(ledger->observations, i), FALSE);
    g_string_append_printf(lines, "%s\n", line);
  }
  return g_string_free_to_bytes(lines);
}

unsigned sino_ledger_full_pages(const SinoLedger *ledger) {
  return MAX(json_array_get_length(ledger->observations) / SINO_PAGE_OBSERVATIONS,
             ledger->ended->len / SINO_PAGE_DETECTIONS);
}

void sino_ledger_forget_ended(SinoLedger *ledger) {
  g_ptr_array_set_size(ledger->ended, 0);
  if (ledger->candidates)
    g_string_erase(ledger->candidates, 0, (gssize)ledger->ended_bytes);
  ledger->ended_bytes = 0;
  json_array_unref(ledger->observations);
  ledger->observations = json_array_new();
}
