#include "formats/psrfits.h"

#include <fitsio.h>
#include <glib/gstdio.h>
#include <math.h>

enum {
  RECORD_BYTES = 2880, /* CFITSIO reads only whole records */
  MAX_ROW_SPECTRA = 1 << 30,
  MAX_LOST_PER_ROW = 100, /* with more, OFFS_SUB is taken to be damaged */
  PART_SAMPLES = 1 << 18, /* unpacked at once */
};

typedef struct {
  int number; /* 0 if the table lacks it */
  int type;
  LONGLONG length;
} Column;

struct SinoPsrfits {
  fitsfile *fits;
  char *name;
  SinoSampleFormat format;
  Column data, scales, offsets, weights;
  double zero;
  uint64_t row_spectra, spectra, position;
  GArray *places; /* of uint64_t: each row's first spectrum */
  guint row;      /* that holds `position`, or else comes after it */
  float *scale, *offset, *weight, *values;
  guint8 *packed;
};

static bool succeeded(const SinoPsrfits *file, int status, SinoError *error) {
  if (!status)
    return true;
  char why[FLEN_STATUS];
  fits_get_errstatus(status, why);
  fits_clear_errmsg();
  return SINO_REFUSE(error, "%s: this FITS file is cut off or damaged (%s). Copy it again.",
                     file->name, why);
}

/* Empty if the key is absent. */
static char *text_key(SinoPsrfits *file, const char *key, char text[FLEN_VALUE]) {
  int status = 0;
  if (fits_read_key_str(file->fits, key, text, NULL, &status))
    text[0] = 0;
  return g_strstrip(text);
}

/* Writers put text, such as "*", in numeric keys that they do not use. */
static double number_key(SinoPsrfits *file, const char *key, double otherwise) {
  char text[FLEN_VALUE];
  double value = 0;
  return sino_parse_number(g_strdelimit(text_key(file, key, text), "Dd", 'E'), &value) ? value
                                                                                       : otherwise;
}

static int count_key(SinoPsrfits *file, const char *key, int otherwise) {
  return (int)fmax(fmin(number_key(file, key, otherwise), G_MAXINT), -1);
}

static double angle_key(SinoPsrfits *file, const char *key) {
  char text[FLEN_VALUE];
  double value = 0;
  return sino_parse_sexagesimal(text_key(file, key, text), &value) ? value : NAN;
}

static Column find_column(SinoPsrfits *file, const char *name) {
  g_autofree char *pattern = g_strdup(name);
  Column column = {0};
  int status = 0;
  fits_get_colnum(file->fits, CASEINSEN, pattern, &column.number, &status);
  fits_get_coltypell(file->fits, column.number, &column.type, &column.length, NULL, &status);
  return status ? (Column){0} : column;
}

static bool read_primary(SinoPsrfits *file, SinoRadioStream *radio, SinoError *error) {
  char text[FLEN_VALUE];
  if (g_str_equal(text_key(file, "OBS_MODE", text), "PSR") || g_str_equal(text, "CAL"))
    return SINO_REFUSE(error, "%s: it holds folded profiles (OBS_MODE %s). Give search-mode data.",
                       file->name, text);
  g_strlcpy(radio->target, text_key(file, "SRC_NAME", text), sizeof radio->target);
  radio->beam = count_key(file, "IBEAM", -1);
  radio->ra_deg = 15 * angle_key(file, "RA");
  radio->dec_deg = angle_key(file, "DEC");
  int day = count_key(file, "STT_IMJD", -1);
  double seconds = number_key(file, "STT_SMJD", 0) + number_key(file, "STT_OFFS", 0);
  if (day >= 0)
    radio->start = sino_mjd_plus((SinoMjd){day, 0}, seconds);
  return true;
}

/* DAT_FREQ rules, since the keys that describe the band are often wrong or unset. */
static bool read_band(SinoPsrfits *file, double center_mhz, bool overridden, SinoBand *band,
                      SinoError *error) {
  band->foff_mhz = number_key(file, "CHAN_BW", NAN);
  band->fch1_mhz = center_mhz - 0.5 * (band->nchans - 1.0) * band->foff_mhz;
  Column column = find_column(file, "DAT_FREQ");
  int count = band->nchans, status = 0;
  if (count < 1 || count > SINO_MAX_CHANNELS || column.length < count)
    return true;
  g_autofree double *mhz = g_new0(double, count);
  fits_read_col_dbl(file->fits, column.number, 1, 1, count, 0, mhz, NULL, &status);
  if (status || !(mhz[0] > 0))
    return succeeded(file, status, error);
  band->fch1_mhz = mhz[0];
  if (count > 1)
    band->foff_mhz = (mhz[count - 1] - mhz[0]) / (count - 1);
  for (int i = 1; i < count && !overridden; i++)
    if (fabs(mhz[i] - mhz[0] - i * band->foff_mhz) > 0.25 * fabs(band->foff_mhz))
      return SINO_REFUSE(error,
                         "%s: the channels in DAT_FREQ are not evenly spaced. If they should be, "
                         "give --fch1 and --foff.",
                         file->name);
  return true;
}

