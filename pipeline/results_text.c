#include "results_text.h"
#include "formats/volume.h"
#include "job/json.h"

enum { LISTED = 20 };

static void print_cell(JsonObject *record, const char *name, int width, int decimals) {
  if (json_object_get_null_member(record, name))
    g_print("%*s", width, "-");
  else
    g_print("%*.*f", width, decimals, json_object_get_double_member(record, name));
}

static void print_pulsar(JsonObject *record, bool is_first) {
  if (is_first)
    g_print("%14s%9s%9s%11s%11s%9s  %-10s%s\n", "F0 Hz", "sigma", "S/N", "PB s", "A1 lt-s", "DM",
            "orbit", "target");
  print_cell(record, "f0_hz", 14, 6);
  print_cell(record, "sigma", 9, 1);
  print_cell(record, "folded_snr", 9, 1);
  print_cell(record, "pb_s", 11, 1);
  print_cell(record, "a1_lts", 11, 5);
  print_cell(record, "dm", 9, 2);
  const char *target = json_object_get_string_member(record, "target");
  const char *suspect = json_object_get_string_member(record, "suspect");
  g_print("  %-10s%s%s%s\n", json_object_get_string_member(record, "orbit"), target ? target : "-",
          suspect ? "  may be " : "", suspect ? suspect : "");
}

static void print_defect(JsonObject *record, bool is_first) {
  if (is_first)
    g_print("%-10s%9s%9s%9s%9s%9s%9s%10s\n", "type", "slice", "row", "column", "voxels", "mm",
            "sigma", "contrast");
  g_print("%-10s", json_object_get_string_member(record, "type"));
  for (guint i = 0; i < 3; i++)
    g_print("%9.1f",
            json_array_get_double_element(json_object_get_array_member(record, "voxel"), i));
  print_cell(record, "size_voxels", 9, 1);
  print_cell(record, "size_mm", 9, 3);
  print_cell(record, "sigma", 9, 1);
  print_cell(record, "contrast", 10, 2);
  g_print("\n");
}

static void print_detections(const char *folder, void (*print)(JsonObject *, bool)) {
  g_autofree char *path = g_build_filename(folder, "detections.jsonl", NULL), *text = NULL;
  if (!g_file_get_contents(path, &text, NULL, NULL))
    return;
  g_auto(GStrv) lines = g_strsplit(g_strchomp(text), "\n", 0);
  guint count = g_strv_length(lines);
  for (guint i = 0; i < MIN(count, LISTED); i++) {
    g_autoptr(JsonObject) record = sino_json_parse(lines[i], strlen(lines[i]));
    if (record)
      print(record, i == 0);
  }
  g_print("%u detection%s in %s\n", count, count == 1 ? "" : "s", path);
}

static void print_volume(const char *folder, SinoVolumeFormat format) {
  g_autofree char *name = g_strconcat("volume", sino_volume_suffix(format), NULL), *text = NULL;
  g_autofree char *volume = g_build_filename(folder, name, NULL),
                  *path = g_build_filename(folder, "summary.json", NULL);
  gsize length = 0;
  g_autoptr(JsonObject) summary =
      g_file_get_contents(path, &text, &length, NULL) ? sino_json_parse(text, length) : NULL;
  if (!summary || !g_file_test(volume, G_FILE_TEST_EXISTS))
    return;
  if (json_object_has_member(summary, "center"))
    g_print("The axis is at column %.2f\n", json_object_get_double_member(summary, "center"));
  if (json_object_has_member(summary, "residual"))
    g_print("The residual is %.2f%%\n", 100 * json_object_get_double_member(summary, "residual"));
  g_print("The volume is in %s\n", volume);
}

void sino_print_results(SinoJobKind kind, const SinoOptions *settings) {
  const char *folder = settings->at[SINO_SET_OUT].text;
  bool is_shard = settings->at[SINO_SET_SHARD].given;
  if (kind == SINO_JOB_PULSAR || (settings->at[SINO_SET_DETECT].given && !is_shard))
    print_detections(folder, kind == SINO_JOB_PULSAR ? print_pulsar : print_defect);
  if (kind == SINO_JOB_CT)
    print_volume(folder, sino_volume_format(settings, is_shard));
}
