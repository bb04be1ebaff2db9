/* A header is a run of keys, each a length and then letters. Values have no type tag, so the key
 * alone tells a value's size. */
#include "formats/sigproc.h"

#include <math.h>

G_STATIC_ASSERT(G_BYTE_ORDER == G_LITTLE_ENDIAN);

enum { MAX_KEY = 80, MAX_STRING = 4096, MAX_ENTRIES = 100000 };

typedef enum { MARK = 0, BYTE = 1, INT = 4, DOUBLE = 8, LONG, STRING, UNKNOWN } Type;

typedef struct {
  SinoInput *input;
  SinoRadioStream *radio;
  SinoSigprocDoubts *doubts;
  GArray *channel_mhz;
  GPtrArray *warnings;
  SinoError *error;
} Reader;

static Type type_of(const char *key) {
  static const struct {
    Type type;
    const char *keys[14];
  } table[] = {
      {MARK, {"HEADER_START", "HEADER_END", "FREQUENCY_START", "FREQUENCY_END"}},
      {BYTE, {"signed"}},
      {INT,
       {"telescope_id", "machine_id", "data_type", "barycentric", "pulsarcentric", "nbits",
        "nsamples", "nchans", "nifs", "nbeams", "ibeam", "nbins"}},
      {DOUBLE,
       {"tstart", "tsamp", "fch1", "foff", "refdm", "az_start", "za_start", "src_raj", "src_dej",
        "period", "fchannel"}},
      {LONG, {"npuls"}},
      {STRING, {"source_name", "rawdatafile"}},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(table); i++)
    if (g_strv_contains(table[i].keys, key))
      return table[i].type;
  return UNKNOWN;
}

static bool take(Reader *reader, void *to, size_t wanted) {
  const guint8 *bytes = NULL;
  size_t length = 0;
  if (!sino_input_peek(reader->input, wanted, &bytes, &length, reader->error))
    return false;
  if (length < wanted)
    return SINO_REFUSE(reader->error, "%s: it is cut off inside its SIGPROC header.",
                       sino_input_name(reader->input));
  if (wanted)
    memcpy(to, bytes, wanted);
  sino_input_skip(reader->input, wanted);
  return true;
}

/* `text` holds `most` + 1 bytes. */
static bool take_string(Reader *reader, char *text, uint32_t most, const char *after) {
  uint32_t length = 0;
  if (!take(reader, &length, sizeof length))
    return false;
  if (length > most)
    return SINO_REFUSE(reader->error,
                       "%s: its SIGPROC header is damaged after \"%s\": a text of %u bytes is over "
                       "the limit of %u.",
                       sino_input_name(reader->input), after, length, most);
  text[length] = 0;
  return take(reader, text, length);
}

static bool starts_with_key(const guint8 *bytes, size_t available) {
  uint32_t length = 0;
  if (available < sizeof length)
    return false;
  memcpy(&length, bytes, sizeof length);
  if (length < 2 || length > MAX_KEY || length > available - sizeof length)
    return false;
  for (size_t i = sizeof length; i < sizeof length + length; i++)
    if (!g_ascii_isalnum(bytes[i]) && bytes[i] != '_')
      return false;
  return true;
}

/* An unknown key's value is never taken for the next key. It is skipped if just one of the possible
 * sizes is followed by a key. */
static bool skip_unknown(Reader *reader, const char *key) {
  const guint8 *bytes = NULL;
  size_t length = 0, fits = 0, size = 0;
  uint32_t string_length = 0;
  if (!sino_input_peek(reader->input, 512, &bytes, &length, reader->error))
    return false;
  memcpy(&string_length, bytes, MIN(length, sizeof string_length));
  const size_t sizes[] = {BYTE, INT, DOUBLE, sizeof string_length + string_length};
  for (size_t i = 0; i < G_N_ELEMENTS(sizes); i++)
    if (sizes[i] != size && sizes[i] < length &&
        starts_with_key(bytes + sizes[i], length - sizes[i]))
      size = sizes[i], fits++;
  const char *name = sino_input_name(reader->input);
  if (fits != 1)
    return SINO_REFUSE(reader->error, "%s: unknown SIGPROC header key \"%s\", of unclear size.",
                       name, key);
  sino_warn(reader->warnings, "%s: skipped the unknown SIGPROC header key \"%s\".", name, key);
  sino_input_skip(reader->input, size);
  return true;
}

/* From DDMMSS.S as one number. */
static double unpack_angle(double packed) {
  double size = fabs(packed);
  return copysign(floor(size / 1e4) + floor(fmod(size, 1e4) / 100) / 60 + fmod(size, 100) / 3600,
                  packed);
}

static void store_integer(Reader *reader, const char *key, int32_t value) {
  SinoRadioStream *radio = reader->radio;
  if (g_str_equal(key, "nchans"))
    radio->band.nchans = value;
  else if (g_str_equal(key, "nbits"))
    radio->samples.nbits = value;
  else if (g_str_equal(key, "nifs"))
    radio->samples.products = value ? value : 1;
  else if (g_str_equal(key, "nsamples"))
    radio->spectra = (uint32_t)value;
  else if (g_str_equal(key, "barycentric"))
    radio->barycentric = value != 0;
  else if (g_str_equal(key, "ibeam"))
    radio->beam = MAX(value, -1);
  else if (g_str_equal(key, "data_type") && value == 2)
    reader->doubts->is_series = true;
}

