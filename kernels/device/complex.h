/* Complex floats, laid out as cuFFT and FFTW lay them out. */
#pragma once

#include "device/api.h"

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
