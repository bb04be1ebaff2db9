#include "formats/radio.h"
#include "formats/dada.h"
#include "formats/presto.h"
#include "formats/psrfits.h"
#include "formats/sigproc.h"

#include <math.h>

#define FORMATS "SIGPROC (.fil, .tim), PSRFITS, PSRDADA or PRESTO (.dat)"

enum { SIGN_BYTES = 8192 };

static const SinoRadioStream UNKNOWN = {.samples.products = 1,
                                        .band = {0, NAN, NAN, NAN},
                                        .start.fraction = NAN,
                                        .dm = NAN,
                                        .beam = -1,
                                        .ra_deg = NAN,
                                        .dec_deg = NAN};

struct SinoRadioReader {
  SinoInput *input;
  GCancellable *cancel;
  SinoStream stream;
  SinoSigprocDoubts doubts;
  SinoDadaLayout dada;
  SinoPsrfits *psrfits; /* reads in place of `input` */
  uint64_t promised, taken, filled;
  guint8 tail[sizeof SINO_SIGPROC_START - 2]; /* the last bytes read */
  bool met_header;
  size_t spare_bits; /* after the last whole spectrum */
};

static bool has_suffix(const char *path, const char *suffix) {
  size_t length = strlen(path);
  return length > 4 && g_ascii_strcasecmp(path + length - 4, suffix) == 0;
}

/* The same name with a suffix of three letters, in the same case. */
static char *sibling(const char *path, const char *suffix) {
  size_t length = strlen(path);
  g_autofree char *cased =
      g_ascii_isupper(path[length - 1]) ? g_ascii_strup(suffix, -1) : g_strdup(suffix);
  return g_strdup_printf("%.*s%s", (int)length - 4, path, cased);
}

/* Bare samples, described by an .inf or by settings alone. */
static bool read_bare_header(SinoRadioReader *reader, const SinoOptions *settings, const char *path,
                             SinoError *error) {
  SinoRadioStream *radio = &reader->stream.radio;
  const char *name = reader->stream.name, *inf = settings->at[SINO_SET_INF].text;
  g_autofree char *beside = has_suffix(path, ".dat") ? sibling(path, ".inf") : NULL;
  bool described = settings->at[SINO_SET_TSAMP].given;
  radio->band.nchans = 1;
  radio->samples.nbits = 32;
  reader->stream.format = "presto";
  if (inf || (beside && g_file_test(beside, G_FILE_TEST_EXISTS)))
    return sino_presto_read(inf ? inf : beside, radio, error);
  reader->stream.format = "raw";
  if (beside)
    return described ||
           SINO_REFUSE(error, "%s: its header %s is missing. Give --inf or --tsamp.", name, beside);
  if (sino_input_remaining(reader->input) < 0 || g_str_equal(path, "-"))
    return described || SINO_REFUSE(error,
                                    "%s: not SIGPROC, for it does not start with HEADER_START. For "
                                    "bare float32 samples, give --inf or --tsamp.",
                                    name);
  return SINO_REFUSE(error, "%s: unknown format. Expected " FORMATS ".", name);
}

static bool read_psrfits_header(SinoRadioReader *reader, const SinoOptions *settings,
                                const char *path, SinoError *error) {
  if (sino_input_remaining(reader->input) < 0 || g_str_equal(path, "-"))
    return SINO_REFUSE(error, "%s: PSRFITS cannot be read from a pipe. Name the file.",
                       reader->stream.name);
  reader->stream.format = "psrfits";
  reader->psrfits = sino_psrfits_open(path, settings, &reader->stream.radio, error);
  return reader->psrfits != NULL;
}

