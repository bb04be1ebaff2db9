#include "formats/injection.h"
#include "pulsar/clean_backend.h"

#include <math.h>

static bool read_all(SinoRadioReader *reader, guint8 *raw, size_t spectra, GPtrArray *warnings,
                     SinoError *error) {
  const SinoStream *stream = sino_radio_stream(reader);
  size_t bits = sino_spectrum_bits(&stream->radio.samples);
  for (size_t done = 0, got = 0; done < spectra; done += got) {
    if (!sino_radio_read(reader, raw + done * bits / 8, 8 * sino_divide_up(spectra - done, 8), &got,
                         warnings, error))
      return false;
    if (!got)
      return SINO_REFUSE(error, "%s ended early. Is it still being written?", stream->name);
  }
  return true;
}

/* From the steps between neighbours, which red noise hardly adds to. */
static double white_deviation(const SinoCleanBlock *block, size_t channel, size_t first,
                              size_t end) {
  double squares = 0, count = 0;
  for (size_t i = first + 1; i < end; i++) {
    double step = sino_total_power(block, i, channel) - sino_total_power(block, i - 1, channel);
    if (isfinite(step)) {
      squares += step * step;
      count++;
    }
  }
  return sqrt(squares / (2 * fmax(count, 1)));
}

bool sino_inject(SinoRadioReader *reader, size_t spectra, float *samples, GPtrArray *warnings,
                 SinoError *error) {
  const SinoSampleFormat *format = &sino_radio_stream(reader)->radio.samples;
  g_autofree guint8 *raw = g_malloc((spectra + 16) * sino_spectrum_bits(format) / 8);
  if (!read_all(reader, raw, spectra, warnings, error))
    return false;
  SinoCleanBlock block = {.format = *format, .raw = raw};
  size_t nchans = (size_t)format->nchans;
  for (size_t first = 0; first < spectra; first += SINO_CLEAN_STRETCH)
    for (size_t channel = 0; channel < nchans; channel++) {
      size_t end = MIN(first + SINO_CLEAN_STRETCH, spectra);
      float deviation = (float)white_deviation(&block, channel, first, end);
      for (size_t i = first; i < end; i++) {
        float *sample = &samples[i * nchans + channel];
        *sample = isnan(*sample) ? 0 : sino_total_power(&block, i, channel) + deviation * *sample;
      }
    }
  return true;
}
