#include "formats/dada.h"

#include <math.h>

enum { USUAL_BYTES = 4096, MAX_BYTES = 1 << 20, UNIX_EPOCH_MJD = 40587 };

typedef struct {
  const char *name;
  GHashTable *values;
  const char *bad_key; /* the first whose value could not be read */
} Header;

static void parse(Header *header, const guint8 *bytes, size_t length) {
  g_autofree char *text = g_strndup((const char *)bytes, length);
  g_auto(GStrv) lines = g_strsplit_set(text, "\r\n", 0);
  g_hash_table_remove_all(header->values);
  for (char **line = lines; *line; line++) {
    (*line)[strcspn(*line, "#")] = 0;
    char *key = g_strstrip(*line);
    size_t key_length = strcspn(key, " \t");
    char *value = g_strchug(key + key_length + (key[key_length] != 0));
    key[key_length] = 0;
    if (*value && !g_str_equal(value, "unset") && !g_hash_table_contains(header->values, key))
      g_hash_table_insert(header->values, g_strdup(key), g_strdup(value));
  }
}

static const char *text_of(const Header *header, const char *key) {
  const char *text = g_hash_table_lookup(header->values, key);
  return text ? text : "";
}

static bool is(const Header *header, const char *key, const char *value) {
  return g_ascii_strcasecmp(text_of(header, key), value) == 0;
}

static double number_of(Header *header, const char *key, double otherwise) {
  const char *text = text_of(header, key);
  double value = 0;
  if (sino_parse_number(text, &value))
    return value;
  if (*text && !header->bad_key)
    header->bad_key = key;
  return otherwise;
}

static int count_of(Header *header, const char *key, int otherwise) {
  return (int)fmax(fmin(number_of(header, key, otherwise), G_MAXINT), -G_MAXINT);
}

static double angle_of(const Header *header, const char *key) {
  double value = 0;
  return sino_parse_sexagesimal(text_of(header, key), &value) ? value : NAN;
}

/* UTC_START is yyyy-mm-dd-hh:mm:ss, perhaps with a fraction. */
static void read_start(Header *header, SinoMjd *start) {
  g_autofree char *text = g_strdup(text_of(header, "UTC_START"));
  const size_t date_length = strlen("yyyy-mm-dd");
  if (strlen(text) > date_length)
    text[date_length] = 'T';
  g_autoptr(GTimeZone) utc = g_time_zone_new_utc();
  g_autoptr(GDateTime) time = g_date_time_new_from_iso8601(text, utc);
  if (!time) {
    if (!sino_parse_mjd(text_of(header, "MJD_START"), start) && *text && !header->bad_key)
      header->bad_key = "UTC_START";
    return;
  }
  gint64 seconds = g_date_time_to_unix(time);
  double fraction_s =
      1e-6 * g_date_time_get_microsecond(time) + 1e-12 * number_of(header, "PICOSECONDS", 0);
  *start = sino_mjd_plus((SinoMjd){UNIX_EPOCH_MJD + seconds / 86400, 0},
                         (double)(seconds % 86400) + fraction_s);
}

static void describe(Header *header, SinoRadioStream *radio) {
  SinoBand *band = &radio->band;
  SinoSampleFormat *samples = &radio->samples;
  double width_mhz = number_of(header, "BW", NAN);
  band->nchans = count_of(header, "NCHAN", 1);
  band->tsamp_s = number_of(header, "TSAMP", NAN) / 1e6;
  band->foff_mhz = width_mhz / band->nchans;
  band->fch1_mhz = number_of(header, "FREQ", NAN) - 0.5 * (width_mhz - band->foff_mhz);
  samples->nbits = abs(count_of(header, "NBIT", 0)); /* -32 is a way to say float */
  samples->products = count_of(header, "NPOL", 1);
  if (is(header, "STATE", "Stokes"))
    samples->summed = 1;
  else if (is(header, "STATE", "PPQQ") || is(header, "STATE", "Coherence"))
    samples->summed = MIN(samples->products, 2);

  /* Power cannot be sampled faster than its channel is wide, and real voltages are twice so. */
  int dimensions = count_of(header, "NDIM", 1);
  if (dimensions == 2)
    radio->voltage_parts = 2;
  else if (is(header, "STATE", "Nyquist") ||
           (is(header, "STATE", "") && 1e6 * fabs(band->foff_mhz) * band->tsamp_s < 0.75))
    radio->voltage_parts = 1;
  if (dimensions != 1 && dimensions != 2 && !header->bad_key)
    header->bad_key = "NDIM";

  g_strlcpy(radio->target, text_of(header, "SOURCE"), sizeof radio->target);
  radio->ra_deg = 15 * angle_of(header, "RA");
  radio->dec_deg = angle_of(header, "DEC");
  read_start(header, &radio->start);
}

static bool take_text(Header *header, SinoInput *input, SinoError *error) {
  const guint8 *bytes = NULL;
  size_t length = 0;
  if (!sino_input_peek(input, USUAL_BYTES, &bytes, &length, error))
    return false;
  parse(header, bytes, length);
  int size = count_of(header, "HDR_SIZE", USUAL_BYTES);
  if (size < 1 || size > MAX_BYTES)
    return SINO_REFUSE(error, "%s: HDR_SIZE cannot be %.40s. It must be from 1 to %d.",
                       header->name, text_of(header, "HDR_SIZE"), MAX_BYTES);
  if (!sino_input_peek(input, (size_t)size, &bytes, &length, error))
    return false;
  if (length < (size_t)size)
    return SINO_REFUSE(error, "%s is cut off inside its PSRDADA header. Copy it again.",
                       header->name);
  parse(header, bytes, length);
  sino_input_skip(input, length);
  return true;
}

bool sino_dada_read(SinoInput *input, SinoRadioStream *radio, SinoDadaLayout *layout,
                    SinoError *error) {
  g_autoptr(GHashTable) values = g_hash_table_new_full(g_str_hash, g_str_equal, g_free, g_free);
  Header header = {sino_input_name(input), values, NULL};
  if (!take_text(&header, input, error))
    return false;
  describe(&header, radio);
  layout->offset_bytes = number_of(&header, "OBS_OFFSET", 0);
  layout->interleaved = !is(&header, "ORDER", "TPF");
  if (header.bad_key)
    return SINO_REFUSE(error, "%s: %s cannot be \"%.40s\". Correct the header.", header.name,
                       header.bad_key, text_of(&header, header.bad_key));
  static const char *const orders[] = {"", "T", "TF", "TFP", "TPF", NULL};
  return radio->voltage_parts || g_strv_contains(orders, text_of(&header, "ORDER")) ||
         SINO_REFUSE(error, "%s: ORDER %.20s cannot be read. Rewrite the data as TF, TFP or TPF.",
                     header.name, text_of(&header, "ORDER"));
}

void sino_dada_reorder(const SinoSampleFormat *format, guint8 *raw, size_t spectra) {
  size_t nchans = (size_t)format->nchans, products = (size_t)format->products;
  size_t step = (size_t)format->nbits / 8, bytes = nchans * products * step;
  g_autofree guint8 *stored = g_malloc(bytes);
  for (guint8 *spectrum = raw; spectrum < raw + spectra * bytes; spectrum += bytes) {
    memcpy(stored, spectrum, bytes);
    for (size_t product = 0; product < products; product++)
      for (size_t channel = 0; channel < nchans; channel++)
        memcpy(spectrum + (product * nchans + channel) * step,
               stored + (channel * products + product) * step, step);
  }
}