static bool read_header(SinoRadioReader *reader, const SinoOptions *settings, const char *path,
                        GPtrArray *warnings, SinoError *error) {
  SinoRadioStream *radio = &reader->stream.radio;
  *radio = UNKNOWN;
  SinoFileKind kind = SINO_FILE_OTHER;
  const char *what = NULL;
  if (!sino_input_identify(reader->input, &kind, &what, error))
    return false;
  if (kind == SINO_FILE_OTHER)
    return read_bare_header(reader, settings, path, error);
  if (kind == SINO_FILE_FITS)
    return read_psrfits_header(reader, settings, path, error);
  if (kind == SINO_FILE_DADA) {
    reader->stream.format = "psrdada";
    bool ok = sino_dada_read(reader->input, radio, &reader->dada, error);
    reader->doubts.sign_unclear = !radio->voltage_parts;
    radio->samples.is_signed = radio->voltage_parts;
    return ok;
  }
  if (kind != SINO_FILE_SIGPROC)
    return SINO_REFUSE(error, "%s: this is %s. Expected " FORMATS ".", reader->stream.name, what);
  reader->stream.format = "sigproc";
  if (!sino_sigproc_read(reader->input, radio, &reader->doubts, warnings, error))
    return false;
  if (reader->doubts.is_series)
    radio->band.nchans = 1;
  return true;
}

static void override(SinoRadioStream *radio, const SinoOptions *settings) {
  const SinoOptionValue *at = settings->at;
  SinoSampleFormat *samples = &radio->samples;
  SinoBand *band = &radio->band;
  band->nchans = samples->nchans = (int)sino_option_or(settings, SINO_SET_NCHANS, band->nchans);
  band->tsamp_s = sino_option_or(settings, SINO_SET_TSAMP, band->tsamp_s);
  band->fch1_mhz = sino_option_or(settings, SINO_SET_FCH1, band->fch1_mhz);
  band->foff_mhz = sino_option_or(settings, SINO_SET_FOFF, band->foff_mhz);
  if (at[SINO_SET_NBITS].given)
    samples->nbits = 1 << (int)at[SINO_SET_NBITS].value;
  samples->is_signed = sino_option_or(settings, SINO_SET_SIGNED, samples->is_signed) != 0;
  samples->products = (int)sino_option_or(settings, SINO_SET_NIFS, samples->products);
  int summed = MIN(samples->products, samples->summed ? samples->summed : 2);
  samples->summed = (int)sino_option_or(settings, SINO_SET_SUM_IFS, summed);
  radio->barycentric = sino_option_or(settings, SINO_SET_TIME_FRAME, radio->barycentric) != 0;
  if (at[SINO_SET_TARGET].given)
    g_strlcpy(radio->target, at[SINO_SET_TARGET].text, sizeof radio->target);
  radio->beam = (int)sino_option_or(settings, SINO_SET_BEAM, radio->beam);
  radio->ra_deg = sino_option_or(settings, SINO_SET_RA, radio->ra_deg);
  radio->dec_deg = sino_option_or(settings, SINO_SET_DEC, radio->dec_deg);
  radio->dm = sino_option_or(settings, SINO_SET_REFDM, radio->dm);
  if (band->nchans > 1 || !isfinite(radio->dm))
    radio->dm = NAN;
}

static bool check(const SinoStream *stream, SinoError *error) {
  const SinoSampleFormat *samples = &stream->radio.samples;
  const SinoBand *band = &stream->radio.band;
  double last_mhz = band->fch1_mhz + (band->nchans - 1.0) * band->foff_mhz;
  bool many = band->nchans > 1;
  const struct {
    const char *key;
    double value;
    bool valid;
    const char *range;
  } fields[] = {
      {"nchans", band->nchans, band->nchans >= 1 && band->nchans <= SINO_MAX_CHANNELS,
       "from 1 to 65536"},
      {"nbits", samples->nbits, samples->nbits >= 1 && 32 % samples->nbits == 0,
       "1, 2, 4, 8, 16 or 32"},
      {"nifs", samples->products, samples->products >= 1 && samples->products <= 4, "from 1 to 4"},
      {"tsamp", band->tsamp_s, band->tsamp_s >= 1e-9 && band->tsamp_s <= 1e4, "from 1e-9 to 1e4 s"},
      {"fch1", band->fch1_mhz, !many || (band->fch1_mhz >= 1e-3 && band->fch1_mhz <= 1e7),
       "from 0.001 to 1e7 MHz"},
      {"foff", band->foff_mhz,
       !many || (fabs(band->foff_mhz) > 1e-9 && last_mhz >= 1e-3 && last_mhz <= 1e7),
       "a step that keeps the band within 0.001 to 1e7 MHz"},
  };
  for (size_t i = 0; i < G_N_ELEMENTS(fields); i++) {
    const char *key = fields[i].key;
    if (!fields[i].valid && (isnan(fields[i].value) || fields[i].value == 0))
      return SINO_REFUSE(error, "%s: its header gives no %s. Give it with --%s.", stream->name, key,
                         key);
    if (!fields[i].valid)
      return SINO_REFUSE(error, "%s: %s cannot be %.10g. It must be %s. Give it with --%s.",
                         stream->name, key, fields[i].value, fields[i].range, key);
  }
  return samples->summed <= samples->products ||
         SINO_REFUSE(error, "%s: --sum-ifs exceeds its %d products.", stream->name,
                     samples->products);
}