static void store_double(Reader *reader, const char *key, double value) {
  SinoRadioStream *radio = reader->radio;
  if (g_str_equal(key, "tsamp"))
    radio->band.tsamp_s = value;
  else if (g_str_equal(key, "tstart") && value >= 0 && value <= 1e6)
    radio->start = sino_mjd_of(value);
  else if (g_str_equal(key, "fch1"))
    radio->band.fch1_mhz = value;
  else if (g_str_equal(key, "foff"))
    radio->band.foff_mhz = value;
  else if (g_str_equal(key, "refdm"))
    radio->dm = value;
  else if (g_str_equal(key, "src_raj"))
    radio->ra_deg = 15 * unpack_angle(value);
  else if (g_str_equal(key, "src_dej"))
    radio->dec_deg = unpack_angle(value);
  else if (g_str_equal(key, "fchannel"))
    g_array_append_val(reader->channel_mhz, value);
}

static bool read_value(Reader *reader, const char *key) {
  union {
    int8_t byte;
    int32_t integer;
    double real;
    char text[MAX_STRING + 1];
  } value = {0};
  Type type = type_of(key);
  if (type == UNKNOWN)
    return skip_unknown(reader, key);
  if (type == STRING ? !take_string(reader, value.text, MAX_STRING, key)
                     : !take(reader, &value, type == LONG ? sizeof(int64_t) : type))
    return false;
  if (type == INT)
    store_integer(reader, key, value.integer);
  if (type == DOUBLE)
    store_double(reader, key, value.real);
  if (type == BYTE) {
    reader->radio->samples.is_signed = value.byte != 0;
    reader->doubts->sign_unclear = value.byte > 0;
  }
  if (g_str_equal(key, "source_name"))
    g_strlcpy(reader->radio->target, g_strstrip(value.text), sizeof reader->radio->target);
  return true;
}

static bool use_channel_table(Reader *reader) {
  const double *mhz = (const double *)reader->channel_mhz->data;
  SinoBand *band = &reader->radio->band;
  int count = (int)reader->channel_mhz->len;
  if (!count)
    return true;
  band->nchans = count;
  band->fch1_mhz = mhz[0];
  band->foff_mhz = (mhz[count - 1] - mhz[0]) / MAX(count - 1, 1);
  for (int i = 0; i < count; i++)
    if (!(fabs(mhz[0] + i * band->foff_mhz - mhz[i]) <= 0.01 * fabs(band->foff_mhz)))
      return SINO_REFUSE(reader->error, "%s: its channels are not evenly spaced, at number %d.",
                         sino_input_name(reader->input), i);
  return true;
}

bool sino_sigproc_read(SinoInput *input, SinoRadioStream *radio, SinoSigprocDoubts *doubts,
                       GPtrArray *warnings, SinoError *error) {
  g_autoptr(GArray) channel_mhz = g_array_new(FALSE, FALSE, sizeof(double));
  Reader reader = {input, radio, doubts, channel_mhz, warnings, error};
  char key[MAX_KEY + 1] = "", before[MAX_KEY + 1] = "";
  for (int entries = 0; !g_str_equal(key, "HEADER_END"); entries++) {
    g_strlcpy(before, key, sizeof before);
    if (entries == MAX_ENTRIES)
      return SINO_REFUSE(error, "%s: its SIGPROC header has no end within the limit of %d keys.",
                         sino_input_name(input), MAX_ENTRIES);
    if (!take_string(&reader, key, MAX_KEY, before) || !read_value(&reader, key))
      return false;
  }
  return use_channel_table(&reader);
}

static void put(GByteArray *header, const char *key, const void *value, size_t bytes) {
  uint32_t length = (uint32_t)strlen(key);
  g_byte_array_append(header, (const guint8 *)&length, sizeof length);
  g_byte_array_append(header, (const guint8 *)key, length);
  if (bytes)
    g_byte_array_append(header, value, (guint)bytes);
}

static double pack_angle(double angle) {
  double seconds = round(fabs(angle) * 3600e4) / 1e4;
  return copysign(1e4 * floor(seconds / 3600) + 100 * floor(fmod(seconds, 3600) / 60) +
                      fmod(seconds, 60),
                  angle);
}

GBytes *sino_sigproc_header(const SinoRadioStream *radio) {
  const SinoBand *band = &radio->band;
  GByteArray *header = g_byte_array_new();
  put(header, "HEADER_START", NULL, 0);
  put(header, "source_name", NULL, 0);
  put(header, radio->target, NULL, 0);
  put(header, "data_type", &(int32_t){band->nchans > 1 ? 1 : 2}, INT);
  put(header, "barycentric", &(int32_t){radio->barycentric}, INT);
  put(header, "nchans", &band->nchans, INT);
  put(header, "nbits", &radio->samples.nbits, INT);
  put(header, "nifs", &radio->samples.products, INT);
  if (radio->spectra <= INT32_MAX)
    put(header, "nsamples", &(int32_t){(int32_t)radio->spectra}, INT);
  put(header, "tstart", &(double){sino_mjd_after(radio->start, 0)}, DOUBLE);
  put(header, "tsamp", &band->tsamp_s, DOUBLE);
  put(header, "fch1", &band->fch1_mhz, DOUBLE);
  put(header, "foff", &band->foff_mhz, DOUBLE);
  if (band->nchans == 1)
    put(header, "refdm", &radio->dm, DOUBLE);
  if (isfinite(radio->ra_deg) && isfinite(radio->dec_deg)) {
    put(header, "src_raj", &(double){pack_angle(radio->ra_deg / 15)}, DOUBLE);
    put(header, "src_dej", &(double){pack_angle(radio->dec_deg)}, DOUBLE);
  }
  put(header, "HEADER_END", NULL, 0);
  return g_byte_array_free_to_bytes(header);
}