static bool read_headers(SinoPsrfits *file, const SinoOptions *settings, SinoRadioStream *radio,
                         SinoError *error) {
  int status = 0;
  char text[FLEN_VALUE], table[] = "SUBINT";
  fits_open_diskfile(&file->fits, file->name, READONLY, &status);
  if (!succeeded(file, status, error) || !read_primary(file, radio, error))
    return false;
  double center_mhz = number_key(file, "OBSFREQ", NAN);
  if (fits_movnam_hdu(file->fits, BINARY_TBL, table, 0, &status))
    return SINO_REFUSE(error,
                       "%s: this FITS file has no SUBINT table, so it is cut off or is not "
                       "PSRFITS. Give a search-mode file.",
                       file->name);
  if (number_key(file, "NAXIS2", 0) < 1)
    return SINO_REFUSE(error, "%s: it has a header, but not one whole row.", file->name);
  radio->band.nchans = count_key(file, "NCHAN", 0);
  radio->band.tsamp_s = number_key(file, "TBIN", NAN);
  radio->samples.nbits = count_key(file, "NBITS", 0);
  radio->samples.is_signed = count_key(file, "SIGNINT", 0) == 1;
  radio->samples.products = count_key(file, "NPOL", 1);
  if (g_str_has_prefix(text_key(file, "POL_TYPE", text), "AABB"))
    radio->samples.summed = MIN(radio->samples.products, 2);
  else if (text[0] == 'I' || g_str_has_prefix(text, "STOKE") || g_str_equal(text, "AA+BB"))
    radio->samples.summed = 1;
  file->zero = number_key(file, "ZERO_OFF", 0);
  return read_band(file, center_mhz, settings->at[SINO_SET_FOFF].given, &radio->band, error);
}

SinoPsrfits *sino_psrfits_open(const char *path, const SinoOptions *settings,
                               SinoRadioStream *radio, SinoError *error) {
  SinoPsrfits *file = g_new0(SinoPsrfits, 1);
  file->name = g_strdup(path);
  file->places = g_array_new(FALSE, FALSE, sizeof(uint64_t));
  if (!read_headers(file, settings, radio, error))
    g_clear_pointer(&file, sino_psrfits_close);
  return file;
}

void sino_psrfits_close(SinoPsrfits *file) {
  int status = 0;
  if (file->fits)
    fits_close_file(file->fits, &status);
  g_array_unref(file->places);
  g_free(file->scale);
  g_free(file->offset);
  g_free(file->weight);
  g_free(file->values);
  g_free(file->packed);
  g_free(file->name);
  g_free(file);
}

static size_t spectrum_samples(const SinoPsrfits *file) {
  return (size_t)file->format.nchans * (size_t)file->format.products;
}

static bool find_columns(SinoPsrfits *file, SinoError *error) {
  const SinoSampleFormat *format = &file->format;
  Column data = file->data = find_column(file, "DATA");
  file->scales = find_column(file, "DAT_SCL");
  file->offsets = find_column(file, "DAT_OFFS");
  file->weights = find_column(file, "DAT_WTS");
  int row_spectra = count_key(file, "NSBLK", 0);
  if (row_spectra > MAX_ROW_SPECTRA)
    return SINO_REFUSE(error, "%s: NSBLK is %.0f, and the limit is %d.", file->name,
                       number_key(file, "NSBLK", 0), MAX_ROW_SPECTRA);
  if (row_spectra < 1)
    return SINO_REFUSE(error, "%s: it has no valid NSBLK. Give a search-mode file.", file->name);
  file->row_spectra = (uint64_t)row_spectra;
  uint64_t bits = file->row_spectra * sino_spectrum_bits(format), length = (uint64_t)data.length;
  bool fits = format->nbits <= 8 ? (data.type == TBYTE && length == (bits + 7) / 8) ||
                                       (data.type == TBIT && length == bits)
                                 : data.type == (format->nbits == 16 ? TSHORT : TFLOAT) &&
                                       length * (uint64_t)format->nbits == bits;
  if (!fits)
    return SINO_REFUSE(error,
                       "%s: its DATA column does not hold %d spectra of %d channels, %d products "
                       "and %d bits. Give the right --nchans, --nifs or --nbits.",
                       file->name, row_spectra, format->nchans, format->products, format->nbits);
  const Column *levels[] = {&file->scales, &file->offsets, &file->weights};
  for (size_t i = 0; i < G_N_ELEMENTS(levels); i++)
    if (levels[i]->number && levels[i]->length < format->nchans)
      return SINO_REFUSE(error,
                         "%s: DAT_SCL, DAT_OFFS or DAT_WTS has fewer entries than the %d channels. "
                         "Give the right --nchans.",
                         file->name, format->nchans);
  return true;
}

