/* What the two backends of dedisperse.h share. */
#pragma once

#include "device/backend.h"

SINO_BEGIN_DECLS

typedef struct {
  const float *ring;      /* [channel][ring_length]; sample t is at t modulo the length */
  size_t ring_length;     /* a power of two */
  const uint32_t *delays; /* [DM][channel] */
  size_t nchans, dm_count;
  float scale;
  size_t first, samples; /* the output's start in the ring, and its length */
  float *series;
} SinoDedisperseBlock;

void sino_dedisperse_cpu(SinoQueue *queue, const SinoDedisperseBlock *block);
void sino_dedisperse_cuda(SinoQueue *queue, const SinoDedisperseBlock *block);

SINO_END_DECLS
