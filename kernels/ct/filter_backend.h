/* What the two backends of filter.h share. */
#pragma once

#include "ct/filter.h"
#include "device/fft.h"

SINO_BEGIN_DECLS

typedef struct {
  /* Multiplies the spectra of `count` lines by `response`, which has length / 2 + 1 values. */
  void (*multiply)(SinoQueue *queue, SinoLines lines, size_t count, const float *response);
} SinoFilterOps;

extern const SinoFilterOps sino_filter_cpu, sino_filter_cuda;

SINO_END_DECLS
