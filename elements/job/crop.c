#include "job/crop.h"
#include "job/values.h"

#include <glib.h>
#include <math.h>

static bool parse_span(const char *text, int limit, int *first, int *count) {
  g_auto(GStrv) words = g_strsplit(text, ":", 0);
  double ends[2] = {0, limit};
  for (guint i = 0; i < MIN(g_strv_length(words), 2); i++)
    if (*g_strstrip(words[i]) &&
        !(sino_parse_number(words[i], &ends[i]) && ends[i] == floor(ends[i])))
      return false;
  if (g_strv_length(words) != (*text ? 2 : 0) ||
      !(ends[0] >= 0 && ends[0] < ends[1] && ends[1] <= limit))
    return false;
  *first = (int)ends[0], *count = (int)(ends[1] - ends[0]);
  return true;
}

bool sino_parse_crop(const char *text, SinoSampling *sampling, SinoError *error) {
  g_auto(GStrv) spans = g_strsplit(*text ? text : ",", ",", 2);
  int rows = sampling->rows, columns = sampling->columns;
  return (parse_span(spans[0], rows, &sampling->top, &sampling->rows) &&
          parse_span(spans[1] ? spans[1] : "", columns, &sampling->left, &sampling->columns)) ||
         SINO_REFUSE(error,
                     "--crop \"%.80s\" must be TOP:END,LEFT:END, within the frames' 0:%d,0:%d.",
                     text, rows, columns);
}
