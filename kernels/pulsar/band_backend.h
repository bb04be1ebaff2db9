/* What the two backends of band.h share. */
#pragma once

#include "device/backend.h"
#include "device/team.h"
#include "pulsar/band.h"

SINO_BEGIN_DECLS

/* One harmonic's band as a short complex series, over the padded transform's span. Sample i stands
 * for the times within half a step of it. */
typedef struct {
  SinoOrbit orbit;
  int harmonic;
  size_t origin; /* the bin that lies at 0 Hz in it */
  size_t length; /* a power of two */
  double step_s;
  double steps;         /* in the window, which is at most half the span */
  SinoComplex *samples; /* device memory */
} SinoBandSeries;

typedef struct {
  void (*unwind)(SinoQueue *queue, const SinoBandSeries *series, SinoComplex *values,
                 size_t points);
  void (*model)(SinoQueue *queue, const SinoBandSeries *series);
  void (*subtract)(SinoQueue *queue, const SinoBandSeries *model, SinoComplex *band, size_t count);
} SinoBandOps;

extern const SinoBandOps sino_band_cpu, sino_band_cuda;

/* What takes the orbit's phase out of a sample, times its overlap with the steps `from` to `to`. */
SINO_INLINE SinoComplex sino_band_weight(const SinoBandSeries *series, size_t i, double from,
                                         double to) {
  float share = (float)(fmin((double)i + 0.5, to) - fmax((double)i - 0.5, from));
  double turns = (double)(series->origin * i & (series->length - 1)) / (double)series->length -
                 series->harmonic * sino_orbit_phase(&series->orbit, (double)i * series->step_s);
  SinoComplex unit = sino_complex_turned(turns), weight = {share * unit.re, share * unit.im};
  return weight;
}

/* A team makes one of `points`. */
SINO_INLINE void sino_band_unwind(const SinoBandSeries *series, SinoComplex *values, size_t point,
                                  size_t points) {
  double each = series->steps / (double)points, from = (double)point * each, to = from + each;
  double re = 0, im = 0;
  size_t first = (size_t)(from + 0.5), count = (size_t)(to + 0.5) + 1 - first;
  SINO_SHARE(i, count) {
    SinoComplex part = sino_complex_product(series->samples[first + i],
                                            sino_band_weight(series, first + i, from, to));
    re += part.re, im += part.im;
  }
  SinoComplex sum = {sino_team_sum((float)(re / (double)series->length)),
                     sino_team_sum((float)(im / (double)series->length))};
  if (SINO_MEMBER == 0)
    values[point] = sum;
}

/* Of the samples, those that the window touches. */
SINO_INLINE size_t sino_band_model_samples(const SinoBandSeries *series) {
  return (size_t)(series->steps + 0.5) + 1;
}

/* The inverse transform of these is the conjugate of a steady harmonic's spectrum, with the origin
 * first and the bins below it last. */
SINO_INLINE void sino_band_model(const SinoBandSeries *series, size_t i) {
  series->samples[i] = sino_band_weight(series, i, 0, series->steps);
}

SINO_INLINE SinoComplex sino_band_conjugate(const SinoBandSeries *model, size_t bin, size_t count) {
  return model->samples[(bin + model->length - count / 2) & (model->length - 1)];
}

/* A team fits that spectrum to `band`, whose middle is the origin, and takes it out. A bin that is
 * 0 has been zapped. */
SINO_INLINE void sino_band_subtract(const SinoBandSeries *model, SinoComplex *band, size_t count) {
  double re = 0, im = 0, norm = 0;
  SINO_SHARE(i, count) {
    SinoComplex conjugate = sino_band_conjugate(model, i, count);
    SinoComplex match = sino_complex_product(band[i], conjugate);
    re += match.re, im += match.im;
    norm += sino_power_of(band[i]) > 0 ? sino_power_of(conjugate) : 0;
  }
  float all = sino_team_sum((float)norm) + 1e-30f;
  SinoComplex amplitude = {sino_team_sum((float)re) / all, sino_team_sum((float)im) / all};
  SINO_SHARE(i, count) {
    SinoComplex shape = sino_band_conjugate(model, i, count);
    shape.im = -shape.im;
    SinoComplex part = sino_complex_product(amplitude, shape);
    if (sino_power_of(band[i]) > 0)
      band[i].re -= part.re, band[i].im -= part.im;
  }
}

SINO_END_DECLS
