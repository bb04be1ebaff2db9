/* Complex floats, laid out as cuFFT and FFTW lay them out. */
#pragma once

#include "device/api.h"

#include <math.h>

typedef struct {
  float re, im;
} SinoComplex;

SINO_INLINE float sino_power_of(SinoComplex value) {
  return value.re * value.re + value.im * value.im;
}

SINO_INLINE SinoComplex sino_complex_product(SinoComplex a, SinoComplex b) {
  SinoComplex product = {a.re * b.re - a.im * b.im, a.re * b.im + a.im * b.re};
  return product;
}

/* The unit value of that phase. Whole turns go first, so that many of them cost no precision. */
SINO_INLINE SinoComplex sino_complex_turned(double turns) {
  float angle = (float)(2 * SINO_PI) * (float)(turns - rint(turns));
  SinoComplex unit = {cosf(angle), sinf(angle)};
  return unit;
}

SINO_INLINE SinoComplex sino_complex_sum(const SinoComplex *values, size_t first, size_t end) {
  SinoComplex sum = {0, 0};
  for (size_t i = first; i < end; i++)
    sum.re += values[i].re, sum.im += values[i].im;
  return sum;
}
