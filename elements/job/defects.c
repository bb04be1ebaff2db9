#include "job/defects.h"

#include <glib.h>

const char *sino_defect_name(SinoDefectKind kind) {
  static const char *const names[SINO_DEFECT_KINDS] = {"void", "inclusion", "change"};
  return names[kind];
}

static unsigned bit_of(const char *name) {
  for (SinoDefectKind kind = 0; kind < SINO_DEFECT_KINDS; kind++)
    if (g_ascii_strcasecmp(name, sino_defect_name(kind)) == 0)
      return 1u << kind;
  return 0;
}

bool sino_parse_defect_kinds(const char *text, unsigned *kinds, SinoError *error) {
  static const char remedy[] = "Give void, inclusion or change, or several with commas between.";
  *kinds = 0;
  if (!text)
    return true;
  g_auto(GStrv) names = g_strsplit_set(text, ",; \t", 0);
  for (char **name = names; *name; name++) {
    if (**name && !bit_of(*name))
      return SINO_REFUSE(error, "--detect: \"%.60s\" is no kind of defect. %s", *name, remedy);
    *kinds |= bit_of(*name);
  }
  return *kinds || SINO_REFUSE(error, "--detect names no kind of defect. %s", remedy);
}
