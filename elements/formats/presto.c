#include "formats/presto.h"
#include "formats/text.h"

#include <math.h>

typedef enum {
  TARGET,
  RA,
  DEC,
  EPOCH,
  BARYCENTRED,
  BINS,
  WIDTH,
  DM,
  LOW_MHZ,
  BAND_MHZ,
  CHANNEL_MHZ,
  ANALYST,
  NOTES,
  FIELDS
} Field;

/* How each label starts. The rest of it varies among writers, and may hold an = of its own. */
static const char *const LABELS[FIELDS] = {"Object being observed",
                                           "J2000 Right Ascension",
                                           "J2000 Declination",
                                           "Epoch of observation",
                                           "Barycentered",
                                           "Number of bins in the time series",
                                           "Width of each time series bin",
                                           "Dispersion measure",
                                           "Central freq of low channel",
                                           "Total bandwidth",
                                           "Channel bandwidth",
                                           "Data analyzed by",
                                           "Any additional notes"};

static Field field_of(const char *line) {
  Field field = 0;
  while (field < FIELDS && g_ascii_strncasecmp(line, LABELS[field], strlen(LABELS[field])) != 0)
    field++;
  return field;
}

/* The text after the first = outside brackets, which still works if an editor moved the column. */
static char *value_of(char *line) {
  for (int depth = 0; *line; line++) {
    depth += (*line == '(') - (*line == ')');
    if (*line == '=' && depth <= 0)
      return g_strstrip(line + 1);
  }
  return line;
}

static bool store(Field field, const char *text, SinoRadioStream *radio, double *numbers) {
  switch (field) {
  case TARGET:
    g_strlcpy(radio->target, text, sizeof radio->target);
    return true;
  case RA:
  case DEC: /* often left blank, or as a word */
    if (!sino_parse_sexagesimal(text, &numbers[field]))
      numbers[field] = NAN;
    return true;
  case EPOCH:
    return sino_parse_mjd(text, &radio->start);
  default:
    return sino_parse_number(text, &numbers[field]);
  }
}

bool sino_presto_read(const char *path, SinoRadioStream *radio, SinoError *error) {
  g_auto(GStrv) lines = sino_text_lines(path, error);
  if (!lines)
    return false;
  double numbers[FIELDS];
  for (int i = 0; i < FIELDS; i++)
    numbers[i] = NAN;
  bool complete = false, recognised = false;
  for (size_t i = 0; lines[i] && !complete; i++) {
    char *line = sino_text_content(lines[i]);
    Field field = field_of(line);
    complete = field == ANALYST || field == NOTES; /* in every band, these come last */
    recognised |= field < FIELDS;
    if (field < ANALYST && !store(field, value_of(line), radio, numbers))
      return SINO_REFUSE(error, "%s:%zu: \"%s\" has no valid number. Is the file cut off?", path,
                         i + 1, LABELS[field]);
  }
  if (!recognised)
    return SINO_REFUSE(error, "%s: not a PRESTO .inf, or cut off near its start.", path);
  if (!complete && isnan(numbers[CHANNEL_MHZ]))
    return SINO_REFUSE(error, "%s: this PRESTO header is cut off before \"%s\".", path,
                       LABELS[ANALYST]);

  radio->barycentric = numbers[BARYCENTRED] == 1;
  radio->spectra = numbers[BINS] > 0 && numbers[BINS] < 0x1p60 ? (uint64_t)numbers[BINS] : 0;
  radio->band.tsamp_s = numbers[WIDTH];
  radio->band.fch1_mhz = numbers[LOW_MHZ] + numbers[BAND_MHZ] - numbers[CHANNEL_MHZ]; /* the top */
  radio->dm = numbers[DM];
  radio->ra_deg = 15 * numbers[RA];
  radio->dec_deg = numbers[DEC];
  return true;
}

static void put(GString *text, const char *label, const char *format, ...) G_GNUC_PRINTF(3, 4);
static void put(GString *text, const char *label, const char *format, ...) {
  va_list arguments;
  va_start(arguments, format);
  g_string_append_printf(text, " %-39s=  ", label);
  g_string_append_vprintf(text, format, arguments);
  g_string_append_c(text, '\n');
  va_end(arguments);
}

char *sino_presto_header(const SinoRadioStream *radio, const char *stem) {
  GString *text = g_string_new(NULL);
  put(text, "Data file name without suffix", "%s", stem);
  put(text, "Telescope used", "Unknown");
  put(text, "Instrument used", "Unknown");
  put(text, LABELS[TARGET], "%s", radio->target);
  put(text, "J2000 Right Ascension (hh:mm:ss.ssss)", "00:00:00.0000");
  put(text, "J2000 Declination     (dd:mm:ss.ssss)", "00:00:00.0000");
  put(text, "Data observed by", "Unknown");
  put(text, "Epoch of observation (MJD)", "%.15f", sino_mjd_after(radio->start, 0));
  put(text, "Barycentered?           (1 yes, 0 no)", "%d", radio->barycentric);
  put(text, LABELS[BINS], "%" G_GUINT64_FORMAT, radio->spectra);
  put(text, "Width of each time series bin (sec)", "%.17g", radio->band.tsamp_s);
  put(text, "Any breaks in the data? (1 yes, 0 no)", "0");
  put(text, "Type of observation (EM band)", "Radio");
  put(text, "Beam diameter (arcsec)", "0");
  put(text, "Dispersion measure (cm-3 pc)", "%.12g", radio->dm);
  put(text, "Central freq of low channel (MHz)", "%.12g", radio->band.fch1_mhz);
  put(text, "Total bandwidth (MHz)", "%.12g", fabs(radio->band.foff_mhz));
  put(text, "Number of channels", "1");
  put(text, "Channel bandwidth (MHz)", "%.12g", fabs(radio->band.foff_mhz));
  put(text, LABELS[ANALYST], "sinoflow");
  g_string_append(text, " Any additional notes:\n    Simulated.\n\n");
  return g_string_free(text, FALSE);
}
