#include "pulsar/footprint.h"

#include <math.h>
#include <stdlib.h>

#define CLEAR_POWER 7.0
#define BRIGHT_POWER 40.0
#define SUBTRACTED_POWER 200.0 /* a fainter line has hardly any skirts */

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

/* Widens a print to the furthest pair of like lines, one on each side of it. Scintillation and
 * nulling can leave such a pair with nothing between. */
static bool add_pairs(const SinoFootprint *footprint, SinoPrint *print, SinoBands *bands,
                      SinoError *error) {
  const double paired_power = 6, likeness = 0.1;
  size_t points = sino_power_of_two_up((size_t)(1.5 * print->reach_hz * footprint->span_s) + 16);
  size_t length = 2 * points, offset = length / 4;
  SinoComplex *values = sino_calloc(length, sizeof *values, error);
  bool ok =
      values && sino_bands_beside(bands, &footprint->orbit, print->harmonic, values, points, error);
  for (; ok && offset; offset--) {
    double below = sino_power_of(values[offset]), above = sino_power_of(values[length - offset]);
    if (fmin(above, below) > fmax(paired_power, likeness * fmax(above, below)))
      break;
  }
  double offset_hz = 0.5 * (double)offset / footprint->span_s;
  print->range = (SinoZap){print->range.low_hz - offset_hz, print->range.high_hz + offset_hz};
  free(values);
  return ok;
}

/* Takes out the steady part of a harmonic. Its skirts are then those of the unsteady part. */
static bool subtract(const SinoFootprint *footprint, SinoPrint *print, SinoBands *bands,
                     SinoError *error) {
  enum { POINTS = 64, PARTS = 16 };
  const double at_ends = 4; /* a poor fit strays most at the window's ends, which make the skirts */
  SinoComplex values[POINTS];
  print->reach_hz = fmin(2 * sqrt(print->power) / footprint->span_s, 0.5 * footprint->orbit.f0_hz);
  if (!sino_bands_subtract(bands, &footprint->orbit, print->harmonic, print->reach_hz, error) ||
      !sino_bands_follow(bands, &footprint->orbit, print->harmonic, NULL, values, POINTS, error))
    return false;
  print->power = fmin(at_ends * sino_segment_power(values, POINTS, PARTS), print->power);
  return add_pairs(footprint, print, bands, error);
}

/* Widens the last print by whatever is raised beyond its skirts. Sidebands lie on both sides of a
 * track, and another pulsar only on one. */
static bool add_sidebands(SinoFootprint *footprint, SinoBands *bands, bool is_on_track,
                          SinoError *error) {
  SinoZap skirts = sino_footprint_range(footprint, footprint->count - 1, 1), grown = skirts;
  SinoZap *range = &footprint->prints[footprint->count - 1].range;
  if (!sino_bands_grow(bands, &grown, fmin(0.25 * footprint->orbit.f0_hz, 2), is_on_track, error))
    return false;
  range->low_hz += grown.low_hz - skirts.low_hz;
  range->high_hz += grown.high_hz - skirts.high_hz;
  return true;
}

bool sino_footprint_take(SinoFootprint *footprint, SinoBands *bands, const SinoPulsar *pulsar,
                         SinoError *error) {
  const SinoFold *fold = &pulsar->fold;
  const SinoOrbit *orbit = &pulsar->fit.orbit;
  double span_s = sino_bands_span_s(bands), nyquist_hz = sino_bands_nyquist_hz(bands),
         last_power = 0;
  footprint->count = 0;
  footprint->is_whole = true;
  footprint->span_s = span_s;
  footprint->nyquist_hz = nyquist_hz;
  footprint->orbit = *orbit;
  footprint->snr = fold->snr;
  footprint->middle_error_hz = pulsar->fit.middle_error_hz;
  /* Harmonics are followed until a run of them is empty. */
  for (int harmonic = 1, empty = 0;
       harmonic <= SINO_MAX_PRINTS && (empty < 8 || harmonic <= fold->harmonics); harmonic++) {
    SinoOrbit alias = alias_of(*orbit, harmonic, nyquist_hz);
    SinoPrint print = {.harmonic = harmonic,
                       .power = fold->powers[SINO_MIN(harmonic, SINO_FOLD_HARMONICS) - 1]};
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
    bool is_on_track = !pulsar->is_lost && harmonic * orbit->f0_hz < nyquist_hz;
    if (is_on_track && print.power > SUBTRACTED_POWER && !subtract(footprint, &print, bands, error))
      return false;
    footprint->prints[footprint->count++] = print;
    if (last_power > BRIGHT_POWER && !add_sidebands(footprint, bands, is_on_track, error))
      return false;
  }
  return true;
}

bool sino_footprint_subtract(const SinoFootprint *footprint, SinoBands *bands, SinoError *error) {
  for (const SinoPrint *print = footprint->prints; print < footprint->prints + footprint->count;
       print++)
    if (print->reach_hz > 0 &&
        !sino_bands_subtract(bands, &footprint->orbit, print->harmonic, print->reach_hz, error))
      return false;
  return true;
}

/* An alias is dedispersed at the wrong frequency. So it is strongest at another DM, and may have
 * left no print at the pulsar's own. */
static bool is_alias(const SinoFootprint *footprint, const SinoPulsar *signal) {
  const double fainter = 3, errors = 5;
  double middle_s = 0.5 * footprint->span_s;
  double spin_hz = sino_orbit_frequency_hz(&footprint->orbit, middle_s);
  double hz = signal->fold.strongest * sino_orbit_frequency_hz(&signal->fit.orbit, middle_s);
  int last = 2 * footprint->prints[footprint->count - 1].harmonic + 16;
  for (int harmonic = (int)fmin(ceil(footprint->nyquist_hz / spin_hz), last); harmonic < last;
       harmonic++) {
    double alias_hz = fabs(remainder(harmonic * spin_hz, 2 * footprint->nyquist_hz));
    double error_hz = hypot(harmonic * footprint->middle_error_hz,
                            signal->fold.strongest * signal->fit.middle_error_hz);
    if (fabs(hz - alias_hz) < errors * error_hz)
      return fainter * signal->fold.snr < footprint->snr;
  }
  return false;
}

bool sino_footprint_explains(const SinoFootprint *footprint, const SinoPulsar *signal) {
  SinoZap band;
  sino_orbit_band(&signal->fit.orbit, footprint->span_s, &band.low_hz, &band.high_hz);
  return footprint->is_whole && footprint->count &&
         (sino_zaps_overlap(band, sino_footprint_range(footprint, 0, 1)) ||
          is_alias(footprint, signal));
}

SinoZap sino_footprint_range(const SinoFootprint *footprint, size_t index, size_t rows) {
  const SinoPrint *print = &footprint->prints[index];
  double skirt_hz = fmin((2 + sqrt((double)rows * fmax(print->power, 0)) / 3) / footprint->span_s,
                         0.5 * footprint->orbit.f0_hz);
  return (SinoZap){print->range.low_hz - skirt_hz, print->range.high_hz + skirt_hz};
}