/* Read the wrong way, samples near the middle of their range fall at both of its ends. */
static bool decide_sign(SinoRadioReader *reader, GPtrArray *warnings, SinoError *error) {
  SinoSampleFormat *samples = &reader->stream.radio.samples;
  const guint8 *bytes = NULL;
  size_t length = 0, step = (size_t)samples->nbits / 8;
  if (!sino_input_peek(reader->input, SIGN_BYTES, &bytes, &length, error))
    return false;
  double sums[2] = {0}, squares[2] = {0}, count = floor((double)length / (double)step);
  for (size_t i = step - 1; i < length; i += step)
    for (int is_signed = 0; is_signed < 2; is_signed++) {
      double value = bytes[i] - (is_signed && bytes[i] > INT8_MAX ? 256 : 0);
      sums[is_signed] += value;
      squares[is_signed] += value * value;
    }
  samples->is_signed =
      count * squares[1] - sums[1] * sums[1] <= count * squares[0] - sums[0] * sums[0];
  sino_warn(warnings,
            "%s: its header leaves the sign unclear. The samples look %s; --signed overrides that.",
            reader->stream.name, samples->is_signed ? "signed" : "unsigned");
  return true;
}

static void warn_of_length(const SinoRadioReader *reader, uint64_t held, GPtrArray *warnings) {
  const char *name = reader->stream.name;
  if (reader->promised > held)
    sino_warn(warnings,
              "%s is cut off: it ends after %" G_GUINT64_FORMAT " of the %" G_GUINT64_FORMAT
              " samples that its header gives.",
              name, held, reader->promised);
  else if (reader->spare_bits >= 8)
    sino_warn(warnings,
              "%s is cut off inside sample %" G_GUINT64_FORMAT ". The samples before it are used.",
              name, held);
}

static bool measure_psrfits(SinoRadioReader *reader, GPtrArray *warnings, SinoError *error) {
  SinoRadioStream *radio = &reader->stream.radio;
  if (!sino_psrfits_measure(reader->psrfits, radio, &reader->promised, warnings, error))
    return false;
  warn_of_length(reader, radio->spectra, warnings);
  return true;
}

static size_t stored_bits(const SinoRadioStream *radio) {
  return sino_spectrum_bits(&radio->samples) * (size_t)MAX(radio->voltage_parts, 1);
}

static bool apply_dada_layout(SinoRadioReader *reader, SinoError *error) {
  SinoRadioStream *radio = &reader->stream.radio;
  double before = 8 * reader->dada.offset_bytes / (double)stored_bits(radio);
  if (before != 0)
    radio->start = sino_mjd_plus(radio->start, before * radio->band.tsamp_s);
  reader->dada.interleaved &=
      radio->samples.products > 1 && radio->band.nchans > 1 && !radio->voltage_parts;
  return !reader->dada.interleaved || radio->samples.nbits >= 8 ||
         SINO_REFUSE(error, "%s: products of under 8 bits are read only with ORDER TPF.",
                     reader->stream.name);
}

