#include "device/fft.h"

#include <limits.h>
#include <stdlib.h>

size_t sino_fft_fast_length(size_t length) {
  size_t best = sino_power_of_two_up(SINO_MAX(length, 4));
  for (size_t fives = 4; fives < best; fives *= 5)
    for (size_t odd = fives; odd < best; odd *= 3) {
      size_t candidate = odd * sino_power_of_two_up(sino_divide_up(length, odd));
      best = SINO_MIN(best, candidate);
    }
  return best;
}

SinoFft *sino_fft_create(SinoQueue *queue, size_t length, size_t rows, bool inverse,
                         SinoError *error) {
  return sino_fft_create_planes(queue, length, 1, rows, inverse, error);
}

static SinoFft *create(SinoFft wanted, SinoError *error) {
  if (wanted.pitch * wanted.rows > INT_MAX) {
    sino_error_set(error, SINO_ERROR_INPUT, "%zu transforms of %zu points are too large.",
                   wanted.rows, wanted.length);
    return NULL;
  }
  SinoFft *fft = sino_calloc(1, sizeof *fft, error);
  if (!fft)
    return NULL;
  *fft = wanted;
  fft->ops = SINO_PICK(fft->queue, sino_fft);
  if (fft->ops->create(fft, error))
    return fft;
  free(fft);
  return NULL;
}

SinoFft *sino_fft_create_planes(SinoQueue *queue, size_t length, size_t height, size_t planes,
                                bool inverse, SinoError *error) {
  return create((SinoFft){.queue = queue,
                          .length = length,
                          .rows = height * planes,
                          .height = height,
                          .pitch = sino_fft_pitch(length),
                          .inverse = inverse},
                error);
}

SinoFft *sino_fft_create_complex(SinoQueue *queue, size_t length, size_t rows, size_t pitch,
                                 bool inverse, SinoError *error) {
  return create((SinoFft){.queue = queue,
                          .length = length,
                          .rows = rows,
                          .height = 1,
                          .pitch = pitch,
                          .inverse = inverse,
                          .is_complex = true},
                error);
}

void sino_fft_destroy(SinoFft *fft) {
  if (fft)
    fft->ops->destroy(fft);
  free(fft);
}

void sino_fft_run(SinoFft *fft, float *rows, void *workspace) {
  fft->ops->run(fft, rows, workspace);
}
