/* What the two backends of filter.h share. */
#pragma once

#include "ct/filter.h"
#include "device/fft.h"

SINO_BEGIN_DECLS

/* A line of reals is transformed as half as many complex values. Sorting out its spectrum, applying
 * the response and mixing it again then come to one step, in which each value takes in its mirror
 * image. That saves a GPU four of seven passes over the lines. */
typedef struct {
  float own, image;
} SinoGain;

typedef struct {
  /* Applies length / 2 gains to each of `count` transformed lines. */
  void (*multiply)(SinoQueue *queue, SinoLines lines, size_t count, const SinoGain *gains);
} SinoFilterOps;

/* own value + i image conj(other) */
SINO_INLINE SinoComplex sino_gained(SinoGain gain, SinoComplex value, SinoComplex other) {
  SinoComplex result = {gain.own * value.re + gain.image * other.im,
                        gain.own * value.im + gain.image * other.re};
  return result;
}

/* Takes value `k` and its image together. */
SINO_INLINE void sino_apply_gains(SinoComplex *values, const SinoGain *gains, int k, int image) {
  SinoComplex one = values[k], other = values[image];
  values[k] = sino_gained(gains[k], one, other);
  values[image] = sino_gained(gains[image], other, one);
}

extern const SinoFilterOps sino_filter_cpu, sino_filter_cuda;

SINO_END_DECLS