static uint64_t whole_rows(SinoPsrfits *file, uint64_t claimed) {
  LONGLONG header = 0, data = 0, end = 0;
  int status = 0;
  GStatBuf about;
  if (fits_get_hduaddrll(file->fits, &header, &data, &end, &status) || g_stat(file->name, &about))
    return 0;
  LONGLONG bytes = about.st_size / RECORD_BYTES * RECORD_BYTES - data;
  return MIN(claimed, (uint64_t)MAX(bytes, 0) / (uint64_t)fmax(number_key(file, "NAXIS1", 1), 1));
}

/* OFFS_SUB is a row's centre. A row where it is 0 or unchanged follows the one before. `lead_rows`
 * is how many rows of the observation come before this file. */
static bool place_rows(SinoPsrfits *file, uint64_t rows, double row_s, double *lead_rows,
                       SinoError *error) {
  Column column = find_column(file, "OFFS_SUB");
  double origin_s = NAN, before_s = 0, next = 0;
  for (uint64_t row = 0; row < rows; row++) {
    double center_s = 0, place = next;
    int status = 0;
    if (column.number)
      fits_read_col_dbl(file->fits, column.number, (LONGLONG)row + 1, 1, 1, 0, &center_s, NULL,
                        &status);
    if (!succeeded(file, status, error))
      return false;
    if (isfinite(center_s) && center_s != 0 && center_s != before_s) {
      origin_s = isnan(origin_s) ? center_s - (next + 0.5) * row_s : origin_s;
      place = round((center_s - origin_s) / row_s - 0.5);
      before_s = center_s;
    }
    if (!(place >= next && place <= (double)rows * MAX_LOST_PER_ROW))
      return SINO_REFUSE(error,
                         "%s: OFFS_SUB jumps to %g s at row %" G_GUINT64_FORMAT
                         ", which lost rows cannot explain. Check TBIN, or split the file there.",
                         file->name, center_s, row + 1);
    g_array_append_vals(file->places, &(uint64_t){(uint64_t)place * file->row_spectra}, 1);
    next = place + 1;
  }
  file->spectra = (uint64_t)next * file->row_spectra;
  /* Some writers count OFFS_SUB from the file's start, and some leave NSUBOFFS at 0. */
  *lead_rows = fmax(fmax(number_key(file, "NSUBOFFS", 0), round(origin_s / row_s)), 0);
  return true;
}

static void allocate(SinoPsrfits *file) {
  size_t samples = spectrum_samples(file), part = MAX(samples, PART_SAMPLES);
  file->scale = g_new(float, samples);
  file->offset = g_new(float, samples);
  file->weight = g_new(float, samples);
  file->values = g_new(float, part);
  file->packed = g_new(guint8, part + 2);
}

bool sino_psrfits_measure(SinoPsrfits *file, SinoRadioStream *radio, uint64_t *promised,
                          GPtrArray *warnings, SinoError *error) {
  file->format = radio->samples;
  if (!find_columns(file, error))
    return false;
  uint64_t claimed = (uint64_t)count_key(file, "NAXIS2", 0), rows = whole_rows(file, claimed);
  if (!rows)
    return SINO_REFUSE(error, "%s is cut off: it has a header, but not one whole row.", file->name);
  /* OFFS_SUB was written with the file's own TBIN, whatever --tsamp says. */
  double tbin_s = number_key(file, "TBIN", 0), lead_rows = 0;
  double row_s = (double)file->row_spectra * (tbin_s > 0 ? tbin_s : radio->band.tsamp_s);
  if (!place_rows(file, rows, row_s, &lead_rows, error))
    return false;
  radio->start = sino_mjd_plus(radio->start, lead_rows * row_s);
  uint64_t lost_rows = file->spectra / file->row_spectra - rows;
  if (lost_rows)
    sino_warn(warnings,
              "%s has lost %" G_GUINT64_FORMAT
              " of its rows. They keep their time, with no weight.",
              file->name, lost_rows);

  /* NSTOT leaves out the padding of the last row. */
  double padding = (double)(rows * file->row_spectra) - number_key(file, "NSTOT", NAN);
  if (rows == claimed && padding > 0 && padding < (double)file->row_spectra)
    file->spectra -= (uint64_t)padding;
  *promised = file->spectra + (claimed - rows) * file->row_spectra;
  radio->spectra = file->spectra;
  radio->stored = radio->samples;
  radio->samples =
      (SinoSampleFormat){.nchans = radio->band.nchans, .nbits = 32, .products = 1, .summed = 1};
  allocate(file);
  return true;
}

