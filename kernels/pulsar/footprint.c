#include "pulsar/footprint.h"

#include <math.h>

#define CLEAR_POWER 7.0
#define BRIGHT_POWER 40.0

/* The orbit whose fundamental a harmonic becomes when it is sampled. */
static SinoOrbit alias_of(SinoOrbit orbit, int harmonic, double nyquist_hz) {
  double hz = harmonic * orbit.f0_hz, signed_hz = remainder(hz, 2 * nyquist_hz);
  orbit.f0_hz = fmax(fabs(signed_hz), 1e-9);
  orbit.a1_lts *= hz / orbit.f0_hz;
  orbit.tasc_s += signed_hz < 0 ? 0.5 * orbit.pb_s : 0;
  return orbit;
}

/* It is taken in parts, since an alias follows its orbit only roughly. */
static bool measure_alias(SinoBands *bands, const SinoOrbit *alias, double *power,
                          SinoError *error) {
  enum { POINTS = 32, PARTS = 8 };
  SinoComplex values[POINTS];
  *power = 0;
  if (alias->a1_lts > 0.02 * alias->pb_s) /* it straddles 0 Hz */
    return true;
  if (!sino_bands_follow(bands, alias, 1, NULL, values, POINTS, error))
    return false;
  *power = fmax(sino_segment_power(values, POINTS, 1),
                sino_segment_power(values, POINTS, PARTS) - 2 * PARTS);
  return true;
}

/* Widens the last print by whatever is raised beyond its skirts. */
static bool add_sidebands(SinoFootprint *footprint, SinoBands *bands, SinoError *error) {
  SinoZap skirts = sino_footprint_range(footprint, footprint->count - 1, 1), grown = skirts;
  SinoZap *range = &footprint->prints[footprint->count - 1].range;
  if (!sino_bands_grow(bands, &grown, fmin(0.25 * footprint->spin_hz, 2), error))
    return false;
  range->low_hz += grown.low_hz - skirts.low_hz;
  range->high_hz += grown.high_hz - skirts.high_hz;
  return true;
}

bool sino_footprint_measure(SinoFootprint *footprint, SinoBands *bands, const SinoPulsar *pulsar,
                            SinoError *error) {
  const SinoFold *fold = &pulsar->fold;
  const SinoOrbit *orbit = &pulsar->fit.orbit;
  double span_s = sino_bands_span_s(bands), nyquist_hz = sino_bands_nyquist_hz(bands),
         last_power = 0;
  footprint->count = 0;
  footprint->span_s = span_s;
  footprint->spin_hz = orbit->f0_hz;
  /* Harmonics are followed until a run of them is empty. */
  for (int harmonic = 1, empty = 0;
       harmonic <= SINO_MAX_PRINTS && (empty < 8 || harmonic <= fold->harmonics); harmonic++) {
    SinoOrbit alias = alias_of(*orbit, harmonic, nyquist_hz);
    SinoPrint print = {.power = fold->powers[SINO_MIN(harmonic, SINO_FOLD_HARMONICS) - 1]};
    if ((harmonic > SINO_FOLD_HARMONICS || harmonic * orbit->f0_hz >= nyquist_hz) &&
        !measure_alias(bands, &alias, &print.power, error))
      return false;
    /* A poor fit loses the higher harmonics, which are there all the same. */
    bool likely = harmonic <= fold->harmonics || (empty < 2 && last_power > BRIGHT_POWER);
    empty = print.power > CLEAR_POWER ? 0 : empty + 1;
    last_power = empty ? last_power : print.power;
    if (empty && !likely)
      continue;

    sino_orbit_band(&alias, span_s, &print.range.low_hz, &print.range.high_hz);
    double swing_hz = print.range.high_hz - print.range.low_hz;
    double margin_hz = 0.1 * swing_hz + 2 * sqrt(swing_hz / span_s);
    print.range = (SinoZap){print.range.low_hz - margin_hz, print.range.high_hz + margin_hz};
    /* A poor fit misses part of the track, in the fainter harmonics as in the first. */
    if (pulsar->is_doubtful && footprint->count && harmonic * orbit->f0_hz < nyquist_hz) {
      SinoZap first = footprint->prints[0].range;
      print.range = (SinoZap){harmonic * first.low_hz, harmonic * first.high_hz};
    }
    footprint->prints[footprint->count++] = print;
    if (last_power > BRIGHT_POWER && !add_sidebands(footprint, bands, error))
      return false;
  }
  return true;
}

SinoZap sino_footprint_range(const SinoFootprint *footprint, size_t index, size_t rows) {
  const SinoPrint *print = &footprint->prints[index];
  double skirt_hz = fmin((2 + sqrt((double)rows * fmax(print->power, 0)) / 3) / footprint->span_s,
                         0.5 * footprint->spin_hz);
  return (SinoZap){print->range.low_hz - skirt_hz, print->range.high_hz + skirt_hz};
}
