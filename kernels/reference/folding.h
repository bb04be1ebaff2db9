/* Folding along an orbit, by its definition. See reference.h. */
#pragma once

#include "device/api.h"

SINO_BEGIN_DECLS

typedef struct {
  double f0_hz, pb_s, a1_lts, tasc_s;
} SinoReferenceOrbit;

typedef struct {
  double re, im;
} SinoReferenceComplex;

/* The phase in turns of the pulse that arrives at `t_s`. */
double sino_reference_pulse_phase(SinoReferenceOrbit orbit, double t_s);

/* The sum of the samples from `first` to `end`, each with one harmonic's phase taken out. */
SinoReferenceComplex sino_reference_fold(const float *samples, size_t first, size_t end,
                                         double tsamp_s, SinoReferenceOrbit orbit, int harmonic);

/* The power of `values`, which are [harmonic][point][re, im], once `turns`[point] of the
 * fundamental is taken out. Each of `segments` parts is summed alone, and scaled to the whole. */
double sino_reference_coherence(const float *values, int harmonics, const double *turns,
                                size_t points, size_t segments);

SINO_END_DECLS
