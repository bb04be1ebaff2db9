#include "formats/zap.h"
#include "formats/text.h"
#include "job/values.h"
#include "pulsar/spectrum.h"

#define EARTH_SPEED 1.03e-4 /* of light's */
#define MAX_HZ 1e9
enum { MAX_COLUMNS = 5, MAX_HARMONICS = 10000, MAX_RANGES = 1000000 };

typedef enum { BIRDS, ZAPLIST, ZAP, FORMATS } Format;

static const struct {
  const char *suffix, *columns;
  size_t most;
} LAYOUTS[FORMATS] = {{".birds", "frequency, width, and perhaps harmonics, grow and bary", 5},
                      {".zaplist", "frequency and width", 2},
                      {".zap", "low and high frequency", 2}};

/* Returns how many there were, or 0 if any is not a number of 0 or more. */
static size_t read_columns(const char *line, double *columns) {
  g_auto(GStrv) words = g_strsplit_set(line, " \t", 0);
  size_t count = 0;
  for (GStrv word = words; *word; word++)
    if (**word && (count == MAX_COLUMNS || !sino_parse_number(*word, &columns[count]) ||
                   columns[count++] < 0))
      return 0;
  return count;
}

static void add_harmonics(const double *columns, bool data_barycentric, GArray *zaps) {
  for (int harmonic = 1; harmonic <= MAX((int)columns[2], 1); harmonic++) {
    double hz = harmonic * columns[0], half_hz = 0.5 * columns[1] * (columns[3] > 0 ? harmonic : 1);
    half_hz += (columns[4] > 0) == data_barycentric ? 0 : EARTH_SPEED * hz;
    g_array_append_vals(zaps, &(SinoZap){hz - half_hz, hz + half_hz}, 1);
  }
}

static bool add_line(Format format, const char *line, bool data_barycentric, GArray *zaps,
                     SinoError *error) {
  bool marked = format == ZAPLIST && g_ascii_toupper(*line) == 'B';
  double columns[MAX_COLUMNS] = {0, 0, 1, 0, marked};
  size_t count = read_columns(line + marked, columns);
  if (count < 2 || count > LAYOUTS[format].most || (format == ZAP && columns[0] > columns[1]))
    return SINO_REFUSE(error, "expected %s, but got \"%.60s\".", LAYOUTS[format].columns, line);
  if (MAX(columns[0], columns[1]) > MAX_HZ)
    return SINO_REFUSE(error, "%g Hz is over the limit of %g.", MAX(columns[0], columns[1]),
                       MAX_HZ);
  if (columns[2] > MAX_HARMONICS)
    return SINO_REFUSE(error, "%g harmonics are over the limit of %d.", columns[2], MAX_HARMONICS);
  if (zaps->len + MAX(columns[2], 1) > MAX_RANGES)
    return SINO_REFUSE(error, "the list grows past its limit of %d frequencies.", MAX_RANGES);
  if (format == ZAP)
    g_array_append_vals(zaps, &(SinoZap){columns[0], columns[1]}, 1);
  else
    add_harmonics(columns, data_barycentric, zaps);
  return true;
}

static bool read_lines(const char *path, Format format, GStrv lines, bool data_barycentric,
                       GArray *zaps, SinoError *error) {
  for (size_t i = 0; lines[i]; i++) {
    const char *line = sino_text_content(lines[i]);
    if (*line && !add_line(format, line, data_barycentric, zaps, error))
      return SINO_REFUSE(error, "%s:%zu: %s", path, i + 1, error->message);
  }
  return true;
}

GArray *sino_zap_read(const char *path, bool data_barycentric, SinoError *error) {
  g_autofree char *lower = g_ascii_strdown(path, -1);
  Format format = BIRDS;
  while (format < FORMATS && !g_str_has_suffix(lower, LAYOUTS[format].suffix))
    format++;
  if (format == FORMATS) {
    sino_error_set(error, SINO_ERROR_INPUT,
                   "%s: name it .birds, .zaplist or .zap. Their columns mean different things.",
                   path);
    return NULL;
  }
  g_auto(GStrv) lines = sino_text_lines(path, error);
  g_autoptr(GArray) zaps = g_array_new(FALSE, FALSE, sizeof(SinoZap));
  return lines && read_lines(path, format, lines, data_barycentric, zaps, error)
             ? g_steal_pointer(&zaps)
             : NULL;
}
