/* What the two backends of paganin.h share. A frame lies at the start of its padded plane. The
 * padding continues its far edges, and then leads round to its near ones. */
#pragma once

#include "ct/paganin.h"
#include "device/fft.h"
#include "device/team.h"

SINO_BEGIN_DECLS

typedef struct {
  float *frames, *planes;
  size_t count; /* of frames. Further planes are filled with the last */
  size_t rows, columns;
  size_t height, length, pitch;
  float down_step, across_step; /* L k, from one frequency to the next */
} SinoPaganinTask;

typedef enum { SINO_PAGANIN_PAD, SINO_PAGANIN_DAMP, SINO_PAGANIN_CROP } SinoPaganinStep;

typedef struct {
  void (*run)(SinoQueue *queue, const SinoPaganinTask *task, SinoPaganinStep step, size_t lines);
} SinoPaganinOps;

extern const SinoPaganinOps sino_paganin_cpu, sino_paganin_cuda;

SINO_INLINE size_t sino_padded_source(size_t index, size_t size, size_t padded) {
  return 2 * index < size + padded ? SINO_MIN(index, size - 1) : 0;
}

SINO_INLINE void sino_paganin_pad(const SinoPaganinTask *task, size_t line) {
  size_t frame = SINO_MIN(line / task->height, task->count - 1);
  size_t row = sino_padded_source(line % task->height, task->rows, task->height);
  const float *from = task->frames + (frame * task->rows + row) * task->columns;
  SINO_SHARE(i, task->pitch) {
    task->planes[line * task->pitch + i] = from[sino_padded_source(i, task->columns, task->length)];
  }
}

SINO_INLINE void sino_paganin_damp(const SinoPaganinTask *task, size_t line) {
  size_t row = line % task->height;
  const float down = task->down_step * (float)SINO_MIN(row, task->height - row);
  const float step = task->across_step, size = (float)(task->height * task->length);
  float *spectrum = task->planes + line * task->pitch;
  SINO_SHARE(i, task->length + 2) {
    float across = step * (float)(int)(i >> 1);
    spectrum[i] /= size * (1 + down * down + across * across);
  }
}

SINO_INLINE void sino_paganin_crop(const SinoPaganinTask *task, size_t line) {
  const float *from =
      task->planes + (line / task->rows * task->height + line % task->rows) * task->pitch;
  SINO_SHARE(i, task->columns) {
    task->frames[line * task->columns + i] = from[i];
  }
}

/* A team does one line: of the frames when it crops, and else of the planes. */
SINO_INLINE void sino_paganin_line(const SinoPaganinTask *task, SinoPaganinStep step, size_t line) {
  if (step == SINO_PAGANIN_PAD)
    sino_paganin_pad(task, line);
  else if (step == SINO_PAGANIN_DAMP)
    sino_paganin_damp(task, line);
  else
    sino_paganin_crop(task, line);
}

SINO_END_DECLS