static bool measure(SinoRadioReader *reader, GPtrArray *warnings, SinoError *error) {
  SinoRadioStream *radio = &reader->stream.radio;
  size_t bits = stored_bits(radio), length = 0;
  const guint8 *bytes = NULL;
  if (!sino_input_peek(reader->input, sino_divide_up(bits, 8), &bytes, &length, error))
    return false;
  if (8 * length < bits)
    return SINO_REFUSE(error, "%s: it has a header, but not one whole sample.",
                       reader->stream.name);

  int64_t remaining = sino_input_remaining(reader->input);
  reader->promised = radio->spectra;
  radio->spectra = 0;
  if (remaining < 0)
    return true;
  uint64_t held = (uint64_t)remaining * 8 / bits;
  reader->spare_bits = (uint64_t)remaining * 8 % bits;
  radio->spectra = reader->promised ? MIN(reader->promised, held) : held;
  if (held > radio->spectra && (held - radio->spectra) * bits >= 8)
    sino_warn(warnings,
              "%s holds %" G_GUINT64_FORMAT " samples, but only the %" G_GUINT64_FORMAT
              " that its header gives are used.",
              reader->stream.name, held, radio->spectra);
  else
    warn_of_length(reader, held, warnings);
  return true;
}

static bool open_stream(SinoRadioReader *reader, const char *given, const SinoOptions *settings,
                        GPtrArray *warnings, SinoError *error) {
  if (!given)
    return SINO_REFUSE(error, "no input was given.");
  g_autofree char *path = has_suffix(given, ".inf") ? sibling(given, ".dat") : g_strdup(given);
  reader->input = sino_input_open(path, reader->cancel, error);
  if (!reader->input)
    return false;
  SinoStream *stream = &reader->stream;
  g_strlcpy(stream->name, sino_input_name(reader->input), sizeof stream->name);
  if (!read_header(reader, settings, path, warnings, error))
    return false;
  SinoRadioStream *radio = &stream->radio;
  bool products_known =
      radio->samples.summed || radio->voltage_parts || settings->at[SINO_SET_SUM_IFS].given;
  override(radio, settings);
  if (!check(stream, error) || !apply_dada_layout(reader, error) ||
      !(reader->psrfits ? measure_psrfits : measure)(reader, warnings, error))
    return false;
  if (settings->at[SINO_SET_TSTART].given)
    sino_parse_mjd(settings->at[SINO_SET_TSTART].text, &radio->start);

  const SinoSampleFormat *samples = reader->psrfits ? &radio->stored : &radio->samples;
  if (samples->products > 1 && !products_known)
    sino_warn(warnings,
              "%s has %d products, and the first two are added. For IQUV, give --sum-ifs 1.",
              stream->name, samples->products);
  bool unclear = reader->doubts.sign_unclear && !settings->at[SINO_SET_SIGNED].given;
  return !unclear || samples->nbits < 8 || samples->nbits > 16 ||
         decide_sign(reader, warnings, error);
}

SinoRadioReader *sino_radio_open(const SinoOptions *settings, GCancellable *cancel,
                                 GPtrArray *warnings, SinoError *error) {
  return sino_radio_open_path(settings->at[SINO_SET_INPUT].text, settings, cancel, warnings, error);
}

SinoRadioReader *sino_radio_open_path(const char *path, const SinoOptions *settings,
                                      GCancellable *cancel, GPtrArray *warnings, SinoError *error) {
  SinoRadioReader *reader = g_new0(SinoRadioReader, 1);
  reader->stream.kind = SINO_JOB_PULSAR;
  reader->cancel = cancel; /* the input holds the reference */
  if (!open_stream(reader, path, settings, warnings, error))
    g_clear_pointer(&reader, sino_radio_close);
  return reader;
}

void sino_radio_close(SinoRadioReader *reader) {
  g_clear_pointer(&reader->input, sino_input_close);
  g_clear_pointer(&reader->psrfits, sino_psrfits_close);
  g_free(reader);
}

const SinoStream *sino_radio_stream(const SinoRadioReader *reader) {
  return &reader->stream;
}

