/* GKeyFile does not serve here: it has no line numbers, takes a trailing comment for part of the
 * value, and lets a repeated key replace the first in silence. */
#include "formats/config.h"
#include "formats/text.h"

#define CONFIG_VERSION "1"

typedef struct {
  bool in_group;
  SinoJobKind kind;
  SinoOptions *settings;
} Reader;

static bool read_group(Reader *reader, char *line, SinoError *error) {
  if (reader->in_group)
    return SINO_REFUSE(error, "a second group, %.40s. A file describes one job.", line);
  g_autofree char *name = g_strstrip(g_strndup(line + 1, strcspn(line + 1, "]")));
  for (reader->kind = SINO_JOB_PULSAR; reader->kind <= SINO_JOB_CT; reader->kind++)
    if (g_str_has_suffix(line, "]") && g_ascii_strcasecmp(name, sino_job_name(reader->kind)) == 0)
      return reader->in_group = true;
  return SINO_REFUSE(error, "unknown group %.40s. Write [pulsar] or [ct].", line);
}

static char *unquote(char *text) {
  size_t length = strlen(text);
  if (length < 2 || !strchr("\"'", text[0]) || text[length - 1] != text[0])
    return text;
  text[length - 1] = 0;
  return text + 1;
}

static bool read_key(Reader *reader, char *line, SinoError *error) {
  char *equals = strchr(line, '=');
  if (!equals)
    return SINO_REFUSE(error, "expected name = value, but got \"%.60s\".", line);
  *equals = 0;
  g_autofree char *name = g_strdelimit(g_ascii_strdown(g_strstrip(line), -1), "_", '-');
  const char *value = unquote(g_strstrip(equals + 1));
  if (strcmp(name, "version") == 0)
    return strcmp(value, CONFIG_VERSION) == 0 ||
           SINO_REFUSE(error,
                       "version %.20s is not known to this sinoflow, which reads version %s.",
                       value, CONFIG_VERSION);
  if (!reader->in_group)
    return SINO_REFUSE(error, "%.40s comes before [pulsar] or [ct].", line);
  int index = sino_options_find(reader->settings, sino_job_owners(reader->kind), name);
  if (index < 0 || index == SINO_SET_SHARDS)
    return SINO_REFUSE(error, "unknown key \"%.40s\". `sinoflow %s --help` lists the keys.", line,
                       sino_job_name(reader->kind));
  if (reader->settings->at[index].given)
    return SINO_REFUSE(error, "%s is given twice.", name);
  g_autofree char *in_home =
      g_str_has_prefix(value, "~/") ? g_strconcat(g_get_home_dir(), value + 1, NULL) : NULL;
  return sino_options_set(reader->settings, (size_t)index, in_home ? in_home : value, error);
}

bool sino_config_read(const char *path, SinoJobKind *kind, SinoOptions *settings,
                      SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return false;
  Reader reader = {.settings = settings};
  for (size_t i = 0; lines[i]; i++) {
    char *line = sino_text_content(lines[i]);
    if (*line && !(*line == '[' ? read_group : read_key)(&reader, line, error))
      return SINO_REFUSE(error, "%s:%zu: %s", path, i + 1, error->message);
  }
  *kind = reader.kind;
  return reader.in_group || SINO_REFUSE(error, "%s: no [pulsar] or [ct] group.", path);
}
