/* Fourier transforms, in place: cuFFT or FFTW. Private to the kernel library. */
#pragma once

#include "device/backend.h"
#include "device/complex.h"

SINO_BEGIN_DECLS

typedef struct SinoFft SinoFft;

typedef struct {
  bool (*create)(SinoFft *fft, SinoError *error);
  void (*run)(SinoFft *fft, float *rows, void *workspace);
  void (*destroy)(SinoFft *fft);
} SinoFftOps;

extern const SinoFftOps sino_fft_cpu, sino_fft_cuda;

/* A row holds `length` reals, or `length` / 2 + 1 complex values. Neither direction scales. */
struct SinoFft {
  const SinoFftOps *ops;
  SinoQueue *queue;
  size_t length, rows;
  size_t height; /* the rows of one transform: 1, or those of a plane */
  size_t pitch;  /* floats from row to row */
  bool inverse;
  bool is_complex; /* then a row holds `length` complex values, before and after */
  size_t workspace_bytes;
  union {
    void *fftw;
    int cufft;
  } plan;
};

/* The shortest fast length that is at least `length`. */
size_t sino_fft_fast_length(size_t length);

/* Floats from row to row, for a given length. */
SINO_INLINE size_t sino_fft_pitch(size_t length) {
  return sino_round_up(length + 2, 16);
}

SinoFft *sino_fft_create(SinoQueue *queue, size_t length, size_t rows, bool inverse,
                         SinoError *error);
/* Two-dimensional transforms of planes of `height` rows. */
SinoFft *sino_fft_create_planes(SinoQueue *queue, size_t length, size_t height, size_t planes,
                                bool inverse, SinoError *error);
/* Transforms from complex to complex, of rows that are `pitch` floats apart. */
SinoFft *sino_fft_create_complex(SinoQueue *queue, size_t length, size_t rows, size_t pitch,
                                 bool inverse, SinoError *error);
void sino_fft_destroy(SinoFft *fft);

/* Queues the transforms. Both pointers are device memory, aligned to 64 bytes. */
void sino_fft_run(SinoFft *fft, float *rows, void *workspace);

SINO_END_DECLS