bool sino_radio_from_settings(const SinoOptions *settings, SinoStream *stream, SinoError *error) {
  const SinoOptionValue *at = settings->at;
  SinoRadioStream *radio = &stream->radio;
  *radio = UNKNOWN;
  if (sino_option_or(settings, SINO_SET_NCHANS,
                     at[SINO_SET_REFDM].given || at[SINO_SET_INF].given) == 1)
    radio->band.nchans = 1, radio->samples.nbits = 32;
  if (at[SINO_SET_INF].given && !sino_presto_read(at[SINO_SET_INF].text, radio, error))
    return false;
  radio->spectra = 0;
  override(radio, settings);
  if (at[SINO_SET_TSTART].given)
    sino_parse_mjd(at[SINO_SET_TSTART].text, &radio->start);
  return check(stream, error);
}

bool sino_radio_check_power(const SinoStream *stream, SinoError *error) {
  return !stream->radio.voltage_parts ||
         SINO_REFUSE(error,
                     "%s: it holds voltages, not detected power. Make a filterbank of it first, as "
                     "DSPSR's digifil does.",
                     stream->name);
}

void sino_radio_limit(SinoRadioReader *reader, uint64_t spectra) {
  reader->stream.radio.spectra = MIN(reader->stream.radio.spectra, spectra);
}

/* Returns how many of these bytes come before another file's header, as after `cat a.fil b.fil`. */
static size_t before_next_header(SinoRadioReader *reader, const guint8 *bytes, size_t length) {
  const size_t keep = sizeof reader->tail;
  guint8 seam[2 * sizeof reader->tail] = {0};
  memcpy(seam, reader->tail, keep);
  memcpy(seam + keep, bytes, MIN(keep, length));
  const guint8 *found = memmem(seam, sizeof seam, SINO_SIGPROC_START, keep + 1)
                            ? bytes
                            : memmem(bytes, length, SINO_SIGPROC_START, keep + 1);
  memcpy(reader->tail, length < keep ? seam + length : bytes + length - keep, keep);
  reader->met_header = found != NULL;
  return found ? (size_t)(found - bytes) : length;
}

bool sino_radio_read(SinoRadioReader *reader, void *raw, size_t capacity, size_t *spectra,
                     GPtrArray *warnings, SinoError *error) {
  const SinoRadioStream *radio = &reader->stream.radio;
  size_t bits = sino_spectrum_bits(&radio->samples), length = 0;
  if (!sino_radio_check_power(&reader->stream, error))
    return false;
  if (radio->spectra)
    capacity = MIN(capacity, radio->spectra - reader->taken);
  if (reader->psrfits) {
    bool ok = sino_psrfits_read(reader->psrfits, raw, capacity, spectra, &reader->filled, error);
    reader->taken += *spectra;
    return ok;
  }
  /* Whole stretches, so that a pause in a pipe does not move those after it. */
  if (!reader->met_header &&
      !sino_input_read(reader->input, raw, sino_divide_up(capacity * bits, 8),
                       SINO_CLEAN_STRETCH * bits / 8, &length, error))
    return false;
  if (length)
    length = before_next_header(reader, raw, length);
  *spectra = MIN(8 * length / bits, capacity);
  if (reader->met_header && !*spectra)
    return SINO_REFUSE(error,
                       "%s: a second SIGPROC header comes after sample %" G_GUINT64_FORMAT
                       ", and the search ends there. Name the files one after another.",
                       reader->stream.name, reader->taken);
  if (reader->dada.interleaved)
    sino_dada_reorder(&radio->samples, raw, *spectra);
  reader->taken += *spectra;
  reader->spare_bits = length ? 8 * length % bits : reader->spare_bits;
  if (!*spectra && !g_cancellable_is_cancelled(reader->cancel)) {
    if (reader->taken < radio->spectra) /* the file shrank */
      reader->promised = MAX(reader->promised, radio->spectra);
    if (reader->taken != radio->spectra)
      warn_of_length(reader, reader->taken, warnings);
  }
  return true;
}

uint64_t sino_radio_filled(const SinoRadioReader *reader) {
  return reader->filled;
}

uint64_t sino_radio_lost(const SinoRadioReader *reader) {
  return reader->promised > reader->taken ? reader->promised - reader->taken : 0;
}
