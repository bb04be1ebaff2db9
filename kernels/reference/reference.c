#include "reference/reference.h"

#include <math.h>

double sino_reference_half(uint16_t bits) {
  int exponent = bits >> 10 & 31, fraction = bits & 1023;
  double size = exponent ? ldexp(1024 + fraction, exponent - 25) : ldexp(fraction, -24);
  if (exponent == 31)
    size = fraction ? NAN : INFINITY;
  return bits >> 15 ? -size : size;
}

double sino_reference_power(const float *samples, size_t count, double cycles) {
  double re = 0, im = 0;
  for (size_t i = 0; i < count; i++) {
    re += samples[i] * cos(2 * M_PI * cycles * (double)i);
    im += samples[i] * sin(2 * M_PI * cycles * (double)i);
  }
  return re * re + im * im;
}

static SinoReferenceLine line_at(const float *samples, size_t count, double cycles) {
  double re = 0, im = 0;
  for (size_t i = 0; i < count; i++) {
    double tapered = samples[i] * pow(sin(M_PI * (double)i / (double)count), 2);
    re += tapered * cos(2 * M_PI * cycles * (double)i);
    im -= tapered * sin(2 * M_PI * cycles * (double)i);
  }
  return (SinoReferenceLine){cycles, 4 * hypot(re, im) / (double)count, atan2(im, re)};
}

SinoReferenceLine sino_reference_line(const float *samples, size_t count, double cycles) {
  double low = cycles - 0.5 / (double)count, high = cycles + 0.5 / (double)count;
  for (int i = 0; i < 36; i++) {
    double left = (2 * low + high) / 3, right = (low + 2 * high) / 3;
    if (line_at(samples, count, left).amplitude < line_at(samples, count, right).amplitude)
      low = left;
    else
      high = right;
  }
  return line_at(samples, count, (low + high) / 2);
}

SinoReferenceBox sino_reference_box(const float *image, int rows, int columns, int top, int left,
                                    int height, int width) {
  double count = 0, sum = 0, squares = 0;
  for (int row = SINO_MAX(top, 0); row < SINO_MIN(top + height, rows); row++)
    for (int column = SINO_MAX(left, 0); column < SINO_MIN(left + width, columns); column++) {
      double value = image[(size_t)row * (size_t)columns + (size_t)column];
      if (isfinite(value))
        count++, sum += value, squares += value * value;
    }
  double mean = sum / fmax(count, 1);
  return (SinoReferenceBox){count, mean, squares / fmax(count, 1) - mean * mean};
}

double sino_reference_zero_dm(const float *channels, size_t spectra, size_t nchans, size_t channel,
                              size_t spectrum) {
  double sum = 0, count = 0, sample = channels[channel * spectra + spectrum];
  for (size_t i = 0; i < nchans; i++)
    sum += channels[i * spectra + spectrum], count += channels[i * spectra + spectrum] != 0;
  return sample == 0 ? 0 : sample - sum / count;
}

double sino_reference_dedisperse(const float *channels, size_t spectra, const double *channel_mhz,
                                 size_t nchans, double tsamp_s, double dm, size_t sample) {
  double top_mhz = fmax(channel_mhz[0], channel_mhz[nchans - 1]), sum = 0;
  for (size_t channel = 0; channel < nchans; channel++) {
    double delay_s = 4148.808 * dm * (pow(channel_mhz[channel], -2) - pow(top_mhz, -2));
    size_t at = sample + (size_t)lround(delay_s / tsamp_s);
    sum += at < spectra ? channels[channel * spectra + at] : 0;
  }
  return sum / sqrt((double)nchans);
}

double sino_reference_delayed_sum(const float *channels, size_t spectra, const uint32_t *delays,
                                  size_t nchans, size_t sample) {
  double sum = 0;
  for (size_t channel = 0; channel < nchans; channel++)
    if (sample + delays[channel] < spectra)
      sum += channels[channel * spectra + sample + delays[channel]];
  return sum / sqrt((double)nchans);
}

double sino_reference_pulse_kept(const uint32_t *delays, const double *channel_mhz, size_t nchans,
                                 double tsamp_s, double dm, double width_s) {
  /* A Gaussian's overlap with itself, when shifted by x, is exp(-x² / 4 sigma²). */
  double top_mhz = fmax(channel_mhz[0], channel_mhz[nchans - 1]), given = 0, nearest = 0;
  double sigma = width_s / tsamp_s / sqrt(8 * log(2));
  for (size_t channel = 0; channel < nchans; channel++) {
    double delay = 4148.808 * dm * (pow(channel_mhz[channel], -2) - pow(top_mhz, -2)) / tsamp_s;
    given += exp(-pow((delays[channel] - delay) / (2 * sigma), 2));
    nearest += exp(-pow((round(delay) - delay) / (2 * sigma), 2));
  }
  return given / nearest;
}

double sino_reference_track_sum(const uint16_t *power, size_t rows, size_t bins, int harmonics,
                                size_t bin, const int32_t *offsets) {
  double sum = 0;
  for (size_t row = 0; row < rows; row++) {
    double top = (double)bin + offsets[row];
    for (int harmonic = 1; harmonic <= harmonics && top >= 0 && top < (double)bins; harmonic++)
      sum += sino_reference_half(power[row * bins + (size_t)round(top * harmonic / harmonics)]);
  }
  return sum;
}

int sino_reference_votes(const bool *bright, int xs, int ys, int a, int p, int q, double c,
                         double c_before) {
  double doubt = 1e-6 * (fabs((double)p) + fabs((double)q));
  int votes = 0;
  for (int x = 0; x < xs; x++) {
    double now = a + p * cos(c * x) - q * sin(c * x);
    double before = a + p * cos(c_before * x) - q * sin(c_before * x);
    if (fmax(fabs(now - round(now)), fabs(before - round(before))) > 0.5 - doubt)
      return -1;
    now = round(now), before = round(before);
    for (int y = 0; y < ys; y++)
      votes += bright[(ptrdiff_t)x * ys + y] && (y == now || (y - now) * (y - before) < 0);
  }
  return votes;
}

double sino_reference_attenuation(double counts, double flat, double dark) {
  return -log((counts - dark) / (flat - dark));
}

double sino_reference_ramp(const double *row, int columns, int column) {
  /* The kernel adds up to 0, so the far parts, where both edges' values are constant, are known. */
  double edges = 0.5 * (row[0] + row[columns - 1]), sum = 0;
  int reach = columns + (column < 0 ? -column : column);
  for (int n = -reach; n <= reach; n++) {
    int from = SINO_MIN(SINO_MAX(column - n, 0), columns - 1);
    double kernel = n == 0 ? 0.25 : -(n & 1) / pow(M_PI * n, 2);
    sum += kernel * (row[from] - edges);
  }
  return sum;
}

double sino_reference_backproject(SinoReferenceRow row, const void *user, const double *angles_rad,
                                  const double *weights, size_t views, double center, double x,
                                  double y) {
  double sum = 0;
  for (size_t view = 0; view < views; view++) {
    double position = center + x * cos(angles_rad[view]) + y * sin(angles_rad[view]);
    double left = floor(position), share = position - left;
    sum += weights[view] *
           ((1 - share) * row(user, view, (int)left) + share * row(user, view, (int)left + 1));
  }
  return sum;
}
