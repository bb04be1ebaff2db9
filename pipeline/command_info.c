#include "arguments.h"
#include "commands.h"
#include "formats/nikon.h"
#include "formats/scan.h"
#include "formats/sequence.h"

/* Standard input can be read only once, and only a radio stream comes that way. */
static bool is_scan(const char *path, bool *scan, SinoError *error) {
  *scan = g_file_test(path, G_FILE_TEST_IS_DIR) || sino_nikon_is_header(path) ||
          g_str_has_prefix(path, SINO_CAMERA_PREFIX);
  if (*scan || !g_file_test(path, G_FILE_TEST_IS_REGULAR))
    return true;
  g_autoptr(SinoInput) input = sino_input_open(path, NULL, error);
  SinoFileKind kind = SINO_FILE_OTHER;
  const char *what = NULL;
  if (!input || !sino_input_identify(input, &kind, &what, error))
    return false;
  *scan = kind == SINO_FILE_HDF5 || kind == SINO_FILE_TIFF ||
          g_regex_match_simple("\\.(h5|hdf5?|nxs?)$", path, G_REGEX_CASELESS | G_REGEX_RAW, 0);
  return true;
}

static void print_member(JsonObject *object, const char *name, JsonNode *node, gpointer unused) {
  (void)object, (void)unused;
  if (JSON_NODE_HOLDS_NULL(node))
    g_print("%-20sunknown\n", name);
  else if (json_node_get_value_type(node) == G_TYPE_STRING)
    g_print("%-20s%s\n", name, json_node_get_string(node));
  else if (json_node_get_value_type(node) == G_TYPE_BOOLEAN)
    g_print("%-20s%s\n", name, json_node_get_boolean(node) ? "yes" : "no");
  else
    g_print("%-20s%.15g\n", name, json_node_get_double(node));
}

static void print_stream(const SinoStream *stream, bool as_json) {
  g_autoptr(JsonObject) object = json_object_new();
  sino_stream_describe(stream, object);
  g_autofree char *json = sino_json_print(object, FALSE);
  if (as_json)
    g_print("%s\n", json);
  else
    json_object_foreach_member(object, print_member, NULL);
}

static bool describe(const SinoOptions *settings, bool scan, SinoError *error) {
  g_autoptr(GPtrArray) warnings = g_ptr_array_new_with_free_func(g_free);
  g_autoptr(SinoCtReader) ct = scan ? sino_ct_open(settings, warnings, error) : NULL;
  g_autoptr(SinoSequence) radio = scan ? NULL : sino_sequence_open(settings, NULL, warnings, error);
  if (!ct && !radio)
    return false;
  for (guint i = 0; i < warnings->len; i++)
    g_printerr("sinoflow: warning: %s\n", (const char *)warnings->pdata[i]);
  bool as_json = settings->at[SINO_SET_JSON].given;
  if (ct)
    print_stream(sino_ct_stream(ct), as_json);
  for (size_t i = 0; radio && sino_sequence_stream(radio, i); i++) {
    if (i && !as_json)
      g_print("\n");
    print_stream(sino_sequence_stream(radio, i), as_json);
  }
  return true;
}

bool sino_command_info(char **argv, SinoError *error) {
  g_autoptr(SinoOptions) settings = sino_settings_new();
  g_autofree char *path = NULL;
  SinoUsage usage = {"info", "INPUT",
                     "Shows an input as it is understood, with any header options applied.\n"
                     "Several radio files are shown as the observations that they make.",
                     SINO_OF_INFO_COMMAND, .operand_is_list = true};
  bool scan = false;
  return sino_parse_arguments(argv, &usage, settings, &path, error) &&
         sino_options_set(settings, SINO_SET_INPUT, path, error) && is_scan(path, &scan, error) &&
         describe(settings, scan, error);
}
