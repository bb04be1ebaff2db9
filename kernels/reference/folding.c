#include "reference/folding.h"

#include <complex.h>
#include <math.h>

double sino_reference_pulse_phase(SinoReferenceOrbit orbit, double t_s) {
  double emitted_s = t_s;
  for (int i = 0; i < 5; i++)
    emitted_s = t_s - orbit.a1_lts * sin(2 * M_PI * (emitted_s - orbit.tasc_s) / orbit.pb_s);
  return orbit.f0_hz * emitted_s;
}

SinoReferenceComplex sino_reference_fold(const float *samples, size_t first, size_t end,
                                         double tsamp_s, SinoReferenceOrbit orbit, int harmonic) {
  double complex sum = 0;
  for (size_t i = first; i < end; i++)
    sum += samples[i] *
           cexp(-2 * M_PI * I * harmonic * sino_reference_pulse_phase(orbit, (double)i * tsamp_s));
  return (SinoReferenceComplex){creal(sum), cimag(sum)};
}

double sino_reference_coherence(const float *values, int harmonics, const double *turns,
                                size_t points, size_t segments) {
  double total = 0;
  for (int harmonic = 1; harmonic <= harmonics; harmonic++, values += 2 * points)
    for (size_t segment = 0; segment < segments; segment++) {
      size_t first = segment * points / segments, end = (segment + 1) * points / segments;
      double complex sum = 0;
      for (size_t i = first; i < end; i++)
        sum += (values[2 * i] + I * values[2 * i + 1]) * cexp(-2 * M_PI * I * harmonic * turns[i]);
      total += pow(cabs(sum), 2) * (double)points / (double)(end - first);
    }
  return total;
}