/* Fills [product][channel], from a column that may have one entry a channel for all products. */
static void read_levels(SinoPsrfits *file, Column column, float otherwise, float *to, int *status) {
  size_t samples = spectrum_samples(file), nchans = (size_t)file->format.nchans;
  size_t count = (size_t)column.length >= samples ? samples : nchans;
  if (column.number)
    fits_read_col_flt(file->fits, column.number, file->row + 1LL, 1, (LONGLONG)count, 0, to, NULL,
                      status);
  for (size_t i = column.number ? count : 0; i < samples; i++)
    to[i] = column.number ? to[i - nchans] : otherwise;
}

/* Small samples fill a byte from its high bits. */
static void read_values(SinoPsrfits *file, uint64_t first, size_t count, int *status) {
  size_t nbits = (size_t)file->format.nbits, bit = first * nbits % 8;
  if (nbits > 8) {
    fits_read_col_flt(file->fits, file->data.number, file->row + 1LL, (LONGLONG)first + 1,
                      (LONGLONG)count, 0, file->values, NULL, status);
    return;
  }
  if (fits_read_col_byt(
          file->fits, file->data.number, file->row + 1LL, (LONGLONG)(first * nbits / 8) + 1,
          (LONGLONG)sino_divide_up(bit + count * nbits, 8), 0, file->packed, NULL, status))
    return;
  int mask = (1 << nbits) - 1, sign = file->format.is_signed ? 1 << (nbits - 1) : 0;
  for (size_t i = 0; i < count; i++, bit += nbits) {
    int raw = file->packed[bit / 8] >> (8 - nbits - bit % 8) & mask;
    file->values[i] = (float)((raw ^ sign) - sign);
  }
}

static void add_products(const SinoPsrfits *file, const float *values, float *power) {
  size_t nchans = (size_t)file->format.nchans;
  float zero = (float)file->zero;
  for (size_t channel = 0; channel < nchans; channel++)
    power[channel] = file->weight[channel] == 0 ? NAN : 0;
  for (size_t first = 0; first < (size_t)file->format.summed * nchans; first += nchans)
    for (size_t channel = 0, i = first; channel < nchans; channel++, i++)
      power[channel] += ((values[i] - zero) * file->scale[i] + file->offset[i]) * file->weight[i];
}

/* Reads `count` spectra of the current row, from its spectrum `first`. */
static bool read_part(SinoPsrfits *file, uint64_t first, size_t count, float *power,
                      SinoError *error) {
  size_t samples = spectrum_samples(file);
  int status = 0;
  if (first == 0) {
    read_levels(file, file->scales, 1, file->scale, &status);
    read_levels(file, file->offsets, 0, file->offset, &status);
    read_levels(file, file->weights, 1, file->weight, &status);
  }
  read_values(file, first * samples, count * samples, &status);
  for (size_t i = 0; i < count && !status; i++)
    add_products(file, file->values + i * samples, power + i * (size_t)file->format.nchans);
  return succeeded(file, status, error);
}

bool sino_psrfits_read(SinoPsrfits *file, float *power, size_t capacity, size_t *spectra,
                       uint64_t *lost, SinoError *error) {
  size_t nchans = (size_t)file->format.nchans;
  size_t part = MAX(PART_SAMPLES / spectrum_samples(file), 1);
  capacity = MIN(capacity, file->spectra - file->position);
  for (*spectra = 0; *spectra < capacity;) {
    uint64_t place = g_array_index(file->places, uint64_t, file->row);
    if (place > file->position) {
      if (*spectra)
        break;
      *spectra = MIN(capacity, place - file->position);
      memset(power, 0, *spectra * nchans * sizeof *power);
      file->position += *spectra;
      *lost += *spectra;
      break;
    }
    uint64_t first = file->position - place;
    size_t count = MIN(MIN(capacity - *spectra, part), file->row_spectra - first);
    if (!read_part(file, first, count, power + *spectra * nchans, error))
      return false;
    *spectra += count;
    file->position += count;
    file->row += first + count == file->row_spectra;
  }
  return true;
}
